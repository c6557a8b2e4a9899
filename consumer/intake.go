package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/schema"
)

// resume makes lanes of the work that the last session left.
func (s *session) resume() error {
	held, err := s.loadHeld()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range held {
		if h.Epoch != s.state.Epoch {
			h.Position.Seq = 0
		}
		l := s.newLane(h.Event.Data.EventSubject(), h.Position)
		l.head = &job{Held: h}
		s.remember(l, &h)
		s.sleep(l)
	}
	for subject, after := range s.state.Pending {
		if s.lanes[subject] == nil {
			l := s.newLane(subject, after)
			s.running[subject] = l
			s.wake(l)
		}
	}
	s.state.Pending = nil
	return nil
}

// loadHeld reads the held work, and stores again what a wipe or a restore of
// the bus has taken from this instance's last session.
func (s *session) loadHeld() ([]ledger.Held, error) {
	held, err := s.ledger.Held(s.taking)
	if err != nil {
		return nil, err
	}
	lost := maps.Clone(s.knownHeld)
	for _, h := range held {
		delete(lost, h.Event.Data.EventSubject())
	}
	for _, h := range lost {
		if err := s.ledger.PutHeld(s.taking, h); err != nil {
			return nil, err
		}
		held = append(held, h)
	}
	s.knownHeld = nil
	return held, nil
}

// keepHeld remembers the held work of a session that is over.
func (s *session) keepHeld() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.knownHeld == nil {
		s.knownHeld = map[string]ledger.Held{}
	}
	for subject, l := range s.lanes {
		if l.stored != nil && l.head != nil {
			s.knownHeld[subject] = *l.stored
		}
	}
}

// read feeds the lanes from the log.
func (s *session) read() error {
	state := s.snapshot()
	return s.bus.Events.Follow(s.taking, bus.Query{
		Subjects:       state.Subjects,
		After:          state.Cursor,
		LastPerSubject: state.Snapshot,
		AwaitImport:    true,
		CaughtUp: func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.state.Snapshot = false
		},
	}, func(m bus.Message) error {
		if !m.After(readUpTo(state, m.Subject)) {
			return s.take(m, nil)
		}
		event, err := decode(m)
		switch {
		case err == nil:
			return s.take(m, &job{Held: ledger.Held{Event: event, Position: m.Position}, newest: m.Pending == 0})
		case errors.Is(err, schema.ErrUnknownType):
			s.log.Debug().Err(err).Msg("skipped a message")
		case !s.bury(ledger.Letter{Subject: m.Subject, Position: m.Position, Reason: err.Error()}):
			return context.Cause(s.working)
		}
		return s.take(m, nil)
	})
}

func decode(m bus.Message) (schema.Event, error) {
	if len(m.Data) > schema.MaxEventBytes {
		return schema.Event{}, fmt.Errorf("not a valid event: %d bytes is over the cap of %d", len(m.Data), schema.MaxEventBytes)
	}
	return schema.Decode(m.Subject, m.Data)
}

// take moves the cursor over a message, and gives its job, if any, to the
// object's lane. It blocks while the window is full.
func (s *session) take(m bus.Message, j *job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j != nil && s.lanes[m.Subject] == nil {
		s.mu.Unlock()
		got := acquire(s.taking, s.slots)
		s.mu.Lock()
		if !got {
			return s.taking.Err()
		}
		if s.lanes[m.Subject] == nil {
			l := s.newLane(m.Subject, m.Position)
			l.head, l.upTo, l.awake = j, m.Position, true
			s.running[m.Subject], j = l, nil
			s.assign(l)
		} else {
			// A retried dead letter made the lane meanwhile.
			<-s.slots
		}
	}
	if j != nil {
		l := s.lanes[m.Subject]
		if l.push(j, s.config.LatestOnly); s.config.LatestOnly {
			s.wake(l)
		}
	}
	s.state.Cursor, s.dirty = m.Position, true
	return nil
}

// bury stores a dead letter.
func (s *session) bury(letter ledger.Letter) bool {
	letter.Owner, letter.Time, letter.Reason = s.ledger.Owner, time.Now().UTC(), clip(letter.Reason)
	if !s.insist(func(ctx context.Context) error { return s.ledger.PutLetter(ctx, letter) }) {
		return false
	}
	s.metrics.buried.Inc()
	s.log.Error().Str("id", letter.ID()).Str("subject", letter.Subject).Str("reason", letter.Reason).Msg("dead letter")
	return true
}

// acquire takes a place in a semaphore, unless ctx ends first.
func acquire(ctx context.Context, places chan<- struct{}) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case places <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
