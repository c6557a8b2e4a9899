package eventlog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// Problem is the sort of a [Fault].
type Problem string

// The problems that Verify finds.
const (
	// Invalid is no event, breaks the schema, or lies on another object's subject.
	Invalid Problem = "invalid"
	// Hole is a gap in the middle of an object's numbering.
	Hole Problem = "hole"
	// Duplicate has the ID of the event before it.
	Duplicate Problem = "duplicate"
	// Fork has a version that was already used or passed.
	Fork Problem = "fork"
	// Clock has a time that is not after that of the event before it.
	Clock Problem = "time"
	// Unfinished is a log that is only partly imported.
	Unfinished Problem = "import"
)

// Fault is one way in which the log breaks its contract.
type Fault struct {
	Problem  Problem `json:"problem"`
	Sequence uint64  `json:"sequence,omitempty"`
	Line     int     `json:"line,omitempty"`
	Subject  string  `json:"subject,omitempty"`
	Detail   string  `json:"detail"`
}

// Verdict sums up a check of the log.
type Verdict struct {
	Events  int `json:"events"`
	Objects int `json:"objects"`
	// Trimmed counts the objects whose oldest events were removed, which is no fault.
	Trimmed int `json:"trimmed"`
	// Unknown counts the events that only a later release can check.
	Unknown int `json:"unknown"`
	Faults  int `json:"faults"`
}

// mark is what Verify remembers of an object's last event.
type mark struct {
	id      string
	version uint64
	// reach is the highest version that events of unknown types have used since.
	reach   uint64
	time    time.Time
	seq     uint64
	trimmed bool
}

type verifier struct {
	Verdict
	src    Source
	filter Filter
	last   map[string]mark
	report func(Fault) error
}

// Verify checks the objects that the filter picks, and reports each fault.
func Verify(ctx context.Context, src Source, f Filter, report func(Fault) error) (Verdict, error) {
	v := verifier{src: src, filter: f, last: map[string]mark{}, report: report}
	if live, ok := src.(Live); ok {
		err := live.Whole(ctx)
		if errors.Is(err, bus.ErrImporting) {
			err = v.fault(Record{}, Unfinished, err.Error())
		}
		if err != nil {
			return v.Verdict, err
		}
	}
	err := src.Scan(ctx, f.Subjects(), func(r Record) error { return v.check(ctx, r) })
	for _, m := range v.last {
		v.Objects++
		if m.trimmed {
			v.Trimmed++
		}
	}
	return v.Verdict, err
}

func (v *verifier) fault(r Record, p Problem, detail string) error {
	v.Faults++
	return v.report(Fault{Problem: p, Sequence: r.Seq, Line: r.Line, Subject: r.Subject, Detail: detail})
}

func (v *verifier) check(ctx context.Context, r Record) error {
	e := r.Event
	last, seen := v.last[r.Subject]
	switch {
	case r.Placed && !v.filter.PicksObject(e.Data.Object):
		return nil
	case r.Unknown():
		v.Unknown++
		if seen && r.Placed && e.Data.Version == last.reach+1 {
			last.reach++
			v.last[r.Subject] = last
		}
		return nil
	case r.Err != nil:
		return v.fault(r, Invalid, r.Err.Error())
	}
	v.Events++
	next := mark{id: e.ID, version: e.Data.Version, reach: e.Data.Version, time: e.Time, seq: r.Seq, trimmed: last.trimmed}
	var (
		problem Problem
		detail  string
	)
	if seen {
		problem, detail = last.step(e)
	} else {
		next.trimmed = e.Data.Version > 1
	}
	if problem == Hole && v.overtaken(ctx, r.Subject, last) {
		problem, next.trimmed = "", true
	}
	// A stray old event is one fault, not a fork and then a hole.
	if e.Data.Version >= last.version {
		v.last[r.Subject] = next
	}
	if problem == "" {
		problem, detail = checkEnvelope(e)
	}
	if problem == "" {
		return nil
	}
	return v.fault(r, problem, detail)
}

// step judges e as the successor of m.
func (m mark) step(e schema.Event) (Problem, string) {
	switch version := e.Data.Version; {
	case e.ID == m.id:
		return Duplicate, fmt.Sprintf("event %s is there twice", e.ID)
	case version <= m.version:
		return Fork, fmt.Sprintf("version %d follows version %d", version, m.version)
	case version-1 == m.reach+1:
		return Hole, fmt.Sprintf("version %d is missing", version-1)
	case version-1 > m.reach:
		return Hole, fmt.Sprintf("versions %d to %d are missing", m.reach+1, version-1)
	case !e.Time.After(m.time):
		return Clock, fmt.Sprintf("version %d is dated no later than version %d", version, m.version)
	}
	return "", ""
}

// checkEnvelope adds the rules that readers let pass.
func checkEnvelope(e schema.Event) (Problem, string) {
	switch {
	case e.Subject != e.Data.Path():
		return Invalid, fmt.Sprintf("subject is %q, but the object is %q", e.Subject, e.Data.Path())
	case e.DataContentType != "application/json":
		return Invalid, `datacontenttype is not "application/json"`
	}
	return "", ""
}

// overtaken reports whether retention has removed the last event read, and so
// may have removed the next ones before they could be read.
func (v *verifier) overtaken(ctx context.Context, subject string, last mark) bool {
	live, ok := v.src.(Live)
	if !ok {
		return false
	}
	oldest, err := live.Bus.Events.Next(ctx, subject, bus.Position{})
	return errors.Is(err, bus.ErrNotFound) || (err == nil && oldest.Seq > last.seq)
}
