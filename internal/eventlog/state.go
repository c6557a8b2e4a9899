package eventlog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// State is how the objects stood at one moment.
type State struct {
	// Known holds each object's last event up to the moment, sorted by object.
	Known []Record
	// CutOff holds the oldest event left of each object whose events up to the
	// moment, if it had any, were removed.
	CutOff []Record
	// Pruned holds the clusters that may have had more objects at the moment.
	Pruned []Pruned
	// Begins is the time of the oldest event read.
	Begins time.Time
}

// Fold returns the state at f.Until, or at the log's end if that is zero. The
// filter's types, labels and Since apply to each object's event of that moment.
func Fold(ctx context.Context, src Source, f Filter, warn Warn) (State, error) {
	fold := folder{filter: f, objects: map[string]Record{}}
	add := readable(warn, fold.add)
	scan := src.Scan
	live, onServer := src.(Live)
	if onServer && f.Until.IsZero() {
		scan = live.scanLatest
	}
	err := scan(ctx, f.Subjects(), add)
	state := fold.state()
	if err == nil && onServer && !f.Until.IsZero() {
		state.Pruned, err = live.prunedSince(ctx, f)
	}
	return state, err
}

type folder struct {
	filter Filter
	// objects holds the last event up to the moment or, failing that, the first after it.
	objects map[string]Record
	begins  time.Time
}

func (f *folder) late(r Record) bool {
	return !f.filter.Until.IsZero() && r.Event.Time.After(f.filter.Until)
}

func (f *folder) add(r Record) error {
	if !f.filter.PicksObject(r.Event.Data.Object) {
		return nil
	}
	at := r.Event.Time
	if f.begins.IsZero() || at.Before(f.begins) {
		f.begins = at
	}
	// Times decide, not places, so that a file may be in any order.
	have, seen := f.objects[r.Subject]
	if !seen || (f.late(have) && at.Before(have.Event.Time)) || (!f.late(r) && !at.Before(have.Event.Time)) {
		f.objects[r.Subject] = r
	}
	return nil
}

func (f *folder) state() State {
	s := State{Begins: f.begins}
	for _, r := range f.objects {
		switch {
		case f.filter.Picks(r.Event):
			s.Known = append(s.Known, r)
		case f.late(r) && r.Event.Data.Version > 1:
			s.CutOff = append(s.CutOff, r)
		}
	}
	for _, records := range [][]Record{s.Known, s.CutOff} {
		slices.SortFunc(records, func(a, b Record) int { return compareObjects(a.Event.Data.Object, b.Event.Data.Object) })
	}
	return s
}

func compareObjects(a, b schema.Object) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.APIVersion, b.APIVersion))
}

// scanLatest reads each subject's last message, and all of a subject that ends in junk.
func (l Live) scanLatest(ctx context.Context, subjects []string, fn func(Record) error) error {
	var buried []string
	err := l.read(ctx, bus.Query{Subjects: subjects, LastPerSubject: true}, func(r Record) error {
		if r.Err != nil {
			buried = append(buried, r.Subject)
		}
		return fn(r)
	})
	if err != nil || len(buried) == 0 {
		return err
	}
	const mostFilters = 100
	if len(buried) > mostFilters {
		buried = subjects
	}
	return l.Scan(ctx, buried, func(r Record) error {
		if r.Err != nil {
			return nil
		}
		return fn(r)
	})
}

// Touched returns the latest event of each object that has an event which the
// filter picks, in the log's order. Actions are a function of the latest event,
// so an older one must never stand in for it.
func Touched(ctx context.Context, src Source, f Filter, warn Warn) ([]Record, error) {
	latest := map[string]Record{}
	add := readable(warn, func(r Record) error {
		have, touched := latest[r.Subject]
		if (touched || f.Picks(r.Event)) && !r.Event.Time.Before(have.Event.Time) {
			latest[r.Subject] = r
		}
		return nil
	})
	scan := src.Scan
	if live, ok := src.(Live); ok {
		scan = live.ScanWhole
	}
	if err := scan(ctx, f.Subjects(), add); err != nil {
		return nil, err
	}
	records := make([]Record, 0, len(latest))
	for _, r := range latest {
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b Record) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Line, b.Line)) })
	return records, nil
}
