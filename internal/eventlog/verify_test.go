package eventlog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func verify(t *testing.T, src eventlog.Source) (string, eventlog.Verdict) {
	t.Helper()
	var faults []string
	verdict, err := eventlog.Verify(t.Context(), src, eventlog.Filter{}, func(f eventlog.Fault) error {
		faults = append(faults, fmt.Sprintf("%d %s: %s", f.Line+int(f.Sequence), f.Problem, f.Detail))
		return nil
	})
	testwait.Must(t, err)
	if verdict.Faults != len(faults) {
		t.Errorf("counted %d faults, and reported %q", verdict.Faults, faults)
	}
	return strings.Join(faults, "; "), verdict
}

func TestVerifyTellsTrimmingFromFaults(t *testing.T) {
	t.Parallel()
	v := func(version uint64) string { return logtest.Lines(logtest.Changed(db, version, int(version))) }
	const later = `{"type":"io.secretbus.object.seen.v1","data":{"cluster":"prod","apiVersion":"v1","kind":"Secret","namespace":"apps","name":"db","version":2}}` + "\n"
	for name, c := range map[string]struct {
		text, faults string
		trimmed      int
	}{
		"whole":            {v(1) + v(2), "", 0},
		"trimmed":          {v(7) + v(8), "", 1},
		"hole":             {v(1) + v(3), "2 hole: version 2 is missing", 0},
		"trimmed and hole": {v(4) + v(8) + v(9), "2 hole: versions 5 to 7 are missing", 1},
		"duplicate":        {v(1) + v(1) + v(2), "2 duplicate: event prod-db-1-1 is there twice", 0},
		"fork":             {v(1) + logtest.Lines(logtest.Changed(db, 1, 9)), "2 fork: version 1 follows version 1", 0},
		"stray old event":  {v(1) + v(2) + v(1) + v(3), "3 fork: version 1 follows version 2", 0},
		"time stands":      {v(1) + logtest.Lines(logtest.Changed(db, 2, 1)), "2 time: version 2 is dated no later than version 1", 0},
		"a later type":     {v(1) + later + v(3), "", 0},
		"wrong subject":    {strings.Replace(v(1), "secret/apps/db", "x", 1), `1 invalid: subject is "x", but the object is "secret/apps/db"`, 0},
		"after damage":     {"{}\n" + v(1) + v(3), `1 invalid: not a valid event: specversion is not "1.0"; 3 hole: version 2 is missing`, 0},
	} {
		if faults, verdict := verify(t, file(c.text)); faults != c.faults || verdict.Trimmed != c.trimmed {
			t.Errorf("%s: got %q and %d trimmed, want %q and %d", name, faults, verdict.Trimmed, c.faults, c.trimmed)
		}
	}
}

func TestVerifyOnAServer(t *testing.T) {
	t.Parallel()
	log := logtest.New(t)
	log.Add(logtest.Changed(db, 1, 1), logtest.Changed(db, 3, 3))
	log.AddRaw(tls.EventSubject(), logtest.Lines(logtest.Changed(db, 4, 4)))
	log.AddRaw("secretbus.v1.events.short", "junk")
	testwait.Must(t, log.Clusters.Put(t.Context(), bus.ImportKey, "unfinished", 0))
	faults, _ := verify(t, eventlog.Live{Bus: log.Bus})
	for _, want := range []string{"0 import:", "2 hole:", "3 invalid: the event does not match its subject", "4 invalid: not a valid event"} {
		if !strings.Contains(faults, want) {
			t.Errorf("got %q, want %q in it", faults, want)
		}
	}
}

func TestRetentionThatOvertakesVerifyIsNoHole(t *testing.T) {
	t.Parallel()
	log := logtest.New(t)
	log.Add(logtest.Changed(db, 1, 1))
	log.AddRaw(tls.EventSubject(), "junk")
	log.Add(logtest.Changed(db, 3, 3))
	// The junk is reported between the two events, as if version 2 had gone unread with version 1.
	verdict, err := eventlog.Verify(t.Context(), eventlog.Live{Bus: log.Bus}, eventlog.Filter{}, func(eventlog.Fault) error {
		_, err := log.Events.Purge(t.Context(), schema.Filter{Name: "db"}.EventSubject(), 2)
		return err
	})
	if want := (eventlog.Verdict{Events: 2, Objects: 1, Trimmed: 1, Faults: 1}); err != nil || verdict != want {
		t.Fatalf("got %+v, %v; want %+v", verdict, err, want)
	}
}
