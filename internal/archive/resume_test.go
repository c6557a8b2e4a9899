package archive_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// before calls fn just before the nth event is sent.
func before(n int, fn func()) archive.Progress {
	return func(step string, done, _ int) {
		if step == "storing" && done == n {
			fn()
		}
	}
}

// interrupt stores some of the text's events. Its first object must have more than 10.
func interrupt(t *testing.T, log logtest.Log, text string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, _, err := tryImport(ctx, log, text, before(10, cancel))
	wantError(t, err, "The import is unfinished")
}

func TestAnInterruptedImportResumes(t *testing.T) {
	t.Parallel()
	log, text := logtest.New(t), logtest.Lines(logtest.Rounds(3, 100)...)
	interrupt(t, log, text)

	_, err := archive.Export(t.Context(), eventlog.Live{Bus: log.Bus}, eventlog.Filter{}, io.Discard, quiet)
	if !errors.Is(err, bus.ErrImporting) {
		t.Fatalf("export of half a log: got %v", err)
	}
	_, _, err = tryImport(t.Context(), log, golden(t), quiet)
	wantError(t, err, "an import of other events (backup,", "--abandon")

	sum, _, err := tryImport(t.Context(), log, zip(text), quiet)
	if err != nil || sum.Present == 0 || sum.Added == 0 || sum.Added+sum.Present != 300 {
		t.Fatalf("got %+v, %v", sum, err)
	}
	wantExport(t, log, text)
}

func TestAnImportCanBeAbandoned(t *testing.T) {
	t.Parallel()
	log, text := logtest.New(t), logtest.Lines(logtest.Rounds(3, 100)...)
	interrupt(t, log, text)
	for _, want := range []bool{true, false} {
		if was, err := archive.Abandon(t.Context(), log.Bus); err != nil || was != want {
			t.Fatalf("got %v, %v; want %v", was, err, want)
		}
	}
	if kept, _ := export(t, log); kept == "" || kept == text || !strings.HasPrefix(text, kept) {
		t.Fatalf("kept %d of %d bytes, want a part from the start", len(kept), len(text))
	}
}

func TestAFullLogStopsAnImportWithItsOrderKept(t *testing.T) {
	t.Parallel()
	log, events := logtest.New(t), logtest.Rounds(20, 1)
	events[5].Data.UID = strings.Repeat("u", 100<<10)
	text := logtest.Lines(events...)
	log.Configure(func(c *jetstream.StreamConfig) { c.MaxBytes = 64 << 10 })
	_, _, err := tryImport(t.Context(), log, text, quiet)
	wantError(t, err, "store line 6: the log is full")

	log.Configure(func(c *jetstream.StreamConfig) { c.MaxBytes = -1 })
	mustImport(t, log, text, 15)
	wantExport(t, log, text)
}

func TestAnotherClusterMayPublishDuringAnImport(t *testing.T) {
	t.Parallel()
	log, text := logtest.New(t), logtest.Lines(logtest.Rounds(20, 5)...)
	other := logtest.Changed(schema.Object{Cluster: "hub", APIVersion: "v1", Kind: "Node", Name: "n"}, 1, 1)
	_, _, err := tryImport(t.Context(), log, text, before(30, func() { log.Add(other) }))
	testwait.Must(t, err)
	got, err := eventlog.Verify(t.Context(), eventlog.Live{Bus: log.Bus}, eventlog.Filter{}, func(eventlog.Fault) error { return nil })
	if err != nil || got != (eventlog.Verdict{Events: 101, Objects: 21}) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestAProducerThatGetsInFirstIsNotForked(t *testing.T) {
	t.Parallel()
	log := logtest.New(t)
	text := logtest.Lines(logtest.Changed(tls, 1, 1), logtest.Changed(db, 1, 1))
	_, _, err := tryImport(t.Context(), log, text, before(2, func() { log.Add(logtest.Changed(db, 1, 99)) }))
	wantError(t, err, "store line 2: something else wrote to secret/apps/db")
	if got := log.Contents(); got != "tls:1 db:1" {
		t.Fatalf("the log holds %s", got)
	}
}

func TestTwoImportsAtOnceStoreEachEventOnce(t *testing.T) {
	t.Parallel()
	log, text := logtest.New(t), logtest.Lines(logtest.Rounds(5, 8)...)
	_, _, err := tryImport(t.Context(), log, text, before(12, func() { mustImport(t, log, text, 29) }))
	testwait.Must(t, err)
	wantExport(t, log, text)
}

func TestImportOnThreeReplicasSurvivesTheLeader(t *testing.T) {
	t.Parallel()
	cluster := natstest.NewCluster(t)
	log, text := logtest.On(t, cluster.URL(), 3), logtest.Lines(logtest.Rounds(40, 10)...)
	leader, err := cluster.StreamLeader(t.Context(), schema.EventStream)
	testwait.Must(t, err)
	stopped := false
	// On a loaded machine an election can outlast the import's patience.
	testwait.Eventually(t, "the import", func() error {
		_, _, err := tryImport(t.Context(), log, text, before(150, func() {
			if !stopped {
				stopped = true
				leader.Stop()
			}
		}))
		if err != nil {
			t.Log(err)
		}
		return err
	})
	testwait.Eventually(t, "the export", func() error {
		var got strings.Builder
		sum, err := archive.Export(t.Context(), eventlog.Live{Bus: log.Bus}, eventlog.Filter{}, &got, quiet)
		if err == nil && (got.String() != text || !stopped) {
			t.Fatalf("the export differs: %+v", sum)
		}
		return err
	})
}
