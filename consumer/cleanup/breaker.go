package cleanup

import (
	"context"
	"time"

	"github.com/secretbus/secretbus/schema"
)

// clockSlack widens a read of the log for clocks that disagree.
const clockSlack = 10 * time.Minute

// tripped reports whether the departure is one of too many.
func (j *job) tripped(ctx context.Context) (bool, error) {
	d := j.departure
	tripped, err := j.inBurst(ctx, d.first)
	if err != nil || tripped || d.since.ID == d.first.ID {
		return tripped, err
	}
	return j.inBurst(ctx, d.since)
}

func (j *job) inBurst(ctx context.Context, event record) (bool, error) {
	// In a burst one cleanup reads the log, and the others find its note.
	j.breakerMu.Lock()
	defer j.breakerMu.Unlock()

	own := lossOf(event)
	var known trips
	if err := j.notes.get(ctx, breakerNote(j.object), &known); err != nil {
		return false, err
	}
	if known.holds(own) {
		return true, nil
	}
	var others []loss
	kind := schema.Filter{Cluster: j.object.Cluster, Kind: j.object.GroupKind()}
	err := readSince(ctx, j.bus, kind, event.earliest().Add(-j.breaker.Window).Add(-clockSlack), func(e record) {
		if counts(e.Event, event.Data.State) {
			others = append(others, lossOf(e))
		}
	})
	if err != nil {
		return false, err
	}
	burst, found := j.breaker.burst(own, others, known.Reset)
	if !found {
		return false, nil
	}
	return true, j.notes.put(ctx, breakerNote(j.object), known.with(burst), 0)
}

// resetBreaker starts the count again, since an operator has seen the burst.
func (j *job) resetBreaker(ctx context.Context) error {
	j.breakerMu.Lock()
	defer j.breakerMu.Unlock()

	var known trips
	err := j.notes.get(ctx, breakerNote(j.object), &known)
	if err != nil {
		return err
	}
	if known.Reset, err = j.bus.Clusters.Now(ctx); err != nil {
		return err
	}
	return j.notes.put(ctx, breakerNote(j.object), known, 0)
}
