package restart

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

// staleTries is how often a workload is looked at again straight away, if it
// changes between the look and the patch.
const staleTries = 5

// turn lets the sources of one workload take turns, and holds what they share.
type turn struct {
	sync.Mutex
	// due says since when each source has been waiting to roll the workload.
	due map[string]time.Time
	// merged holds the sources that another's roll took along, until they have reported it.
	merged map[string]bool
	// pretended is the record that a dry run would have left.
	pretended *workload.Record
}

func (a *action) turnOf(w *workload.Workload) *turn {
	t, ok := a.turns.Load(w.UID)
	if !ok {
		t, _ = a.turns.LoadOrStore(w.UID, &turn{due: map[string]time.Time{}, merged: map[string]bool{}})
	}
	return t.(*turn)
}

// consider does for one workload whatever the event calls for.
func (p *pass) consider(ctx context.Context, key workload.Key) result {
	for range staleTries {
		w := p.cache.Get(key)
		if w == nil || w.Inert {
			return p.considerAbsent(ctx, key)
		}
		if r := p.considerPresent(ctx, w); !errors.Is(r.err, workload.ErrStale) {
			return r
		}
	}
	return result{key: key, wait: poll(key.String() + " keeps changing")}
}

// considerAbsent reports a rule's target that is not there to be rolled.
func (p *pass) considerAbsent(ctx context.Context, key workload.Key) result {
	v, err := p.decide(ctx, &workload.Workload{Key: key}, workload.Record{})
	r := result{key: key, err: err, away: err != nil}
	if !v.rolls() || p.cache.Behind(key.Namespace) != nil {
		return r
	}
	if r.wait = p.sourceWait(time.Now()); r.wait != nil {
		return r
	}
	if r.err = p.cache.Hidden(key); r.err != nil {
		return r.reporting(v, schema.ResultFailed, r.err.Error())
	}
	return r.reporting(v, schema.ResultSpared, "there is no such workload, or it has no pod template")
}

func (p *pass) considerPresent(ctx context.Context, seen *workload.Workload) result {
	t := p.turnOf(seen)
	t.Lock()
	defer t.Unlock()
	// Another source may have rolled it meanwhile.
	w := p.cache.Get(seen.Key)
	if w == nil || w.UID != seen.UID {
		return result{err: workload.ErrStale}
	}
	record := p.recordOf(w, t)
	v, err := p.decide(ctx, w, record)
	r := result{key: w.Key, workload: w, rollTime: record.Last, err: err, away: err != nil}
	if !v.rolls() {
		delete(t.due, p.source)
	}
	now := time.Now()
	if v.news == nothing {
		return r
	}
	if v.news == covered {
		return p.reportCovered(r, v, t)
	}
	if r.wait = p.sourceWait(now); r.wait != nil {
		return r
	}
	if v.news == missing {
		return r.reporting(v, schema.ResultSpared, p.whyMissing(v.finding))
	}
	if r.wait = p.workloadWait(w, record, t, now); r.wait != nil {
		return r
	}
	if r.err = p.visit.refusals[w.Key]; r.err != nil && now.Before(p.visit.retryAt) {
		return r
	}
	return p.roll(ctx, r, v, t)
}

// recordOf returns what rolls have left on a workload. A dry consumer goes by
// its own alone, or a real one beside it would leave it nothing to report.
func (p *pass) recordOf(w *workload.Workload, t *turn) workload.Record {
	switch {
	case t.pretended != nil:
		return *t.pretended
	case p.dryRun && !p.delivery.Replay:
		return workload.Record{}
	}
	return w.Record
}

func (p *pass) roll(ctx context.Context, r result, v verdict, t *turn) result {
	w, record := r.workload, p.recordOf(r.workload, t)
	if p.gate != nil && !w.OnDelete {
		if !p.gate.enter(w.Key, time.Now()) {
			r.wait = poll("maxConcurrent rollouts are unfinished")
			return r
		}
		defer p.gate.leave(w.Key)
	}
	changes := map[string]workload.Stamp{p.source: stampFor(p.event, v.finding)}
	if delete(t.due, p.source); !p.fresh || len(t.due) > 0 {
		if r.err = p.merge(ctx, w, record, changes); r.err != nil {
			r.away = true
			return r
		}
	}
	next := rolled(record, changes, w.Cooldown(p.config.Cooldown), time.Now())
	if p.dryRun {
		t.pretended = &next
	} else if r.err = p.cache.Roll(ctx, w, next); r.err != nil {
		if r.away = workload.Away(r.err); r.away {
			return r
		}
		return r.reporting(v, schema.ResultFailed, r.err.Error())
	}
	for source := range changes {
		t.merged[source] = true
	}
	delete(t.merged, p.source)
	clear(t.due)
	r.rollTime = next.Last
	return r.reportingRoll(v, p.why(v.finding))
}

// merge adds the changes of the workload's other sources, which the new pods
// will see too. It reads them from the log, so a crash in a wait loses none.
func (p *pass) merge(ctx context.Context, w *workload.Workload, record workload.Record, changes map[string]workload.Stamp) error {
	for _, subject := range p.selection.sources(w) {
		if subject == p.event.Data.EventSubject() {
			continue
		}
		other, err := p.other(ctx, subject)
		if errors.Is(err, bus.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		e := other.event
		if e.Data.Paused || (e.Data.State == schema.StateGone && time.Since(e.Time) < p.config.DeleteGrace) {
			continue
		}
		v, err := other.decide(ctx, w, record)
		if err != nil {
			return err
		}
		if v.rolls() {
			changes[other.source] = stampFor(e, v.finding)
		}
	}
	return nil
}

// other opens an inquiry into the latest event on a subject, once for all workloads.
func (p *pass) other(ctx context.Context, subject string) (*inquiry, error) {
	open, _ := p.others.LoadOrStore(subject, sync.OnceValues(func() (*inquiry, error) {
		e, _, err := p.bus.Latest(ctx, subject)
		return p.inquire(ctx, e, p.firstStart), err
	}))
	return open.(func() (*inquiry, error))()
}
