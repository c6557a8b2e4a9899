package natstest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
)

func TestStoreSurvivesRestartAndCanBeRestoredOrWiped(t *testing.T) {
	t.Parallel()
	s := natstest.New(t)
	_, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S"})
	testwait.Must(t, err)
	publishAt := func(want uint64) {
		t.Helper()
		ack, err := s.JS.Publish(t.Context(), "S", nil)
		testwait.Must(t, err)
		if ack.Sequence != want {
			t.Fatalf("stored at sequence %d, want %d", ack.Sequence, want)
		}
	}

	publishAt(1)
	snapshot, err := s.Snapshot()
	testwait.Must(t, err)
	publishAt(2)
	s.Stop()
	testwait.Must(t, s.Start())
	publishAt(3)
	testwait.Must(t, s.Restore(snapshot))
	publishAt(2)
	testwait.Must(t, s.Wipe())
	if _, err := s.JS.Stream(t.Context(), "S"); !errors.Is(err, jetstream.ErrStreamNotFound) {
		t.Fatalf("after a wipe: got %v, want no stream", err)
	}
}

func TestClusterOutlivesItsStreamLeader(t *testing.T) {
	t.Parallel()
	c := natstest.NewCluster(t)
	_, err := c.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S", Replicas: 3})
	testwait.Must(t, err)
	leader, err := c.StreamLeader(t.Context(), "S")
	testwait.Must(t, err)

	leader.Stop()
	testwait.Eventually(t, "a publish on two nodes", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := c.JS.Publish(ctx, "S", nil)
		return err
	})
	testwait.Must(t, leader.Start())
	testwait.Must(t, c.Ready())
}
