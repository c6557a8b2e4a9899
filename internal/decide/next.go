package decide

import (
	"maps"
	"time"

	"github.com/secretbus/secretbus/schema"
)

// next returns the first event that leads from last, which may be nil, towards
// the sighting, or nil if the log already agrees. It does not ask which of the
// two is newer. born says that an object with no history is new.
func next(o schema.Object, last *Logged, s *Sighting, born bool, at Time) *Step {
	known := last != nil && last.UID == s.UID
	switch {
	case known && s.How == Deleted && last.is(schema.StateGone):
		return nil
	case known && s.How == Deleted:
		return deleted(last, s, at)
	case last.standing() && !known:
		step := carry(schema.TypeDeleted, schema.StateGone, last, at)
		step.inferred, step.replacedBy = true, s.UID
		return step
	case last.standing():
		return evolved(o, last, s, at)
	case born || last.is(schema.StateGone) || last.is(schema.StateAbsent):
		return created(o, last, s, at)
	}
	return describe(schema.TypeObserved, last, s, at)
}

// follow starts the event after last, which may be nil.
func follow(t schema.Type, last *Logged, l Logged, at Time) *Step {
	l.Version, l.Time = 1, at
	if last != nil {
		l.Version, l.Time = last.Version+1, max(at, last.Time.Add(time.Microsecond))
	}
	return &Step{Type: t, Logged: &l}
}

// carry changes the state and keeps all else, so that the latest event is enough.
func carry(t schema.Type, state schema.State, last *Logged, at Time) *Step {
	step := follow(t, last, *last, at)
	step.State = state
	return step
}

// blank is an event about an object of which nothing may be known.
func blank(t schema.Type, state schema.State, o schema.Object, last *Logged, at Time) *Step {
	if last != nil {
		return carry(t, state, last, at)
	}
	return follow(t, nil, Logged{Snapshot: &Snapshot{APIVersion: o.APIVersion}, State: state}, at)
}

func describe(t schema.Type, last *Logged, s *Sighting, at Time) *Step {
	state := schema.StatePresent
	if s.DeletingAt != 0 {
		state = schema.StateTerminating
	}
	rv := s.RV
	if s.How == Deleted && s.since != "" {
		// The deletion's own version is one at which the object did not exist.
		rv = s.since
	}
	return follow(t, last, Logged{Snapshot: s.Snapshot, RV: rv, State: state}, at)
}

// deleted keeps the logged content, which is what consumers know, and takes
// the labels and marks that the object had at its end.
func deleted(last *Logged, final *Sighting, at Time) *Step {
	step := carry(schema.TypeDeleted, schema.StateGone, last, at)
	end := *last.Snapshot
	end.Labels, end.Marks, end.Paused, end.DeletingAt = final.Labels, final.Marks, final.Paused, final.DeletingAt
	step.Snapshot, step.RV = &end, final.RV
	return step
}

func created(o schema.Object, last *Logged, s *Sighting, at Time) *Step {
	step := describe(schema.TypeCreated, last, s, at)
	if s.DeletingAt != 0 {
		// The deletion is the next event.
		whole := *s.Snapshot
		whole.DeletingAt = 0
		step.Snapshot, step.State = &whole, schema.StatePresent
	}
	d := compare(o, last, s)
	step.stamp(last, d, changeTime(last, s, d, step.Time))
	return step
}

// evolved follows an object that the log knows under the same UID.
func evolved(o schema.Object, last *Logged, s *Sighting, at Time) *Step {
	if last.Live() && last.equal(s.Snapshot) {
		return nil
	}
	d := compare(o, last, s)
	// An object that has not changed since its last event can still look
	// different under another configuration.
	still := !before(last.RV, s.since) && !before(s.RV, last.RV)
	relabelled := !maps.Equal(last.Labels, s.Labels)
	reshapes := d.gainsStatus || last.APIVersion != s.APIVersion
	if still && relabelled && isSecret(o) {
		relabelled, reshapes = false, true
	}
	if still && last.APIVersion != s.APIVersion {
		d = diff{}
	}
	step := describe(schema.TypeObserved, last, s, at)
	switch {
	case s.DeletingAt != 0 && last.DeletingAt == 0:
		step.Type = schema.TypeDeleting
	case d.differs || relabelled || last.Paused != s.Paused || last.Marks != s.Marks || (last.DeletingAt != 0 && s.DeletingAt == 0):
		step.Type = schema.TypeUpdated
	case !last.Live() || last.KeyID != s.KeyID:
	case reshapes:
		step.reshapes = still
	default:
		return nil
	}
	step.stamp(last, d, changeTime(last, s, d, step.Time))
	return step
}

// changeTime dates a change. One that was found late is dated by the object's
// last write where that can be trusted, so that a workload made in between is
// known to have the new content. Removing a key leaves no such trace, and no
// change is dated before an event that did not know of it.
func changeTime(last *Logged, s *Sighting, d diff, eventTime Time) Time {
	if s.Written == 0 || len(d.removed) > 0 || (last != nil && (s.Written <= last.Time || last.KeysOmitted || before(s.RV, last.RV))) {
		return eventTime
	}
	return min(s.Written, eventTime)
}
