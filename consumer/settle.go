package consumer

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/retry"
)

const (
	maxReason = 2000
	// A handler that polls this often costs no write. After a crash it is only asked sooner.
	pollWithoutWrite = 30 * time.Second
	// leastWait keeps a handler that names a time in the past from spinning.
	leastWait = 10 * time.Millisecond
	// longestWait keeps a time that means "never" within what can be stored.
	longestWait = 100 * 365 * 24 * time.Hour
)

// call runs the handler, and turns a panic into a failure.
func call(ctx context.Context, log zerolog.Logger, h Handler, d Delivery) (err error) {
	defer func() {
		if p := recover(); p != nil {
			log.Error().Str("event", d.Event.ID).Bytes("stack", debug.Stack()).Msg("the handler panicked")
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return h.Handle(ctx, d)
}

// judge returns how an event stands after the handler answered err, and whether
// it is now a dead letter.
func judge(h ledger.Held, err error, r Retry, now time.Time) (_ ledger.Held, dead bool) {
	if h.Since.IsZero() {
		h.Since = now
	}
	h.Reason = clip(err.Error())
	if _, ok := errors.AsType[terminalError](err); ok {
		h.Failures++
		return h, true
	}
	if wait, ok := errors.AsType[*WaitError](err); ok {
		h.Reason, h.ForOperator, h.Outages = clip(wait.Reason), wait.ForOperator, 0
		if h.Until = wait.Until; wait.ForOperator {
			h.Until, h.Released = time.Time{}, false
		} else if soonest := now.Add(leastWait); h.Until.Before(soonest) {
			h.Until = soonest
		} else if latest := now.Add(longestWait); h.Until.After(latest) {
			h.Until = latest
		}
		return h, false
	}
	if _, ok := errors.AsType[unavailableError](err); ok {
		h.Outages = min(h.Outages+1, retry.MaxDoublings)
		h.Until = now.Add(r.pause(h.Outages))
		return h, false
	}
	h.Failures, h.Outages = h.Failures+1, 0
	h.Until = now.Add(r.pause(h.Failures))
	return h, h.Failures >= r.Attempts
}

// pause is the wait after the nth failure.
func (r Retry) pause(n int) time.Duration { return retry.Pause(r.Initial, r.Max, n) }

func clip(reason string) string {
	if len(reason) <= maxReason {
		return reason
	}
	return strings.ToValidUTF8(reason[:maxReason], "") + "..."
}

// settle acts on a handler's answer other than nil.
func (s *session) settle(l *lane, err error) step {
	before := l.head.Held
	h, dead := judge(before, err, s.config.Retry, time.Now())
	if dead {
		if !s.bury(ledger.Letter{Subject: l.subject, Position: h.Position, Event: &h.Event, Reason: h.Reason, Attempts: h.Failures, Released: h.Released}) {
			return stepQuit
		}
		return s.finish(l)
	}
	if !s.hold(l, h) {
		return stepQuit
	}
	log := s.log.With().Str("object", h.Event.Subject).Str("event", h.Event.ID).Str("reason", h.Reason).Logger()
	switch {
	case h.Failures > before.Failures:
		s.metrics.retries.Inc()
		log.Warn().Int("attempt", h.Failures).Time("next", h.Until).Msg("failed; will retry")
	case h.Outages > 0:
		s.metrics.retries.Inc()
		log = log.Sample(&s.quiet)
		log.Warn().Time("next", h.Until).Msg("unavailable; will retry")
	case h.ForOperator:
		log.Warn().Str("id", l.head.ID()).Msg("held for an operator")
	case h.Reason != before.Reason:
		log.Info().Time("until", h.Until).Msg("held")
	}
	return stepWait
}

// hold makes h the lane's head, and stores it.
func (s *session) hold(l *lane, h ledger.Held) bool {
	s.mu.Lock()
	h.Owner, h.Epoch = s.ledger.Owner, s.state.Epoch
	l.head = &job{Held: h}
	stored := l.stored
	s.mu.Unlock()
	if stored != nil && sameWait(*stored, h) {
		return true
	}
	ok := s.insist(func(ctx context.Context) error {
		// An entry ahead of the stored cursor would have its event read twice.
		if !s.lease.covers(h.Position) {
			if err := s.save(); err != nil {
				return err
			}
		}
		return s.ledger.PutHeld(ctx, h)
	})
	if ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.remember(l, &h)
	}
	return ok
}

func sameWait(stored, h ledger.Held) bool {
	return stored.Event.ID == h.Event.ID && stored.Reason == h.Reason && stored.Failures == h.Failures &&
		stored.ForOperator == h.ForOperator && stored.Released == h.Released &&
		!h.Until.Before(stored.Until) && time.Until(h.Until) < pollWithoutWrite
}
