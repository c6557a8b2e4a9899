package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/field"
	"github.com/secretbus/secretbus/schema"
)

// ReplayConfig picks the events of a [Replay]. The zero value picks them all.
type ReplayConfig struct {
	// Subjects picks the objects; build them with [schema.Filter]. None means all.
	Subjects []string
	// Since and Until bound the event's own time, and are both included. Zero
	// is no bound.
	Since, Until time.Time
	// Logger hears of messages that are skipped. It is silent if zero.
	Logger zerolog.Logger
}

// Replay hands stored events to h, one at a time and in the log's order, with
// [Delivery.Replay] set. It returns when it reaches the log's end as of its
// start. It stores nothing, and no [Consumer] is affected.
//
// Nothing is retried: the first error from h ends the replay, and is returned
// wrapped. Messages that are no events, or that only a later release can read,
// are skipped. A log that is only partly imported is refused.
func Replay(ctx context.Context, js jetstream.JetStream, c ReplayConfig, h Handler) error {
	if js == nil || h == nil {
		return errors.New("a replay needs a connection and a handler")
	}
	if err := c.validate(); err != nil {
		return err
	}
	return bus.New(js, c.Logger).ReadWhole(ctx, c.Subjects, func(m bus.Message) error {
		e, err := schema.Decode(m.Subject, m.Data)
		if err != nil {
			c.Logger.Warn().Err(err).Uint64("sequence", m.Seq).Msg("skipped a message")
			return nil
		}
		if (!c.Since.IsZero() && e.Time.Before(c.Since)) || (!c.Until.IsZero() && e.Time.After(c.Until)) {
			return nil
		}
		if err := h.Handle(ctx, Delivery{Event: e, Attempt: 1, Replay: true}); err != nil {
			return fmt.Errorf("replay version %d of %s: %w", e.Data.Version, e.Data.Path(), err)
		}
		return nil
	})
}

func (c ReplayConfig) validate() error {
	if !c.Until.IsZero() && c.Until.Before(c.Since) {
		return field.Errorf("Until", "lies before Since")
	}
	for i, subject := range c.Subjects {
		if !picksEvents(subject) {
			return field.Errorf(field.Index("Subjects", i), "%q can match no event; build it with schema.Filter", subject)
		}
	}
	return nil
}
