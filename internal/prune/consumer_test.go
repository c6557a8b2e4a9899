package prune_test

import (
	"context"
	"errors"
	"testing"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/prune"
	"github.com/secretbus/secretbus/internal/testwait"
)

// A consumer whose place lies before all that a prune left must not take the
// log for a new one, and handle it again.
func TestAConsumerGoesOnAfterItsPlaceWasPruned(t *testing.T) {
	t.Parallel()
	log, handled := logtest.New(t), make(chan string, 10)
	log.Add(logtest.Changed(old, 1, 1), logtest.Deleted(old, 2, 2))
	start := func() (stop func()) {
		c, err := consumer.New(log.JetStream(), consumer.Config{Name: "audit", Start: consumer.StartBeginning},
			consumer.HandlerFunc(func(_ context.Context, d consumer.Delivery) error {
				handled <- logtest.Label(d.Event)
				return nil
			}))
		testwait.Must(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error, 1)
		go func() { done <- c.Run(ctx) }()
		return func() {
			cancel()
			testwait.Must(t, testwait.Receive(t, "the drain", done))
		}
	}
	want := func(labels ...string) {
		t.Helper()
		for _, label := range labels {
			if got := testwait.Receive(t, label, handled); got != label {
				t.Fatalf("handled %s, want %s", got, label)
			}
		}
	}
	stop := start()
	want("old:1", "old:2")
	var p *prune.Plan
	testwait.Eventually(t, "the consumer to store its place", func() error {
		if p = plan(t, log, everything); p.Events() < 2 {
			return errors.New("the events are kept")
		}
		return nil
	})
	stop()

	log.Add(logtest.Changed(live, 1, 3))
	apply(t, log, p, "live:1")
	defer start()()
	log.Add(logtest.Changed(live, 2, 4))
	want("live:1", "live:2")
}
