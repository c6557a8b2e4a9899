package consumer_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// replayed lists what a replay hands over. each may be nil.
func replayed(t *testing.T, log logtest.Log, c consumer.ReplayConfig, each func() error) (string, error) {
	t.Helper()
	var seen []string
	err := consumer.Replay(t.Context(), log.JetStream(), c, consumer.HandlerFunc(func(_ context.Context, d consumer.Delivery) error {
		if seen = append(seen, logtest.Label(d.Event)); !d.Replay {
			t.Error("the delivery is not marked as a replay")
		}
		if each == nil {
			return nil
		}
		return each()
	}))
	return strings.Join(seen, " "), err
}

func TestReplayHandsOverARangeInOrder(t *testing.T) {
	t.Parallel()
	log := logtest.New(t)
	log.AddRaw(logtest.Secret("s0").EventSubject(), "junk")
	log.Add(logtest.Rounds(2, 4)...)
	for want, c := range map[string]consumer.ReplayConfig{
		"s0:1 s1:1 s0:2 s1:2 s0:3 s1:3 s0:4 s1:4": {},
		"s1:2 s1:3": {Subjects: []string{schema.Filter{Name: "s1"}.EventSubject()}, Since: logtest.Minute(1), Until: logtest.Minute(2)},
		"":          {Subjects: []string{schema.Filter{Name: "none"}.EventSubject()}},
	} {
		if got, err := replayed(t, log, c, nil); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestReplayEndsWhereTheLogEndedAtItsStart(t *testing.T) {
	t.Parallel()
	log := logtest.New(t)
	log.Add(logtest.Rounds(2, 1)...)
	version := uint64(1)
	got, err := replayed(t, log, consumer.ReplayConfig{}, func() error {
		version++
		log.Add(logtest.Changed(logtest.Secret("s0"), version, int(version)))
		return nil
	})
	if err != nil || got != "s0:1 s1:1" {
		t.Fatalf("got %q, %v", got, err)
	}
	if entries, err := log.Consumers.List(t.Context()); err != nil || len(entries) > 0 {
		t.Fatalf("the replay stored %v, %v", entries, err)
	}
}

func TestReplayStopsAtTheFirstError(t *testing.T) {
	t.Parallel()
	log, full := logtest.New(t), errors.New("the view is full")
	log.Add(logtest.Rounds(2, 1)...)
	got, err := replayed(t, log, consumer.ReplayConfig{}, func() error { return full })
	if got != "s0:1" || !errors.Is(err, full) || !strings.Contains(err.Error(), "version 1 of secret/apps/s0") {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestReplayRefusesBadRangesAndHalfAnImport(t *testing.T) {
	t.Parallel()
	log := logtest.New(t)
	log.Add(logtest.Rounds(1, 1)...)
	testwait.Must(t, log.Clusters.Put(t.Context(), bus.ImportKey, "unfinished", 0))
	for want, c := range map[string]consumer.ReplayConfig{
		"Subjects[0]": {Subjects: []string{"apps/db"}},
		"Until":       {Since: logtest.Minute(2), Until: logtest.Minute(1)},
		"import":      {},
	} {
		if got, err := replayed(t, log, c, nil); got != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, %v; want an error with %q", got, err, want)
		}
	}
}
