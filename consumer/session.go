package consumer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/retry"
)

const (
	// window caps the objects with work under way, and so the size of the state.
	window = 256
	// saveEvery bounds what a crash has handed over again.
	saveEvery = 250 * time.Millisecond
	lagEvery  = 5 * time.Second
)

// session is one spell as the active instance.
type session struct {
	*Consumer
	lease      *lease
	firstStart time.Time

	// taking ends when no new work may start. working ends when the work under
	// way must stop too.
	taking, working context.Context
	abort           context.CancelCauseFunc
	tasks           sync.WaitGroup
	slots           chan struct{} // one per running lane
	calls           chan struct{} // one per handler call
	idle            chan *lane    // see assign
	brake           *brake

	mu      sync.Mutex
	state   ledger.State // without Pending, which running stands for
	lanes   map[string]*lane
	running map[string]*lane
	dirty   bool
	closed  bool
}

func newSession(c *Consumer, l *lease, state ledger.State) *session {
	return &session{
		Consumer: c, lease: l, state: state, firstStart: state.FirstStart,
		slots: make(chan struct{}, window), calls: make(chan struct{}, c.config.Concurrency),
		idle: make(chan *lane), lanes: map[string]*lane{}, running: map[string]*lane{},
	}
}

// run works until ctx ends, the lease is lost or the log is rewound.
func (s *session) run(ctx context.Context) error {
	s.working, s.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	defer s.abort(nil)
	taking, stopTaking := context.WithCancel(s.working)
	defer stopTaking()
	defer context.AfterFunc(ctx, stopTaking)()
	s.taking, s.brake = taking, newBrake(s.working)

	s.log.Info().Msg("receiving")
	s.metrics.active.Set(1)
	defer s.metrics.standBy()

	var keeper sync.WaitGroup
	keeper.Go(s.keepLease)
	err := s.resume()
	if err == nil {
		s.tasks.Go(s.listen)
		s.tasks.Go(s.measure)
		err = s.read()
	}
	if cause := context.Cause(s.working); cause != nil {
		err = cause
	}
	stopTaking()
	s.drain()
	s.abort(nil)
	keeper.Wait()

	state := s.snapshot()
	s.known = &state
	s.keepHeld()
	if ctx.Err() != nil {
		s.release(context.WithoutCancel(ctx))
	}
	return err
}

func (s *session) drain() {
	s.mu.Lock()
	s.closed = true
	close(s.idle)
	for _, l := range s.lanes {
		l.stopTimer()
	}
	s.mu.Unlock()
	deadline := time.AfterFunc(s.config.DrainTimeout, func() { s.abort(errors.New("out of time to drain")) })
	defer deadline.Stop()
	s.tasks.Wait()
}

// release stores the last state with no holder, so that a standby need not wait.
func (s *session) release(ctx context.Context) {
	err := s.lease.write(ctx, func() ledger.State {
		state := s.snapshot()
		state.Holder = ""
		return state
	})
	if err != nil {
		s.log.Warn().Err(err).Msg("could not store the last position; the last events will be handed over again")
	}
}

// keepLease stores progress, and ends the session once the lease cannot be trusted.
func (s *session) keepLease() {
	expiry := time.AfterFunc(leaseTrust-s.lease.age(), func() { s.abort(errLeaseLost) })
	defer expiry.Stop()
	for retry.Sleep(s.working, saveEvery) == nil {
		s.mu.Lock()
		dirty := s.dirty
		s.dismissIdle()
		s.mu.Unlock()
		if dirty || s.lease.age() >= renewEvery {
			if err := s.save(); err != nil {
				s.log.Debug().Err(err).Msg("could not renew the lease")
			}
		}
		expiry.Reset(leaseTrust - s.lease.age())
	}
}

func (s *session) save() error {
	err := s.lease.write(s.working, func() ledger.State {
		s.mu.Lock()
		s.dirty = false
		s.mu.Unlock()
		return s.snapshot()
	})
	if errors.Is(err, errLeaseLost) {
		s.abort(err)
	}
	return err
}

func (s *session) snapshot() ledger.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.state
	if state.Pending != nil {
		// Not yet turned into lanes.
		return state
	}
	state.Covered = slices.DeleteFunc(slices.Clone(state.Covered), func(span ledger.Span) bool { return !span.Until.After(state.Cursor) })
	state.Pending = make(map[string]bus.Position, len(s.running))
	for subject, l := range s.running {
		state.Pending[subject] = l.resumeAt()
	}
	return state
}

// insist repeats a call on the bus until it succeeds. It returns false once the
// session is over, and what was stored before then is where the next one starts.
func (s *session) insist(call func(context.Context) error) bool {
	return retry.Until(s.working, s.log.Sample(&s.quiet), "NATS", func() error {
		if !s.lease.valid() {
			s.abort(errLeaseLost)
		}
		if err := s.working.Err(); err != nil {
			return backoff.Permanent(err)
		}
		return call(s.working)
	}) == nil
}

// measure keeps the gauges that nothing else sets.
func (s *session) measure() {
	for s.config.Metrics != nil && retry.Sleep(s.taking, lagEvery) == nil {
		state := s.snapshot()
		if len(state.Pending) == 0 {
			s.metrics.lag.Set(0)
		} else if lag, err := ledger.Lag(s.taking, s.bus, state); err == nil {
			s.metrics.lag.Set(float64(lag))
		}
	}
}
