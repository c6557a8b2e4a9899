package testenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// ReadMessages returns what a stream holds on a subject, which may have
// wildcards, oldest first. A stream that does not exist holds nothing. It makes
// no consumer, and so leaves no trace.
func ReadMessages(ctx context.Context, js jetstream.JetStream, stream, subject string) ([]*jetstream.RawStreamMsg, error) {
	s, err := js.Stream(ctx, stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var messages []*jetstream.RawStreamMsg
	for next := uint64(1); next <= s.CachedInfo().State.LastSeq; {
		msg, err := s.GetMsg(ctx, next, jetstream.WithGetMsgSubject(subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		messages = append(messages, msg)
		next = msg.Sequence + 1
	}
	return messages, nil
}

// ReadEvents returns the stored events that pass the filter, oldest first. A
// message that is not a valid event on its own subject is an error.
func ReadEvents(ctx context.Context, js jetstream.JetStream, filter schema.Filter) ([]schema.Event, error) {
	messages, err := ReadMessages(ctx, js, schema.EventStream, filter.EventSubject())
	if err != nil {
		return nil, err
	}
	events := make([]schema.Event, len(messages))
	for i, msg := range messages {
		if events[i], err = schema.Decode(msg.Subject, msg.Data); err != nil {
			return nil, fmt.Errorf("message %d on %s: %w", msg.Sequence, msg.Subject, err)
		}
	}
	return events, nil
}

// ReadOutcomes returns the outcomes for objects that pass the filter, oldest first.
func ReadOutcomes(ctx context.Context, js jetstream.JetStream, filter schema.Filter) ([]schema.Outcome, error) {
	messages, err := ReadMessages(ctx, js, schema.OutcomeStream, filter.OutcomeSubject())
	if err != nil {
		return nil, err
	}
	outcomes := make([]schema.Outcome, len(messages))
	for i, msg := range messages {
		if err := json.Unmarshal(msg.Data, &outcomes[i]); err != nil {
			return nil, fmt.Errorf("message %d on %s: %w", msg.Sequence, msg.Subject, err)
		}
	}
	return outcomes, nil
}

// Events is ReadEvents for tests.
func Events(t testing.TB, js jetstream.JetStream, filter schema.Filter) []schema.Event {
	t.Helper()
	events, err := ReadEvents(context.Background(), js, filter)
	testwait.Must(t, err)
	return events
}

// AwaitEvents waits until the stored events that pass the filter are exactly of
// these types, in this order, and returns them.
func AwaitEvents(t testing.TB, js jetstream.JetStream, filter schema.Filter, want ...schema.Type) (events []schema.Event) {
	t.Helper()
	testwait.Eventually(t, "events on "+filter.EventSubject(), func() (err error) {
		if events, err = ReadEvents(context.Background(), js, filter); err != nil {
			return err
		}
		got := make([]schema.Type, len(events))
		for i, event := range events {
			got[i] = event.Type
		}
		if slices.Equal(got, want) {
			return nil
		}
		err = fmt.Errorf("got %v, want %v", got, want)
		if len(got) >= len(want) {
			t.Fatalf("events on %s: %v", filter.EventSubject(), err) // more events cannot mend this
		}
		return err
	})
	return events
}
