package eventlog

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// Tail calls started once its place in the log is fixed, then fn with each
// picked event: from f.Since if that is set, or else from now. It waits for a
// log that does not exist yet and follows one that is wiped or restored. It
// returns nil once f.Until has passed, and otherwise runs until ctx ends.
func (l Live) Tail(ctx context.Context, f Filter, warn Warn, started func(), fn func(Record) error) error {
	if !f.Until.IsZero() && f.Until.Before(time.Now()) {
		return Events(ctx, l, f, warn, fn)
	}
	at, err := l.tailStart(ctx, f)
	if err != nil {
		return err
	}
	started()
	show := readable(warn, func(r Record) error {
		if !f.Picks(r.Event) {
			return nil
		}
		return fn(r)
	})
	deliver := func(m bus.Message) error {
		at = m.Position
		return show(FromMessage(m))
	}
	following := ctx
	if !f.Until.IsZero() {
		var cancel context.CancelFunc
		following, cancel = context.WithDeadline(ctx, f.Until)
		defer cancel()
	}
	for err == nil {
		err = l.Bus.Events.Follow(following, bus.Query{Subjects: f.Subjects(), After: at}, deliver)
		if errors.Is(err, bus.ErrRewound) {
			// Sequences are used again, so only the time says what is new.
			at.Seq = 0
			err = l.Bus.Events.Await(following)
		}
	}
	if following.Err() != nil && ctx.Err() == nil {
		return explain(l.Bus.Events.Read(ctx, bus.Query{Subjects: f.Subjects(), After: at}, deliver))
	}
	return err
}

func (l Live) tailStart(ctx context.Context, f Filter) (bus.Position, error) {
	if !f.Since.IsZero() {
		return bus.Position{}, nil
	}
	began := time.Now()
	last, err := l.Bus.Events.Last(ctx, schema.EventSubjects)
	switch {
	case err == nil, errors.Is(err, bus.ErrNotFound), errors.Is(err, jetstream.ErrStreamNotFound):
		return last.Position, nil
	case ctx.Err() != nil:
		return bus.Position{}, err
	}
	// The server is away. What it stores once it is back is new.
	return bus.Position{Stored: began}, nil
}
