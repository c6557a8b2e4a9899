package eventlog_test

import (
	"slices"
	"testing"

	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestStateAtAnyMoment(t *testing.T) {
	t.Parallel()
	events := []schema.Event{
		logtest.Changed(db, 1, 10), logtest.Changed(tls, 8, 15), logtest.Changed(db, 2, 20),
		logtest.Changed(tls, 9, 25), logtest.Deleted(db, 3, 30),
	}
	all := sources(t, events...)
	slices.Reverse(events)
	all["reversed file"] = file(logtest.Lines(events...))
	for name, c := range map[string]struct {
		filter        eventlog.Filter
		known, cutOff string
	}{
		"now":                    {eventlog.Filter{}, "db:3 tls:9", ""},
		"at an event":            {eventlog.Filter{Until: logtest.Minute(20)}, "db:2 tls:8", ""},
		"before what is left":    {eventlog.Filter{Until: logtest.Minute(12)}, "db:1", "tls:8"},
		"before a whole history": {eventlog.Filter{Until: logtest.Minute(1)}, "", "tls:8"},
		"type of the last event": {eventlog.Filter{Types: []schema.Type{schema.TypeUpdated}}, "tls:9", ""},
		"changed since":          {eventlog.Filter{Since: logtest.Minute(26)}, "db:3", ""},
	} {
		for where, src := range all {
			s, err := eventlog.Fold(t.Context(), src, c.filter, t.Errorf)
			if err != nil || labelsOf(s.Known) != c.known || labelsOf(s.CutOff) != c.cutOff {
				t.Errorf("%s, %s: got %q, cut off %q, %v; want %q, %q", name, where, labelsOf(s.Known), labelsOf(s.CutOff), err, c.known, c.cutOff)
			}
		}
	}
}

func TestStateLooksBehindJunk(t *testing.T) {
	t.Parallel()
	log := logtest.New(t)
	log.Add(logtest.Changed(db, 1, 1), logtest.Changed(db, 2, 2), logtest.Changed(tls, 1, 3))
	log.AddRaw(db.EventSubject(), "junk")
	s, err := eventlog.Fold(t.Context(), eventlog.Live{Bus: log.Bus}, eventlog.Filter{}, t.Logf)
	if got := labelsOf(s.Known); err != nil || got != "db:2 tls:1" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestARangeGivesEachObjectsLatestEvent(t *testing.T) {
	t.Parallel()
	for where, src := range sources(t, logtest.Changed(tls, 1, 1), logtest.Deleted(db, 2, 10), logtest.Changed(db, 3, 20)) {
		got, err := eventlog.Touched(t.Context(), src, eventlog.Filter{Since: logtest.Minute(5), Until: logtest.Minute(15)}, t.Errorf)
		testwait.Must(t, err)
		if labelsOf(got) != "db:3" {
			t.Errorf("%s: got %q, want the event that came after the range", where, labelsOf(got))
		}
	}
}
