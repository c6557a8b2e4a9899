package archive_test

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestGoldenExportRoundTripsByteForByte(t *testing.T) {
	t.Parallel()
	log, text := logtest.New(t), golden(t)
	mustImport(t, log, text, goldenEvents)
	wantExport(t, log, text)
	mustImport(t, log, text, 0)
	wantExport(t, log, text)

	for name, src := range map[string]eventlog.Source{"file": file(text), "server": eventlog.Live{Bus: log.Bus}} {
		got, err := eventlog.Verify(t.Context(), src, eventlog.Filter{}, func(eventlog.Fault) error { return nil })
		if want := (eventlog.Verdict{Events: 13, Objects: 6, Trimmed: 1, Unknown: 1}); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, want)
		}
	}
}

func TestEveryPrefixOfAFileIsCompletedByTheWhole(t *testing.T) {
	t.Parallel()
	log, text := logtest.New(t), golden(t)
	var prefix string
	for line := range strings.Lines(text) {
		prefix += line
		mustImport(t, log, prefix, 1)
		mustImport(t, log, line, 0)
	}
	wantExport(t, log, text)
}

func TestImportReadsAPipe(t *testing.T) {
	t.Parallel()
	log, text := logtest.New(t), golden(t)
	fromPipe := func(text string) error {
		f := archive.NewFile("standard input", io.MultiReader(strings.NewReader(zip(text))))
		defer f.Close()
		_, err := archive.Import(t.Context(), log.Bus, f, archive.ImportOptions{Progress: quiet, Warn: t.Logf})
		return err
	}
	wantError(t, fromPipe(text+"{"), "standard input: line 15")
	wantExport(t, log, "")
	testwait.Must(t, fromPipe(text))
	wantExport(t, log, text)
}

func TestImportingAgainAfterRetentionAddsNothing(t *testing.T) {
	t.Parallel()
	log, events := logtest.New(t), logtest.Rounds(2, 5)
	log.Configure(func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 2 })
	mustImport(t, log, logtest.Lines(events...), 10)
	mustImport(t, log, logtest.Lines(events...), 0)
	mustImport(t, log, logtest.Lines(events[:2]...), 0)
	wantExport(t, log, logtest.Lines(events[6:]...))
}

func TestBadFilesAreRefusedBeforeAnythingIsStored(t *testing.T) {
	t.Parallel()
	log := logtest.New(t)
	stored := []schema.Event{logtest.Changed(db, 3, 30), logtest.Changed(db, 4, 40)}
	log.Add(stored...)
	edited := stored[1]
	edited.Data.Fingerprint = "00"
	huge := logtest.Changed(db, 5, 50)
	huge.Data.UID = strings.Repeat("u", 1<<20)
	for name, c := range map[string]struct{ text, want string }{
		"damaged":            {logtest.Lines(stored[0])[:90] + "\n", "line 2: not a valid event"},
		"no event":           {`{"kind":"Secret"}`, "line 2: not a valid event"},
		"too large":          {logtest.Lines(huge), "line 2: the event has"},
		"twice in the file":  {logtest.Lines(logtest.Changed(tls, 1, 1)), "line 2: version 1 of secret/apps/tls in cluster prod follows version 1"},
		"another event":      {logtest.Lines(stored[0], logtest.Changed(db, 4, 41)), "line 3: conflict with the log: version 4"},
		"edited event":       {logtest.Lines(stored[0], edited), "line 3: conflict with the log: version 4"},
		"a later numbering":  {logtest.Lines(logtest.Changed(db, 1, 50)), "line 2: conflict with the log: version 1"},
		"an older numbering": {logtest.Lines(logtest.Changed(db, 5, 5)), "line 2: conflict with the log: version 5"},
		"leaves a hole":      {logtest.Lines(logtest.Changed(db, 6, 60)), "line 2: version 6 of secret/apps/db in cluster prod would leave a hole"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := tryImport(t.Context(), log, logtest.Lines(logtest.Changed(tls, 1, 1))+c.text, quiet)
			wantError(t, err, "backup: "+c.want, "nothing was stored")
			wantExport(t, log, logtest.Lines(stored...))
		})
	}
}

func TestAReformattedEventIsNoConflict(t *testing.T) {
	t.Parallel()
	log, e := logtest.New(t), logtest.Changed(db, 1, 1)
	log.Add(e)
	mustImport(t, log, strings.ReplaceAll(logtest.Lines(e), `":`, `": `), 0)
}

func TestAFileWithAHoleLoadsWithAWarning(t *testing.T) {
	t.Parallel()
	events := logtest.Rounds(1, 3)
	text := logtest.Lines(events[0], events[2])
	empty, whole := logtest.New(t), logtest.New(t)
	whole.Add(events...)
	for log, want := range map[logtest.Log]int{empty: 2, whole: 0} {
		sum, warnings, err := tryImport(t.Context(), log, text, quiet)
		if err != nil || sum.Added != want || len(warnings) != 1 || !strings.Contains(warnings[0], "line 2 follows a hole") {
			t.Errorf("got %+v, %q, %v; want %d added and a warning", sum, warnings, err, want)
		}
	}
}

func TestImportGoesOnAfterJunk(t *testing.T) {
	t.Parallel()
	log, events := logtest.New(t), logtest.Rounds(1, 2)
	log.Add(events[0])
	log.AddRaw(events[0].Data.EventSubject(), "junk")
	mustImport(t, log, logtest.Lines(events...), 1)
	wantExport(t, log, logtest.Lines(events...))
}

func TestExportCarriesWhatItCanAndCountsTheRest(t *testing.T) {
	t.Parallel()
	log, line := logtest.New(t), logtest.Lines(logtest.Changed(db, 1, 1))
	var indented bytes.Buffer
	testwait.Must(t, json.Indent(&indented, []byte(line), "\r", "  "))
	const (
		placed   = `{"type":"io.secretbus.object.seen.v1","time":7,"data":{"cluster":"prod","apiVersion":"v1","kind":"Secret","namespace":"apps","name":"db"}}`
		unplaced = `{"type":"io.secretbus.cluster.seen.v1","data":[]}`
	)
	for _, payload := range []string{indented.String(), "junk\n", placed, unplaced} {
		log.AddRaw(db.EventSubject(), payload)
	}
	log.AddRaw(tls.EventSubject(), line)

	text, sum := export(t, log)
	if want := (archive.Exported{Events: 2, Junk: 2, Unplaced: 1}); text != line+placed+"\n" || sum != want {
		t.Fatalf("got %+v and\n%s", sum, text)
	}
	mustImport(t, log, text, 0)

	copied := logtest.New(t)
	got, warnings, err := tryImport(t.Context(), copied, text+unplaced, quiet)
	if err != nil || got != (archive.Imported{Added: 2, Skipped: 1}) || len(warnings) != 1 || !strings.Contains(warnings[0], "line 3 is left out") {
		t.Fatalf("got %+v, %q, %v", got, warnings, err)
	}
	wantExport(t, copied, text)
}
