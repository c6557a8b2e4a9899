package cleanup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/schema"
)

// recheckEvery is how often a cleanup that lacks evidence looks again.
const recheckEvery = 2 * time.Second

// job is one rule's cleanup of one departure.
type job struct {
	*Cleaner
	notes     notes
	rule      rule
	object    schema.Object
	departure departure
	progress  progress
	// aims are those that are not done.
	aims []aim
	// doubts is set by a run that ends in a hold.
	doubts []doubt
}

func (j *job) load(ctx context.Context, d consumer.Delivery) error {
	if err := j.notes.get(ctx, progressNote(j.object, j.rule.name), &j.progress); err != nil {
		return err
	}
	if j.progress.Departure != j.departure.first.ID {
		j.progress = progress{Departure: j.departure.first.ID}
	}
	keys := slices.Clone(j.progress.Done)
	for _, t := range j.rule.targets {
		if a := j.rule.aim(t, j.object); !slices.Contains(keys, a.key()) {
			j.aims, keys = append(j.aims, a), append(keys, a.key())
		}
	}
	if !d.Released || len(j.progress.Held) == 0 {
		return nil
	}
	if slices.Contains(j.progress.Held, doubtBreaker) {
		if err := j.resetBreaker(ctx); err != nil {
			return err
		}
	}
	j.progress.release(d.Event.Data)
	return j.save(ctx)
}

func (j *job) save(ctx context.Context) error {
	return j.notes.put(ctx, progressNote(j.object, j.rule.name), j.progress, noteLife)
}

// run returns a verdict for the consumer.
func (j *job) run(ctx context.Context, d consumer.Delivery) error {
	if err := j.load(ctx, d); err != nil || len(j.aims) == 0 {
		return consumer.Unavailable(err)
	}
	if err := j.firstLook(ctx); err != nil {
		return consumer.Unavailable(err)
	}
	if err := j.awaitEvidence(ctx); err != nil {
		return err
	}
	err := j.checkIdentity(ctx, j.notes)
	if wrong, ok := errors.AsType[wrongClusterError](err); ok {
		return j.later(recheckEvery, "%s", wrong)
	} else if err != nil {
		return verdictOn([]error{err})
	}
	return j.act(ctx)
}

// awaitEvidence returns nil once nothing speaks against deleting.
func (j *job) awaitEvidence(ctx context.Context) error {
	now, err := j.bus.Clusters.Now(ctx)
	if err != nil {
		return consumer.Unavailable(err)
	}
	if left := j.rule.remaining(j.departure, now); left > 0 {
		return j.later(left, "waiting until the object has been %s for %s", j.departure.since.Data.State, j.rule.after)
	}
	t, err := witness(ctx, j.bus, j.departure.latest.Data)
	if err != nil {
		return consumer.Unavailable(err)
	}
	if t.gap != "" {
		return j.later(recheckEvery, "%s", t.gap)
	}
	// The log is current now, so the breaker sees all that went with the object.
	doubts, err := j.gatherDoubts(ctx, t)
	if err != nil {
		return consumer.Unavailable(err)
	}
	if j.doubts = j.progress.unanswered(doubts); len(j.doubts) > 0 {
		if slices.Contains(j.doubts, doubtBreaker) {
			j.metrics.breakerHolds.Inc()
		}
		return consumer.Hold("rule " + j.rule.name + ": " + explain(j.doubts, j.object, j.breaker))
	}
	return nil
}

func (j *job) gatherDoubts(ctx context.Context, t testimony) ([]doubt, error) {
	doubts := j.rule.doubts(j.departure)
	if t.kindMissing {
		doubts = append(doubts, doubtKindMissing)
	}
	for _, check := range []struct {
		doubt doubt
		holds func(context.Context) (bool, error)
	}{{doubtBreaker, j.tripped}, {doubtUnseen, j.bornUnseen}} {
		if slices.Contains(j.progress.Released, check.doubt) {
			continue
		}
		if holds, err := check.holds(ctx); err != nil {
			return nil, err
		} else if holds {
			doubts = append(doubts, check.doubt)
		}
	}
	return doubts, nil
}

// bornUnseen reports whether a target was created in the outage that hid the
// departure. Nothing can tell which of the two came first.
func (j *job) bornUnseen(ctx context.Context) (bool, error) {
	if !j.departure.late() {
		return false, nil
	}
	blind, err := roster.BlindSince(ctx, j.bus, j.object, j.departure.first.stored)
	if err != nil || blind.IsZero() {
		return false, err
	}
	for _, a := range j.aims {
		if a.void != nil {
			continue
		}
		// A refusal is left to the sweep, which reports it.
		_, targets, err := j.look(ctx, a)
		if err != nil && away(err) {
			return false, err
		}
		g := j.guard(a, nil)
		if slices.ContainsFunc(targets, func(f found) bool { return f.created.After(blind) && g.spares(f) == "" }) {
			return true, nil
		}
	}
	return false, nil
}

// confirm asks the log's leader whether the event that was judged still stands.
func (j *job) confirm(ctx context.Context) error {
	latest, _, err := j.bus.Latest(ctx, j.object.EventSubject())
	if err == nil && !j.rule.stands(j.departure, latest) {
		return errOvertaken
	}
	return err
}

func (j *job) later(wait time.Duration, format string, args ...any) error {
	return consumer.Later(time.Now().Add(wait), "rule "+j.rule.name+": "+fmt.Sprintf(format, args...))
}
