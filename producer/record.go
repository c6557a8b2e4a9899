package producer

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/cenkalti/backoff/v4"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/decide"
	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/roster"
)

// maxBaselines bounds the record. A watch that has lost its baseline only says
// observed where it would have said created.
const maxBaselines = 1000

var errRecordChanged = errors.New("the cluster's record was lost or changed")

// editRecord changes the cluster's record by compare-and-set, and waits for NATS.
func (p *Producer) editRecord(ctx context.Context, edit func(*roster.Record) error) (record roster.Record, err error) {
	attempt := func() error {
		e, err := p.bus.Clusters.Get(ctx, roster.RecordKey(p.cluster))
		if err != nil {
			return err
		}
		old, err := bus.Decode[roster.Record](e)
		if err != nil {
			// It is missing or junk, and is made again.
			old = roster.Record{}
		}
		record = old
		if err := edit(&record); err != nil || reflect.DeepEqual(record, old) {
			return err
		}
		_, err = p.bus.Clusters.Swap(ctx, e.Key, record, e.Revision)
		return err
	}
	err = retry.Until(ctx, p.log, "the cluster's record", func() error {
		err := attempt()
		for errors.Is(err, bus.ErrConflict) && retry.Sleep(ctx, conflictPause) == nil {
			err = attempt()
		}
		if _, refused := errors.AsType[refusal](err); refused || errors.Is(err, errRecordChanged) || bus.IsFatal(err) {
			return backoff.Permanent(err)
		}
		return err
	})
	return record, err
}

// admit claims the log for this producer's key and cluster, or is refused. It
// drops the baselines of a log that has since been lost.
func (p *Producer) admit(ep *epoch, first bool) (record roster.Record, uid string, err error) {
	record, err = p.editRecord(ep.ctx, func(r *roster.Record) (err error) {
		p.mu.Lock()
		uid = p.uid
		*r, err = p.terms.admit(*r, uid, p.logKeys(r.KeyID != ""))
		p.mu.Unlock()
		if err != nil {
			return err
		}
		newest, err := p.newest(ep.ctx)
		holds := !r.Anchor.After(newest) && !newest.Stored.Before(r.Anchor.Stored)
		if err == nil && holds && !first {
			// After a purge, one event that slipped through would pass for the rest.
			holds, err = p.bus.Events.Holds(ep.ctx, r.Anchor)
		}
		if !holds {
			r.Baselines, r.Anchor = nil, bus.Position{}
		}
		return err
	})
	return record, uid, err
}

func (p *Producer) newest(ctx context.Context) (bus.Position, error) {
	m, err := p.bus.Events.Last(ctx, p.subjects())
	if errors.Is(err, bus.ErrNotFound) {
		err = nil
	}
	return m.Position, err
}

// tend records the baselines that are complete, which makes their watches
// synced, and checks that the record is still this producer's.
func (p *Producer) tend(ep *epoch) error {
	p.mu.Lock()
	var complete []roster.Baseline
	for _, w := range p.watches {
		if s := w.session; s != nil && s.caughtUp() && !s.synced {
			if s.synced = w.Name != "" || ep.recorded[w.key]; !s.synced {
				complete = append(complete, roster.Baseline{Watch: w.Watch, Since: s.started.UTC()})
			}
			p.changed.raise()
		}
	}
	needed := ep.reread || len(complete) > 0 || (ep.hasEvents && !ep.anchored && len(ep.recorded) > 0)
	uid := p.uid
	ep.reread = false
	p.mu.Unlock()
	if !needed {
		return nil
	}
	record, err := p.editRecord(ep.ctx, func(r *roster.Record) (err error) {
		if r.KeyID != p.terms.key.ID() || (uid != "" && r.UID != uid) {
			return errRecordChanged
		}
		if addBaselines(r, complete) || (r.Anchor.Seq == 0 && len(r.Baselines) > 0) {
			r.Anchor, err = p.newest(ep.ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	ep.setBaselines(record)
	for _, b := range complete {
		// One that found no room in the record is not tried again.
		ep.recorded[b.Key()] = true
	}
	if len(complete) > 0 {
		ep.tend.raise()
	}
	return nil
}

func addBaselines(r *roster.Record, complete []roster.Baseline) (added bool) {
	have := map[string]bool{}
	for _, b := range r.Baselines {
		have[b.Key()] = true
	}
	for _, b := range complete {
		if !have[b.Key()] {
			r.Baselines, added = append(slices.Clip(r.Baselines), b), true
		}
	}
	r.Baselines = r.Baselines[max(0, len(r.Baselines)-maxBaselines):]
	return added
}

func (ep *epoch) setBaselines(r roster.Record) {
	ep.baselines, ep.recorded, ep.anchored = index[*roster.Baseline]{}, map[string]bool{}, r.Anchor.Seq != 0
	for _, b := range r.Baselines {
		ep.baselines.add(scope{Watch: b.Watch}, &b)
		ep.recorded[b.Key()] = true
	}
}

// baselineFor returns the time of the earliest baseline that would have held
// the object had it existed, or 0.
func (ep *epoch) baselineFor(e *entry) (since decide.Time) {
	finder := e.by.watch
	for b := range ep.baselines.covering(e) {
		asWide := (b.Selector == "" || b.Selector == finder.Selector) &&
			!slices.ContainsFunc(b.ExcludeTypes, func(t string) bool { return !slices.Contains(finder.ExcludeTypes, t) })
		if at := decide.At(b.Since); asWide && (since == 0 || at < since) {
			since = at
		}
	}
	return since
}
