package change

import (
	"time"

	"github.com/secretbus/secretbus/schema"
)

// entry is an event and the way in which it got into the log.
type entry struct {
	schema.Event
	stored   time.Time
	imported bool
}

// tracker decides which of one object's events are changes. It does no I/O.
type tracker struct {
	keys []string
	// since is when the caller began to care, by the local clock.
	since time.Time
	// late says that the log could not be read at that moment, so that only the
	// events' own times can tell history from news.
	late bool

	last    entry        // the newest event taken in
	content *schema.Data // of the newest one that informs
	owed    bool         // a change waits for a pause to end
	rewound bool         // the log was wiped or restored after last
}

// remember takes in an event as history.
func (t *tracker) remember(e entry) {
	t.last, t.rewound = e, false
	if informs(e.Data.State) {
		t.content = &e.Data
	}
}

// next takes in an event, and reports whether to signal.
func (t *tracker) next(e entry) bool {
	if t.repeats(e) {
		return false
	}
	informative := informs(e.Data.State)
	history := (t.late || e.imported) && !e.Time.After(t.since)
	switch {
	case history || !informative:
	case t.content == nil:
		t.owed = announces(e.Event, t.keys, t.since)
	default:
		t.owed = t.owed || differs(*t.content, e.Data, t.keys)
	}
	t.late = t.late && history
	t.remember(e)
	if !t.owed || !informative || e.Data.Paused {
		return false
	}
	t.owed = false
	return true
}

// repeats reports whether e is no newer than what was already taken in, as
// after a restore or an import. An object's times only rise within one log, so
// the first event written to a rebuilt one counts whatever its clock says.
func (t *tracker) repeats(e entry) bool {
	rebuilt := t.rewound && !e.imported && e.stored.After(t.last.stored)
	return !rebuilt && !e.Time.After(t.last.Time)
}
