package process_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestUpdatesMergeForASlowReceiverAndEndWithTheirContext(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	js := natstest.NewClient(t, w.nats.URL())
	updates, err := consumer.Updates(ctx, js, consumer.Watch{Namespace: w.Name, Name: "db"})
	testwait.Must(t, err)

	var write string
	for i := range 20 {
		write = w.setPassword(fmt.Sprint(i))
	}
	last := w.loggedWrite(write)
	if cap(updates) != 1 {
		t.Fatalf("up to %d updates can queue", cap(updates))
	}
	var versions []uint64
	for !slices.Contains(versions, last.Data.Version) {
		versions = append(versions, testwait.Receive(t, "the last update", updates).Data.Version)
	}
	if !slices.IsSorted(versions) {
		t.Errorf("got the versions %v", versions)
	}

	// Nobody receives these, and the watch must still be able to end.
	w.setPassword("unread")
	w.loggedWrite(w.setPassword("unread too"))
	cancel()
	testwait.Eventually(t, "the subscription to end", func() error {
		// The one that stays is the connection's own, for replies.
		if n := js.Conn().NumSubscriptions(); n > 1 {
			return fmt.Errorf("%d subscriptions", n)
		}
		return nil
	})
	testwait.Receive(t, "what was left unread", updates)
	if e := testwait.Receive(t, "the channel to close", updates); e.ID != "" {
		t.Errorf("a second update had queued: %+v", e)
	}
}

func TestUpdatesFollowAConfigMap(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	updates, err := consumer.Updates(t.Context(), w.nats.JS, consumer.Watch{Kind: "configmap", Namespace: w.Name, Name: "db"})
	testwait.Must(t, err)
	for value, want := range []schema.Type{schema.TypeCreated, schema.TypeUpdated} {
		w.Apply(fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: db}\ndata: {host: h%d}", value))
		if e := testwait.Receive(t, "an update", updates); e.Type != want || e.Data.Kind != "ConfigMap" {
			t.Fatalf("got %+v, want %s", e, want)
		}
	}
}
