package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/secretbus/secretbus/schema"
)

// targetsPerOutcome keeps an outcome well inside the server's payload limit.
const targetsPerOutcome = 250

// NewMessage wraps an encoded event or outcome for publishing.
func NewMessage(subject string, payload []byte) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: payload, Header: nats.Header{"Content-Type": {schema.ContentType}}}
}

// Latest returns the newest valid event on a subject and where it lies, passing
// over junk. With none it returns [ErrNotFound].
func (b *Bus) Latest(ctx context.Context, subject string) (schema.Event, Position, error) {
	last, err := b.Events.Last(ctx, subject)
	if err != nil {
		return schema.Event{}, Position{}, err
	}
	if e, err := schema.Decode(subject, last.Data); err == nil {
		return e, last.Position, nil
	}
	var (
		latest schema.Event
		at     Position
	)
	err = b.Events.Read(ctx, Query{Subjects: []string{subject}}, func(m Message) error {
		if e, err := schema.Decode(subject, m.Data); err == nil {
			latest, at = e, m.Position
		}
		return nil
	})
	if err == nil && at.Seq == 0 {
		err = ErrNotFound
	}
	return latest, at, err
}

// StoreOutcome publishes an outcome, as several if it has very many targets.
func (b *Bus) StoreOutcome(ctx context.Context, o schema.Outcome) error {
	if len(o.Data.Targets) == 0 {
		return errors.New("an outcome needs a target")
	}
	part := o
	for targets := range slices.Chunk(o.Data.Targets, targetsPerOutcome) {
		part.Data.Targets = targets
		if err := b.storeOutcome(ctx, part); err != nil {
			return fmt.Errorf("store the outcome: %w", err)
		}
		part = schema.NewOutcome(o.Type, o.Time, o.Data)
	}
	return nil
}

func (b *Bus) storeOutcome(ctx context.Context, o schema.Outcome) error {
	payload, err := json.Marshal(o)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	msg := NewMessage(o.Data.OutcomeSubject(), payload)
	msg.Header.Set(nats.MsgIdHdr, o.ID)
	_, err = b.js.PublishMsg(ctx, msg)
	return plain(err)
}
