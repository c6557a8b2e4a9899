package bus

import (
	"errors"
	"testing"

	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/natsconn"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestRequestsSayThatTheServerIsAway(t *testing.T) {
	t.Parallel()
	s, ctx := natstest.New(t), t.Context()
	js, err := natsconn.Connect(natsconn.Options{URL: s.URL()}, zerolog.Nop())
	testwait.Must(t, err)
	defer js.Conn().Close()
	s.Stop()
	testwait.Eventually(t, "the connection to break", func() error {
		if js.Conn().IsConnected() {
			return errors.New("still connected")
		}
		return nil
	})
	b := New(js, zerolog.Nop())
	_, info := b.Events.Info(ctx)
	_, last := b.Events.Last(ctx, schema.EventSubjects)
	_, count := b.Events.Count(ctx, Query{})
	_, purge := b.Events.Purge(ctx, schema.EventSubjects, 2)
	for name, err := range map[string]error{
		"info": info, "last": last, "count": count, "purge": purge,
		"put": b.Consumers.Put(ctx, "key", 1, 0), "outcome": b.storeOutcome(ctx, schema.Outcome{}),
	} {
		if !errors.Is(err, errNotConnected) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
