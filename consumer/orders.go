package consumer

import (
	"context"
	"time"

	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/retry"
)

// laneFreePoll is how often a retried dead letter looks for its turn.
const laneFreePoll = 250 * time.Millisecond

// listen follows what operators say.
func (s *session) listen() {
	err := s.ledger.Listen(s.taking, ledger.Listener{
		Paused: func(paused bool) {
			if s.brake.set(paused) {
				s.log.Warn().Bool("paused", paused).Msg("an operator's brake changed")
			}
			s.metrics.setPaused(paused)
		},
		Order:   s.receive,
		Letters: func(n int) { s.metrics.letters.Set(float64(n)) },
	})
	if s.taking.Err() == nil {
		s.abort(err)
	}
}

func (s *session) receive(o ledger.Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch l := s.lanes[o.Subject]; {
	case o.Action == ledger.ActionRetry:
		s.tasks.Go(func() { s.retryLetter(o) })
	case o.Action != ledger.ActionRelease && o.Action != ledger.ActionDrop:
		// A later release may know what to do with it.
	case l == nil:
		s.dismiss(&o)
	default:
		l.order = &o
		s.wake(l)
	}
}

// dismiss removes an order, if there is one, in the background.
func (s *session) dismiss(o *ledger.Order) {
	if o != nil {
		s.tasks.Go(func() { s.finishOrder(*o) })
	}
}

func (s *session) finishOrder(o ledger.Order) bool {
	return s.insist(func(ctx context.Context) error { return s.ledger.FinishOrder(ctx, o) })
}

// obey carries out an order on the lane's head, if that is the event it names.
func (s *session) obey(l *lane, o ledger.Order) step {
	switch {
	case l.head == nil:
		if s.finish(l) == stepQuit {
			return stepQuit
		}
	case l.head.Event.ID != o.EventID:
	case o.Action == ledger.ActionDrop:
		s.log.Warn().Str("object", l.head.Event.Subject).Str("event", o.EventID).Msg("dropped by an operator")
		if s.finish(l) == stepQuit {
			return stepQuit
		}
	default:
		s.log.Info().Str("object", l.head.Event.Subject).Str("event", o.EventID).Msg("released by an operator")
		h := l.head.Held
		h.Released, h.ForOperator, h.Until = h.Released || h.ForOperator, false, time.Now()
		if !s.hold(l, h) {
			return stepQuit
		}
	}
	if !s.finishOrder(o) {
		return stepQuit
	}
	return stepOn
}

// retryLetter turns a dead letter into held work that is due, once its object has no other.
func (s *session) retryLetter(o ledger.Order) {
	for acquire(s.taking, s.slots) {
		l, superseded := s.claim(o.Subject)
		if l != nil || superseded {
			s.revive(l, o)
			<-s.slots
			return
		}
		<-s.slots
		if retry.Sleep(s.taking, laneFreePoll) != nil {
			return
		}
	}
}

// revive moves a dead letter into a claimed lane. With no lane, it only removes the letter.
func (s *session) revive(l *lane, o ledger.Order) {
	// Read only now: while the order waited, the letter may have been dropped or retried.
	letter := ledger.Letter{Event: o.Event}
	if o.Event == nil && !s.insist(func(ctx context.Context) (err error) {
		letter, err = s.ledger.Letter(ctx, o.ID)
		return err
	}) {
		return
	}
	if letter.Event != nil {
		now := time.Now()
		if l != nil && !s.hold(l, ledger.Held{Event: *letter.Event, Position: l.after, Released: letter.Released, Reason: "retried by an operator", Since: now, Until: now}) {
			return
		}
		if !s.insist(func(ctx context.Context) error { return s.ledger.DropLetter(ctx, letter) }) {
			return
		}
	}
	if !s.finishOrder(o) || l == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.stored != nil {
		// Its entry stands for it, so that many retries at once do not swell the state.
		delete(s.running, l.subject)
	}
	l.awake = false
	s.wake(l)
}

// claim makes a lane for a subject that has none. The lane counts as awake
// until the caller says otherwise. Where the subject has one that waits with
// a newer event, which is all that LatestOnly wants, it reports that instead.
func (s *session) claim(subject string) (_ *lane, superseded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.lanes[subject]; l != nil {
		return nil, s.config.LatestOnly && !l.awake
	}
	l := s.newLane(subject, readUpTo(s.state, subject))
	// The cursor may pass the object's next events before the lane has an entry in the ledger.
	l.awake, s.running[subject] = true, l
	return l, false
}
