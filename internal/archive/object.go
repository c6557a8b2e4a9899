package archive

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	"github.com/secretbus/secretbus/internal/eventlog"
)

// object is what an import knows of one subject, in the log and in the file.
type object struct {
	guard guard

	log, file span
	// began and ended are the times of the log's first event and of its last.
	began, ended time.Time
	// tail identifies the log's last event if it is of an unknown type, which
	// has no version to go by.
	tail uint64

	// presentUpTo is the last line that is not to be stored; fresh counts those after it.
	presentUpTo, fresh int
	// sharedFrom is the first line whose version lies within the log's.
	sharedFrom int
	// balance is the file's shared events XOR the log's: 0 if they are the same.
	balance uint64
}

// span is a range of versions. The zero span is empty.
type span struct{ first, last uint64 }

func (s span) has(version uint64) bool { return s.first <= version && version <= s.last }

func (s *span) add(version uint64) {
	if s.first == 0 {
		s.first = version
	}
	s.last = max(s.last, version)
}

// addStored takes the subject's messages in order.
func (o *object) addStored(r eventlog.Record) {
	o.guard.last = r.Seq
	if !r.Placed {
		return
	}
	if r.Event.Time.After(o.ended) {
		o.ended = r.Event.Time
	}
	if r.Unknown() {
		o.tail = identity(r)
		return
	}
	if o.log.first == 0 {
		o.began = r.Event.Time
	}
	o.tail = 0
	o.log.add(r.Event.Data.Version)
}

// addLine takes the object's lines in order, after its messages. It reports a
// hole in the file's own numbering.
func (o *object) addLine(r eventlog.Record) (hole bool, err error) {
	if r.Unknown() {
		o.place(r, o.holdsUnknown(r))
		return false, nil
	}
	e, before := r.Event, o.file.last
	version := e.Data.Version
	switch name := e.Data.Object; {
	case version <= before:
		return false, fmt.Errorf("version %d of %s follows version %d; an object's events must be in order, each once", version, eventlog.Name(name), before)
	case o.log.last == 0:
	case version < o.log.first && !e.Time.Before(o.began):
		return false, conflict(r, fmt.Sprintf("is dated after the log's version %d", o.log.first))
	case version > o.log.last && before == 0 && o.fresh == 0 && o.tail == 0 && version-1 > o.log.last:
		return false, fmt.Errorf("version %d of %s would leave a hole, since the log ends at version %d; import the events between them first",
			version, eventlog.Name(name), o.log.last)
	case version > o.log.last && before < o.log.last && !e.Time.After(o.ended):
		return false, conflict(r, fmt.Sprintf("is dated before the log's version %d", o.log.last))
	}
	if o.log.has(version) {
		o.balance ^= identity(r)
		if o.sharedFrom == 0 {
			o.sharedFrom = r.Line
		}
	}
	o.file.add(version)
	o.place(r, version <= o.log.last)
	return before > 0 && version-1 > before, nil
}

// holdsUnknown reports whether the log has reached an event of an unknown type.
// If it says no, and a later line is found in the log, that line overrules it.
func (o *object) holdsUnknown(r eventlog.Record) bool {
	switch {
	case o.tail == identity(r):
		return true
	case o.file.last != 0 && o.file.last != o.log.last:
		return o.file.last < o.log.last
	case r.Event.Time.IsZero():
		return o.file.last == 0 && o.log.last != 0
	}
	return !r.Event.Time.After(o.ended)
}

func (o *object) place(r eventlog.Record, present bool) {
	if o.fresh++; present {
		o.presentUpTo, o.fresh = r.Line, 0
	}
}

func conflict(r eventlog.Record, how string) error {
	return fmt.Errorf("conflict with the log: version %d of %s %s, so the two have different histories of it; import into an empty server",
		r.Event.Data.Version, eventlog.Name(r.Event.Data.Object), how)
}

// identity is equal for equal events, even if a tool has reformatted one.
func identity(r eventlog.Record) uint64 {
	text := r.JSON
	if r.Err == nil || r.Event.ID != "" {
		if canonical, err := json.Marshal(r.Event); err == nil {
			text = canonical
		}
	}
	sum := sha256.Sum256(text)
	return binary.BigEndian.Uint64(sum[:])
}
