package prune

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/schema"
)

// Plan is what a request would remove.
type Plan struct {
	// Cuts are sorted by subject.
	Cuts []Cut
	// Kept counts the picked messages that must stay, by the reason.
	Kept map[string]int

	request Request
	end     bus.Position
	// lastGone is, per cluster, when the last object that goes whole was deleted.
	lastGone map[string]time.Time
}

// Events counts the messages that the plan removes.
func (p *Plan) Events() (n int) {
	for _, cut := range p.Cuts {
		n += cut.Events
	}
	return n
}

// Cut is the start of one object's history, or all of it.
type Cut struct {
	schema.Object
	Events int  `json:"events"`
	Whole  bool `json:"whole"`
	below  uint64
}

// prefix is the first messages of a subject: how many, and the sequence they lie below.
type prefix struct {
	count int
	below uint64
}

// subject is what the planner remembers of one object.
type subject struct {
	object schema.Object
	all    prefix
	// goneAt is set while the last event says that the object is gone.
	goneAt time.Time

	// old is the history that the request picks; young says that it has ended.
	old   prefix
	young bool
	// needed is the first message that a consumer needs, and why.
	needed stop
	// The first deletion, and the first that a breaker still counts.
	deletion, recentDeletion stop
}

// stop is where a cut must end. It is set if it has a reason.
type stop struct {
	prefix
	reason string
}

func (s *stop) set(before prefix, reason string) {
	if s.reason == "" {
		*s = stop{before, reason}
	}
}

type kindKey struct{ cluster, kind string }

// planner takes the log in order. It does no I/O.
type planner struct {
	request   Request
	consumers []reader
	subjects  map[string]*subject
	// undecided holds the kinds with a deletion that a cleanup has yet to finish.
	undecided map[kindKey]string
	end       bus.Position
}

func newPlanner(req Request, consumers []ledger.Summary) *planner {
	p := &planner{request: req, subjects: map[string]*subject{}, undecided: map[kindKey]string{}}
	for _, c := range consumers {
		// A retired cluster's own consumers will never come back.
		if !req.Retire || c.Cluster != req.Objects.Cluster {
			p.consumers = append(p.consumers, newReader(c))
		}
	}
	return p
}

func (p *planner) add(r eventlog.Record) {
	p.end = r.Position
	s := p.subjects[r.Subject]
	if s == nil {
		s = &subject{}
		p.subjects[r.Subject] = s
	}
	before := prefix{s.all.count, r.Seq}
	s.all = prefix{s.all.count + 1, r.Seq + 1}
	// Junk goes with the events around it.
	if r.Err != nil && !r.Unknown() {
		return
	}
	e := r.Event
	s.goneAt = time.Time{}
	if r.Err == nil {
		s.object = e.Data.Object
		if !s.young {
			s.old = before
		}
		if e.Data.State == schema.StateGone {
			s.goneAt = e.Time
		}
	}
	s.young = s.young || e.Time.IsZero() || !e.Time.Before(p.request.HistoryBefore)
	p.noteNeeds(s, r, before)
}

func (p *planner) noteNeeds(s *subject, r eventlog.Record, before prefix) {
	d := r.Event.Data
	deletion := r.Err == nil && d.State != schema.StatePresent && d.State != schema.StateUnwatched
	if deletion {
		s.deletion.set(before, "a deletion")
	}
	for _, c := range p.consumers {
		needs := c.needs(r)
		if needs {
			s.needed.set(before, c.unfinished)
		}
		if deletion && c.cleansUp && needs {
			p.undecided[kindKey{d.Cluster, d.GroupKind()}] = c.counting
		}
		if deletion && c.cleansUp && r.Event.Time.After(p.request.BreakerSince) {
			s.recentDeletion.set(before, "a cleanup's breaker still counts deletions this recent")
		}
	}
}

func (p *planner) plan() *Plan {
	plan := &Plan{Kept: map[string]int{}, request: p.request, end: p.end, lastGone: map[string]time.Time{}}
	for _, name := range slices.Sorted(maps.Keys(p.subjects)) {
		s := p.subjects[name]
		// A subject that never held an event may not even be safe to use as a filter.
		if s.object.Name == "" || !p.request.Objects.PicksObject(s.object) {
			continue
		}
		cut, kept, reason := p.cut(s)
		if kept > 0 {
			plan.Kept[reason] += kept
		}
		if cut.count == 0 {
			continue
		}
		whole := cut == s.all
		plan.Cuts = append(plan.Cuts, Cut{Object: s.object, Events: cut.count, Whole: whole, below: cut.below})
		if whole && s.goneAt.After(plan.lastGone[s.object.Cluster]) {
			plan.lastGone[s.object.Cluster] = s.goneAt
		}
	}
	return plan
}

// cut returns what to remove of a subject, and how many picked messages stay and why.
func (p *planner) cut(s *subject) (cut prefix, kept int, reason string) {
	picked := s.old
	if p.request.Retire || (!s.goneAt.IsZero() && s.goneAt.Before(p.request.GoneBefore)) {
		picked = s.all
	}
	stops := []stop{s.needed}
	if counting := p.undecided[kindKey{s.object.Cluster, s.object.GroupKind()}]; counting != "" && s.deletion.reason != "" {
		stops = append(stops, stop{s.deletion.prefix, counting})
	}
	if !p.request.Retire {
		stops = append(stops, s.recentDeletion)
	}
	stops = slices.DeleteFunc(stops, func(at stop) bool { return at.reason == "" || at.count >= picked.count })
	if len(stops) == 0 {
		return picked, 0, ""
	}
	first := slices.MinFunc(stops, func(a, b stop) int { return cmp.Compare(a.count, b.count) })
	// An object that cannot go whole loses only the history that was asked for.
	if cut = s.old; first.count < cut.count {
		cut = first.prefix
	}
	return cut, picked.count - cut.count, first.reason
}
