package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
)

// trustNewest is how long an event that was the log's last is taken to be its
// object's latest without asking.
const trustNewest = time.Second

// step is what a lane does next.
type step int

const (
	stepOn   step = iota // go on to the next event
	stepWait             // the head is held: sleep
	stepQuit             // the session is over: stay as stored
)

// work runs a lane that holds a slot, until it has no work or must wait.
func (s *session) work(l *lane) {
	defer func() { <-s.slots }()
	for s.advance(l) {
		switch s.turn(l) {
		case stepQuit:
			return
		case stepWait:
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.running, l.subject)
			s.dirty = true
			s.sleep(l)
			return
		case stepOn:
		}
	}
}

// advance gives the lane a head. With none to give, it removes the lane.
func (s *session) advance(l *lane) bool {
	for {
		s.mu.Lock()
		if l.head != nil || l.pop() {
			s.mu.Unlock()
			return true
		}
		after, upTo := l.after, l.upTo
		if !upTo.After(after) {
			delete(s.lanes, l.subject)
			delete(s.running, l.subject)
			s.dismiss(l.order)
			s.dirty = true
			s.mu.Unlock()
			return false
		}
		s.mu.Unlock()
		if !s.insist(func(ctx context.Context) error { return s.fetch(ctx, l, after, upTo) }) {
			return false
		}
	}
}

// fetch moves a lane one message on through the log.
func (s *session) fetch(ctx context.Context, l *lane, after, upTo bus.Position) error {
	m, err := s.bus.Events.Next(ctx, l.subject, after)
	if errors.Is(err, bus.ErrNotFound) {
		if err = s.leaderHas(ctx, upTo); err == nil {
			m, err = s.bus.Events.Next(ctx, l.subject, after)
		}
	}
	if err != nil && !errors.Is(err, bus.ErrNotFound) {
		return err
	}
	var head *job
	if err != nil || m.After(upTo) {
		m.Position = upTo
	} else if event, err := decode(m); err == nil { // junk became a dead letter when it was first read
		head = &job{Held: ledger.Held{Event: event, Position: m.Position}}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l.head, l.after = head, m.Position
	return nil
}

// leaderHas must pass before a lane skips to p on the word of the log's leader.
func (s *session) leaderHas(ctx context.Context, p bus.Position) error {
	err := s.bus.Events.Reached(ctx, p)
	if err != nil && s.taking.Err() != nil {
		// The log may have been rewound, and never get there.
		return backoff.Permanent(err)
	}
	return err
}

// turn takes the head through the handler once.
func (s *session) turn(l *lane) step {
	if !acquire(s.taking, s.calls) {
		return stepQuit
	}
	defer func() { <-s.calls }()
	ctx, err := s.brake.pass(s.taking)
	if err != nil || (s.config.LatestOnly && !s.supersede(l)) {
		return stepQuit
	}
	s.mu.Lock()
	head, order := l.head, l.order
	l.order = nil
	// A stored entry marks an event that is meant to come again.
	skip := head == nil || (l.stored == nil && s.handled.has(head.Event.ID))
	s.mu.Unlock()
	switch {
	case order != nil:
		return s.obey(l, *order)
	case skip:
		return s.finish(l)
	case head.ForOperator || time.Now().Before(head.Until):
		// Woken for a newer event or an order that turned out not to be there.
		return stepWait
	case !s.lease.valid():
		s.abort(errLeaseLost)
		return stepQuit
	}
	switch err := call(ctx, s.log, s.handler, Delivery{
		Event: head.Event, Attempt: head.Failures + 1, Released: head.Released, FirstStart: s.firstStart,
	}); {
	case err == nil:
		s.metrics.handled.Inc()
		return s.finish(l)
	case ctx.Err() != nil:
		// Cut short by a pause or by the session's end: no attempt.
		return stepOn
	default:
		return s.settle(l, err)
	}
}

// supersede replaces the head with the object's latest event. If the session
// has yet to read that one, it leaves no head.
func (s *session) supersede(l *lane) bool {
	s.mu.Lock()
	l.pop()
	head := l.head
	s.mu.Unlock()
	if head.newest && time.Since(head.Position.Stored) < trustNewest {
		return true
	}
	return s.insist(func(ctx context.Context) error {
		s.mu.Lock()
		upTo := l.upTo
		s.mu.Unlock()
		event, at, err := s.bus.Latest(ctx, l.subject)
		if (err == nil || errors.Is(err, bus.ErrNotFound)) && upTo.After(at) {
			if err = s.leaderHas(ctx, upTo); err == nil {
				event, at, err = s.bus.Latest(ctx, l.subject)
			}
		}
		if err != nil && !errors.Is(err, bus.ErrNotFound) {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		l.after = upTo
		switch {
		case err != nil, event.ID == head.Event.ID:
		case at.After(upTo):
			l.head = nil
		default:
			l.head = &job{Held: ledger.Held{Event: event, Position: at}}
		}
		return nil
	})
}

// finish is done with the head for good.
func (s *session) finish(l *lane) step {
	s.mu.Lock()
	if l.head != nil {
		s.handled.add(l.head.Event.ID)
	}
	l.head, s.dirty = nil, true
	stored := l.stored != nil
	s.mu.Unlock()
	if !stored {
		return stepOn
	}
	// The state must list the lane as pending before its entry goes.
	if !s.insist(func(context.Context) error { return s.save() }) ||
		!s.insist(func(ctx context.Context) error { return s.ledger.ClearHeld(ctx, l.subject) }) {
		return stepQuit
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remember(l, nil)
	return stepOn
}
