package consumer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/schema"
)

// place works out where in the log the next session starts.
func (c *Consumer) place(ctx context.Context) (ledger.State, error) {
	if c.known == nil {
		return c.firstPlace(ctx)
	}
	state := *c.known
	holds, err := c.bus.Events.Holds(ctx, furthest(state))
	if err != nil {
		return state, err
	}
	if !holds {
		c.log.Warn().Msg("the log was wiped or restored; going on with what was stored since the last event read")
		state = rewind(state)
	}
	return refilter(state, c.config), nil
}

func (c *Consumer) firstPlace(ctx context.Context) (ledger.State, error) {
	state := ledger.State{
		Cluster: c.config.Cluster, Name: c.config.Name, Subjects: c.config.Subjects,
		FirstStart: time.Now().UTC(),
		Snapshot:   c.config.Start == StartLatest,
	}
	if c.config.Start != StartNew {
		return state, nil
	}
	if err := c.bus.CheckImport(ctx); err != nil {
		return state, err
	}
	last, err := c.bus.Events.Last(ctx, schema.EventSubjects)
	if err != nil && !errors.Is(err, bus.ErrNotFound) {
		return state, err
	}
	state.Cursor = last.Position
	return state, nil
}

// rewind drops every sequence, so that only times of storing place the consumer.
func rewind(s ledger.State) ledger.State {
	s.Epoch++
	s.Cursor.Seq = 0
	pending := make(map[string]bus.Position, len(s.Pending))
	for subject, p := range s.Pending {
		pending[subject] = bus.Position{Stored: p.Stored}
	}
	s.Pending, s.Covered = pending, slices.Clone(s.Covered)
	for i := range s.Covered {
		s.Covered[i].Until.Seq = 0
	}
	return s
}

// refilter goes back for the objects that only the new subjects pick.
func refilter(s ledger.State, config Config) ledger.State {
	widened := slices.ContainsFunc(config.Subjects, func(f string) bool { return !bus.AnyCovers(s.Subjects, f) })
	if widened && config.Start != StartNew {
		s.Covered = append(slices.Clone(s.Covered), ledger.Span{Subjects: s.Subjects, Until: s.Cursor})
		s.Cursor = bus.Position{}
	}
	s.Subjects = config.Subjects
	return s
}

// readUpTo is how far the consumer has read one subject.
func readUpTo(s ledger.State, subject string) bus.Position {
	p := s.Cursor
	for _, span := range s.Covered {
		if span.Until.After(p) && bus.AnyCovers(span.Subjects, subject) {
			p = span.Until
		}
	}
	return p
}

// furthest is how far the consumer has read any subject.
func furthest(s ledger.State) bus.Position {
	p := s.Cursor
	for _, span := range s.Covered {
		if span.Until.After(p) {
			p = span.Until
		}
	}
	return p
}

// justBefore is the position from which the message at p comes next.
func justBefore(p bus.Position) bus.Position {
	return bus.Position{Seq: max(p.Seq, 1) - 1, Stored: p.Stored.Add(-time.Nanosecond)}
}
