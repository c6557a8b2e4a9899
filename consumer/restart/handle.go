package restart

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

const (
	// patchesAtOnce bounds the patches under way for one event.
	patchesAtOnce = 256
	// freshFor is how old an event may be and still count as just made.
	freshFor = time.Second
	// listWait is how long a call waits for the first list before it says so.
	listWait = 5 * time.Second
)

// pass is one call of the handler.
type pass struct {
	*inquiry
	delivery consumer.Delivery
	visit    *visit
	// others holds the inquiries into the other sources of the workloads, by subject.
	others sync.Map
	// outcomes reads what has been reported on this object.
	outcomes func() ([]schema.Outcome, error)
}

// Handle rolls what the event calls for. The patches come first, and all
// bookkeeping after them but before it returns, so that none of it is lost.
func (a *action) Handle(ctx context.Context, d consumer.Delivery) error {
	if d.Replay {
		var err error
		if d.Event, err = a.standing(ctx, d.Event); err != nil {
			return consumer.Unavailable(err)
		}
	}
	if !actionable(d.Event.Data.State) {
		return nil
	}
	select {
	case <-a.cache.Ready():
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(listWait):
	}
	if a.irrelevant(d) {
		return nil
	}
	p := a.begin(ctx, d)
	// In this order, a workload is in the cache now, or is reconsidered, or the event comes again.
	behind := a.behind(d.Event.Data.Object)
	keys := a.selection.candidates(a.cache, d.Event.Data.Object)

	results := make([]result, len(keys))
	var group errgroup.Group
	group.SetLimit(patchesAtOnce)
	for i, key := range keys {
		group.Go(func() error {
			results[i] = p.consider(ctx, key)
			return nil
		})
	}
	_ = group.Wait()

	if err := p.publish(ctx, results); err != nil {
		return consumer.Unavailable(err)
	}
	if behind == nil && !d.Replay {
		if err := p.remember(ctx, results); err != nil {
			return consumer.Unavailable(err)
		}
	}
	return p.answer(results, behind, time.Now())
}

// standing keeps a replay of part of the log from acting on a deletion that has
// been undone since, or on an object that is now gone or paused.
func (a *action) standing(ctx context.Context, e schema.Event) (schema.Event, error) {
	latest, _, err := a.bus.Latest(ctx, e.Data.EventSubject())
	switch {
	case errors.Is(err, bus.ErrNotFound):
		return e, nil
	case err == nil && (latest.Data.State != e.Data.State || latest.Data.Paused != e.Data.Paused):
		return latest, nil
	}
	return e, err
}

// irrelevant spares a baseline, and the like, any further work.
func (a *action) irrelevant(d consumer.Delivery) bool {
	e := d.Event
	if e.Data.State == schema.StateGone || e.Type == schema.TypeCreated || e.Data.ChangedAt.After(d.FirstStart) {
		return false
	}
	source := a.selection.stampName(e.Data.Object)
	return !slices.ContainsFunc(a.selection.candidates(a.cache, e.Data.Object), func(key workload.Key) bool {
		w := a.cache.Get(key)
		return w != nil && (a.dryRun || !w.Record.Stamps[source].At.IsZero())
	})
}

func (a *action) begin(ctx context.Context, d consumer.Delivery) *pass {
	now := time.Now()
	p := &pass{inquiry: a.inquire(ctx, d.Event, d.FirstStart), delivery: d}
	p.visit, p.overlooked = a.recents.enter(d, now)
	p.origins = &p.visit.origins
	p.fresh = !d.Replay && !p.visit.tried && d.Event.Time.After(a.started) && now.Sub(d.Event.Time).Abs() < freshFor
	p.visit.tried = true
	p.outcomes = sync.OnceValues(func() ([]schema.Outcome, error) { return p.readOutcomes(ctx) })
	return p
}

// behind returns an error if the cache may lack workloads that follow the object.
func (a *action) behind(o schema.Object) error {
	if _, ok := a.selection.annotatable(o); ok {
		if err := a.cache.Behind(o.Namespace); err != nil {
			return err
		}
	}
	for _, b := range a.selection.bySubject[o.EventSubject()] {
		if err := a.cache.Behind(b.target.Namespace); err != nil {
			return err
		}
	}
	return nil
}

// remember notes that the event is dealt with, except for the workloads that
// wait or failed.
func (p *pass) remember(ctx context.Context, results []result) error {
	e := p.event
	next := progress{Through: reach(e), Owed: map[string]time.Time{}}
	for _, r := range results {
		if r.wait == nil && r.err == nil {
			continue
		}
		settled, err := p.settled(r.key)
		if err != nil {
			return err
		}
		next.Owed[r.key.String()] = settled
	}
	var (
		n   note
		err error
	)
	if !p.fresh || len(next.Owed) > 0 || e.Data.State == schema.StateGone {
		n, err = p.note()
	}
	if err != nil || len(next.Owed) > maxOwed {
		return err
	}
	if last := n.of(e); !last.Through.Equal(next.Through) || !maps.EqualFunc(last.Owed, next.Owed, time.Time.Equal) {
		*last = next
		if err := p.writeNote(ctx, e.Data, n); err != nil {
			return err
		}
	}
	p.recents.leave(p.visit, p.overlooked)
	return nil
}
