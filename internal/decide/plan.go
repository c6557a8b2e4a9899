package decide

import (
	"time"

	"github.com/secretbus/secretbus/schema"
)

const (
	// listGrace lets a peer publish the steps that led to what we found in a list.
	listGrace = 500 * time.Millisecond
	// watchGrace lets our watch bring what a peer has published, before we ask.
	watchGrace = time.Second
	// longestLag is how long a watch may be behind a peer before it counts as silent.
	longestLag = 30 * time.Second
	lagPause   = 3 * time.Second
	// peerGrace lets a peer that has just published show up in the roster.
	peerGrace = 10 * time.Second
	// unsteadyPause is how soon to look again while the roster may be incomplete.
	unsteadyPause = 500 * time.Millisecond
)

// Cover says how the producer's own watches stand towards an object, selectors aside.
type Cover uint8

// The covers, weakest first. The strongest of several watches counts.
const (
	// Uncovered has no watch.
	Uncovered Cover = iota
	// Denied has a watch that the API server turns away.
	Denied
	// Synced has a watch that has listed its objects, and runs.
	Synced
	// Pending has a watch that may yet list the object.
	Pending
)

// Scene is what goes on around an object.
type Scene struct {
	Now   Time
	Cover Cover
	// Viewed says that the watch behind the newest sighting still runs.
	Viewed bool
	// Whole says that a synced watch with no selector covers the object; Named, one by its name.
	Whole, Named bool
	// Unauthorized says that a watch by its name has been answered 401 for long enough.
	Unauthorized bool
	// Baseline is when a baseline that would have held the object was taken, or 0.
	Baseline Time
	// PeerWatches says that a live peer has a watch for the object; PeerSees, that it works.
	PeerWatches, PeerSees bool
	// Steady says that the roster of peers can be trusted to be complete.
	Steady bool
}

// Plan is the next thing to do about an object. With no field set, nothing is.
type Plan struct {
	// Publish is to be stored, guarded by the last event's sequence.
	Publish *Step
	// Ask calls for the API server's answer.
	Ask bool
	// Wait is how long until it is worth planning again.
	Wait time.Duration
	// Deferred says that the object is left to a peer, and needs planning again when the peers change.
	Deferred bool
}

// Plan returns the next thing to do. Call it again once that is done.
func (t *Track) Plan(o schema.Object, sc Scene) Plan {
	if t.answer != nil {
		if plan := t.planAnswer(o, sc); plan.Publish != nil || (plan != Plan{} && len(t.queue) == 0) {
			return plan
		}
	}
	if plan := t.planQueue(o, sc); plan != (Plan{}) {
		return plan
	}
	if t.view != nil && t.view.How != Left && sc.Viewed {
		return t.planView(o, sc)
	}
	return t.planUnseen(o, sc)
}

// planQueue publishes the waiting transitions that are newer than the log.
func (t *Track) planQueue(o schema.Object, sc Scene) Plan {
	for ; len(t.queue) > 0; t.drop(0) {
		s := t.queue[0]
		if s.How == Left {
			if len(t.queue) == 1 || t.queue[1].UID == s.UID {
				continue
			}
			// Another object has its name, so it is gone.
			s.How = Deleted
		}
		step := next(o, t.last, s, s.born || sc.after(s), s.Seen)
		if step == nil || step.reshapes || !t.trusts(s, step) {
			continue
		}
		if wait := until(s.Seen.Add(listGrace), sc); s.How == Listed && sc.PeerSees && wait > 0 {
			return Plan{Wait: wait}
		}
		return Plan{Publish: step}
	}
	return Plan{}
}

// trusts reports whether a sighting is evidence enough for its step.
func (t *Track) trusts(s *Sighting, step *Step) bool {
	switch {
	case t.doubt || step.inferred || (t.last.is(schema.StateGone) && t.last.UID == s.UID):
		return false
	case t.lastRV() == "":
		return true
	}
	order, ordered := CompareRV(s.RV, t.last.RV)
	return order > 0 || ordered && order == 0 && step.Type != schema.TypeUpdated
}

// planView compares the log with what a running watch saw last.
func (t *Track) planView(o schema.Object, sc Scene) Plan {
	step := next(o, t.last, t.view, sc.after(t.view), sc.Now)
	switch {
	case step == nil:
		if t.last.equal(t.view.Snapshot) {
			t.last.Snapshot = t.view.Snapshot
		}
		return Plan{}
	case step.reshapes && sc.PeerSees:
		return Plan{Deferred: true}
	case step.reshapes && !sc.Steady:
		return Plan{Wait: unsteadyPause}
	case t.trusts(t.view, step):
		return Plan{Publish: step}
	}
	return t.ask(sc)
}

func (t *Track) ask(sc Scene) Plan {
	if t.checked {
		return Plan{}
	}
	if wait := until(t.peerAt.Add(watchGrace), sc); wait > 0 && (t.view == nil || t.view.How != Left) {
		return Plan{Wait: wait}
	}
	t.overtaken = false
	return Plan{Ask: true}
}

// planUnseen deals with an object that no running watch sees.
func (t *Track) planUnseen(o schema.Object, sc Scene) Plan {
	switch sc.Cover {
	case Synced:
		if t.missed(sc) {
			return t.ask(sc)
		}
		t.view = nil
	case Denied:
		if sc.Unauthorized && !t.last.is(schema.StateUnauthorized) {
			return t.loseSight(blank(schema.TypeUnauthorized, schema.StateUnauthorized, o, t.last, sc.Now), sc.PeerSees, sc)
		}
	case Uncovered:
		t.view = nil
		if t.watched() {
			return t.loseSight(carry(schema.TypeUnwatched, schema.StateUnwatched, t.last, sc.Now), sc.PeerWatches, sc)
		}
	case Pending:
	}
	return Plan{}
}

// missed reports whether it means anything that the synced watches lack the object.
func (t *Track) missed(sc Scene) bool {
	switch {
	case t.last.is(schema.StateGone) || t.last.is(schema.StateAbsent):
		return false
	case t.last == nil || t.last.UID == "":
		return sc.Named
	case t.last.is(schema.StateUnwatched):
		// What left a selector is not missed by it.
		return sc.Whole
	}
	return true
}

// watched reports whether the log takes the object to be watched.
func (t *Track) watched() bool {
	return t.last.Live() || t.last.is(schema.StateAbsent) || t.last.is(schema.StateUnauthorized)
}

// loseSight publishes that nobody sees the object, once that is sure. Never
// doing so in answer to a peer keeps replicas that disagree from taking turns.
func (t *Track) loseSight(step *Step, peerSees bool, sc Scene) Plan {
	if peerSees {
		return Plan{Deferred: true}
	}
	if wait := until(t.peerAt.Add(peerGrace), sc); wait > 0 && (t.stranger || step.is(schema.StateUnauthorized)) {
		return Plan{Wait: wait}
	}
	if !sc.Steady {
		return Plan{Wait: unsteadyPause}
	}
	return Plan{Publish: step}
}

// planAnswer brings the log to the API server's answer, which needs no other evidence.
func (t *Track) planAnswer(o schema.Object, sc Scene) Plan {
	a := t.answer
	plan := t.towards(a, o, sc)
	if t.lags(a, sc) {
		plan = Plan{Wait: lagPause}
	}
	if plan.Publish != nil {
		return plan
	}
	t.answer, t.checked = nil, plan.Wait == 0 && !t.overtaken
	if t.checked {
		t.view = nil
		if a.Ours {
			t.view = a.Found
		}
	}
	return plan
}

// lags reports whether the answer shows only that our watch is behind a peer's.
// To publish it would skip the steps that either has still to bring.
func (t *Track) lags(a *Answer, sc Scene) bool {
	if !t.led || t.doubt || until(t.peerAt.Add(longestLag), sc) <= 0 {
		return false
	}
	if a.Found == nil {
		return !before(a.RV, t.lastRV()) && (t.view == nil || t.view.How != Left || before(t.view.RV, t.lastRV()))
	}
	return a.Ours && !before(a.Found.RV, t.lastRV()) && (t.view == nil || before(t.view.RV, a.Found.RV))
}

func (t *Track) towards(a *Answer, o schema.Object, sc Scene) Plan {
	var step *Step
	vanished := t.last.standing() && (a.Found == nil || a.Found.UID != t.last.UID)
	switch v := t.view; {
	case vanished && v != nil && v.departs() && v.UID == t.last.UID:
		step = deleted(t.last, v, sc.Now)
	case a.Ours:
		if step = next(o, t.last, a.Found, sc.after(a.Found), sc.Now); step != nil && step.reshapes {
			step = nil
		}
	case vanished:
		step = carry(schema.TypeDeleted, schema.StateGone, t.last, sc.Now)
		if step.inferred = true; a.Found == nil {
			step.RV = a.RV
		} else {
			step.replacedBy = a.Found.UID
		}
	case a.Found == nil && sc.Named && (t.last == nil || t.last.UID == "" && !t.last.is(schema.StateAbsent)):
		step = blank(schema.TypeAbsent, schema.StateAbsent, o, t.last, sc.Now)
		step.RV = a.RV
	case a.Found != nil && t.watched():
		step = carry(schema.TypeUnwatched, schema.StateUnwatched, t.last, sc.Now)
		step.RV = a.Found.RV
		return t.loseSight(step, a.Peers, sc)
	}
	return Plan{Publish: step}
}

// after reports whether the object came into being after the baseline.
func (sc Scene) after(s *Sighting) bool { return sc.Baseline != 0 && s.CreatedAt >= sc.Baseline }

func until(t Time, sc Scene) time.Duration { return time.Duration(t - sc.Now) }
