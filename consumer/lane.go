package consumer

import (
	"context"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
)

// queueLength caps the events that wait in memory for one object. The rest wait in the log.
const queueLength = 32

// job is an event on its way through the handler, with what has befallen it so far.
type job struct {
	ledger.Held
	// newest says that the log held nothing later when the event was read.
	newest bool
}

// lane keeps one object's events in order. It is asleep while its head waits,
// awake while it has a goroutine, and gone when it has no work.
//
// The session's mutex guards it. The head's fields other than Event and
// Position belong to the lane's goroutine.
type lane struct {
	subject string
	head    *job
	queue   []*job
	// after is where the events that follow the head begin.
	after bus.Position
	// upTo is how far the session has read the subject. Whatever lies between
	// the queue and there, the lane fetches from the log itself.
	upTo bus.Position

	awake  bool
	timer  *time.Timer
	stored *ledger.Held // the lane's entry in the ledger, if it has one
	order  *ledger.Order
}

func (s *session) newLane(subject string, after bus.Position) *lane {
	l := &lane{subject: subject, after: after, upTo: readUpTo(s.state, subject)}
	s.lanes[subject] = l
	return l
}

func (l *lane) push(j *job, latestOnly bool) {
	if !j.Position.After(l.upTo) || !j.Position.After(l.after) {
		return
	}
	tail := l.after
	if n := len(l.queue); n > 0 {
		tail = l.queue[n-1].Position
	}
	switch {
	case latestOnly:
		l.queue = append(l.queue[:0], j)
	case l.awake && len(l.queue) < queueLength && !l.upTo.After(tail):
		l.queue = append(l.queue, j)
	}
	l.upTo = j.Position
}

// pop makes the first queued job the head, and says whether there was one.
func (l *lane) pop() bool {
	for len(l.queue) > 0 {
		j := l.queue[0]
		if l.queue = l.queue[1:]; j.Position.After(l.after) {
			l.head, l.after = j, j.Position
			return true
		}
	}
	return false
}

// resumeAt is where another session would take the lane up.
func (l *lane) resumeAt() bus.Position {
	if l.head != nil {
		return justBefore(l.head.Position)
	}
	return l.after
}

func (l *lane) stopTimer() {
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
}

// sleep leaves a lane until its head is due. The caller holds mu.
func (s *session) sleep(l *lane) {
	l.awake = false
	switch {
	case l.order != nil, s.config.LatestOnly && l.upTo.After(l.after):
		s.wake(l)
	case !l.head.ForOperator && !s.closed:
		l.timer = time.AfterFunc(time.Until(l.head.Until), func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.lanes[l.subject] == l {
				s.wake(l)
			}
		})
	}
}

// wake gives a sleeping lane a goroutine. The caller holds mu.
func (s *session) wake(l *lane) {
	if l.awake || s.closed {
		return
	}
	l.awake = true
	l.stopTimer()
	s.tasks.Go(func() {
		// Work that waited may have slept into an import.
		if !s.insist(func(context.Context) error { return s.importOver() }) {
			return
		}
		if acquire(s.taking, s.slots) {
			s.mu.Lock()
			s.running[l.subject] = l
			s.mu.Unlock()
			s.work(l)
		}
	})
}

// importOver fails while the log is half imported, unless the session is ending anyway.
func (s *session) importOver() error {
	if err := s.bus.CheckImport(s.taking); s.taking.Err() == nil {
		return err
	}
	return nil
}

// remember notes a lane's entry in the ledger, or that it has none. The caller holds mu.
func (s *session) remember(l *lane, h *ledger.Held) {
	if l.stored != nil {
		s.metrics.held(*l.stored).Dec()
	}
	if l.stored = h; h != nil {
		s.metrics.held(*h).Inc()
	}
}
