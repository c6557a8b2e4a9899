package restart

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

// inquiry decides what one event means to workloads. It asks the bus only for
// what the event cannot tell, which for a change just made is nothing.
type inquiry struct {
	*action
	event      schema.Event
	source     string // the object's name in stamps
	firstStart time.Time
	// fresh says that the event has only just happened, and was not tried before.
	fresh bool
	// overlooked holds the workloads that the cache lacked when the note was
	// written, and how far they are settled.
	overlooked map[workload.Key]time.Time

	note      func() (note, error)
	producers func() ([]roster.Producer, error)
	origins   *origins
}

// verdict is a finding that stands, and the claim behind it.
type verdict struct {
	finding
	claim
}

func (a *action) inquire(ctx context.Context, e schema.Event, firstStart time.Time) *inquiry {
	return &inquiry{
		action: a, event: e, source: a.selection.stampName(e.Data.Object), firstStart: firstStart, origins: &origins{},
		note:      sync.OnceValues(func() (note, error) { return a.readNote(ctx, e.Data.Object) }),
		producers: sync.OnceValues(func() ([]roster.Producer, error) { return roster.Producers(ctx, a.bus, a.cluster) }),
	}
}

// decide returns the most pressing of the findings that a workload's claims give.
func (q *inquiry) decide(ctx context.Context, w *workload.Workload, r workload.Record) (verdict, error) {
	var most verdict
	stamp, stamped := r.Stamps[q.source]
	for _, c := range q.selection.claims(w, q.event.Data) {
		for _, f := range findings(q.event, c.use, stamp) {
			b := baseline{firstStart: q.firstStart, stamped: stamped, birth: w.Birth}
			if f.news <= most.news || b.old(f) {
				continue
			}
			var err error
			if !q.fresh || f.news == covered || !made(q.event, f.at) {
				b.settled, err = q.settled(w.Key)
			}
			if err == nil && b.needsOrigin(f) {
				b.origin, err = q.origin(ctx, f.at, w.Birth)
			}
			if err != nil {
				return verdict{}, err
			}
			if f = b.weigh(f, c.use); f.news != nothing {
				most = verdict{f, c}
			}
		}
	}
	return most, nil
}

func (q *inquiry) settled(key workload.Key) (time.Time, error) {
	n, err := q.note()
	settled := n.of(q.event).settled(key.String())
	if through, ok := q.overlooked[key]; ok && through.Before(settled) {
		settled = through
	}
	return settled, err
}

func (q *inquiry) origin(ctx context.Context, at time.Time, birth workload.Birth) (origin, error) {
	o, err := q.origins.find(ctx, q.bus, q.event, at)
	if err != nil {
		return o, err
	}
	if q.event.Data.Cluster != q.cluster {
		o.version, o.deleted.version = "", ""
	}
	ifLate := o.moment
	if ifLate.late = true; ifLate.precedes(birth) == o.moment.precedes(birth) {
		return o, nil
	}
	producers, err := q.producers()
	// A producer that ran before the workload was created would have seen an earlier write by then.
	o.late = len(producers) > 0 && !slices.ContainsFunc(producers, func(p roster.Producer) bool {
		return p.Started.Before(birth.Time)
	})
	return o, err
}

// origins remembers what the log said of an object's changes.
type origins struct {
	mu    sync.Mutex
	known map[int64]origin
}

func (s *origins) find(ctx context.Context, b *bus.Bus, latest schema.Event, at time.Time) (origin, error) {
	if made(latest, at) && (latest.Type != schema.TypeCreated || latest.Data.Version == 1) {
		return originOf(latest, schema.Event{}, at), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if o, ok := s.known[at.UnixNano()]; ok {
		return o, nil
	}
	var (
		o        = origin{moment: moment{at: at}} // all that is known, if retention took the event
		previous schema.Event
		subject  = latest.Data.EventSubject()
	)
	err := b.Events.Read(ctx, bus.Query{Subjects: []string{subject}}, func(m bus.Message) error {
		if e, err := schema.Decode(subject, m.Data); err == nil {
			if made(e, at) {
				o = originOf(e, previous, at)
			}
			previous = e
		}
		return nil
	})
	if err != nil {
		return o, err
	}
	if s.known == nil {
		s.known = map[int64]origin{}
	}
	s.known[at.UnixNano()] = o
	return o, nil
}
