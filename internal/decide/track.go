package decide

import (
	"slices"

	"github.com/secretbus/secretbus/schema"
)

// Past either limit, an object's waiting transitions merge.
const (
	// MaxQueued is how many transitions wait per object.
	MaxQueued = 1000
	// MaxQueuedWeight limits all objects' queues together; see [Track.Weight].
	MaxQueuedWeight = 50_000

	keysPerWeight = 10
)

// Track is all that one producer knows of one object. It is not safe for concurrent use.
type Track struct {
	last *Logged
	// view is the newest sighting, and queue holds those not yet compared with the log.
	view   *Sighting
	queue  []*Sighting
	answer *Answer
	// peerAt is when another producer last published on the object.
	peerAt Time
	weight int32
	// stranger says that it did so while no watch of ours saw the object.
	stranger bool
	// led says that it did so since our last list, so our watch may just be behind.
	led bool
	// doubt says that the cluster went back in time, and our watch may not have noticed.
	doubt bool
	// checked says that the API server has been asked, and nothing has happened since.
	checked bool
	// overtaken says that a sighting has come since it was last asked.
	overtaken bool
}

// Answer is what the API server said of an object when asked by name.
type Answer struct {
	// Found is nil if there is no such object.
	Found *Sighting
	// RV is the resource version of the list that answered.
	RV string
	// Ours and Peers say whether a watch of this producer, or of a live peer, picks what was found.
	Ours, Peers bool
}

// Last returns the object's last event, or nil.
func (t *Track) Last() *Logged { return t.last }

// Weight measures the memory of the waiting transitions: 1 each, and 1 more per ten keys.
func (t *Track) Weight() int { return int(t.weight) }

// Share lets a sighting use the last event's snapshot, if the two are alike in all.
func (t *Track) Share(s *Sighting) {
	if l := t.last; l != nil && l.equal(s.Snapshot) && l.CreatedAt == s.CreatedAt && slices.Equal(l.Parts, s.Parts) {
		s.Snapshot = l.Snapshot
	}
}

// See takes in a sighting, and reports whether it is news. viewed says that the
// watch behind the newest sighting still runs; crowded, that all queues
// together are at their limit.
func (t *Track) See(s *Sighting, viewed, crowded bool) (news, merged bool) {
	v := t.view
	s.since, s.born = s.RV, s.How == Added
	if v != nil {
		order, ordered := CompareRV(s.RV, v.RV)
		// Of two watches that report one write, the one that still sees the object knows more.
		if viewed && ordered && (order < 0 || order == 0 && (v.How != Left || s.How == Left)) {
			return false, false
		}
		if order < 0 && s.How == Listed {
			// The cluster was restored: what waits has been undone.
			t.queue, t.weight = nil, 0
		}
		if viewed && v.How == Left && v.UID != s.UID && len(t.queue) == 0 {
			// There is no more need to ask what became of it.
			t.queue, t.weight = append(t.queue, v), weigh(v)
		}
		if order >= 0 && v.equal(s.Snapshot) {
			s.Snapshot = v.Snapshot
			if !v.departs() {
				s.since, s.Written = v.since, v.Written
			}
		}
	}
	t.view, t.checked, t.overtaken = s, false, true
	t.stranger, t.led = false, t.led && s.How != Listed
	if v != nil && s.Snapshot == v.Snapshot && !v.departs() && !s.departs() {
		return true, false
	}
	if crowded || len(t.queue) >= MaxQueued {
		merged = t.makeRoom(s)
	}
	t.queue = append(t.queue, s)
	t.weight += weigh(s)
	return true, merged
}

// makeRoom drops what s makes needless. The first in the queue may be on its
// way to the log, and stays. So do the first deletion and the last.
func (t *Track) makeRoom(s *Sighting) (merged bool) {
	if n := len(t.queue); n > 1 && !t.queue[n-1].departs() && t.queue[n-1].UID == s.UID {
		s.born = s.born || t.queue[n-1].born
		t.drop(n - 1)
		merged = true
	}
	if n := len(t.queue); n > 1 && t.queue[n-2].departs() && t.queue[n-1].departs() && s.departs() {
		t.drop(n - 1)
		merged = true
	} else if n > 2 && !t.queue[n-2].departs() && !t.queue[n-1].departs() && t.queue[n-1].UID != s.UID {
		// One replacement after another, each found in a list.
		t.drop(n - 1)
		merged = true
	}
	return merged
}

func (t *Track) drop(i int) {
	t.weight -= weigh(t.queue[i])
	switch {
	case len(t.queue) == 1:
		t.queue = nil
	case i == 0:
		t.queue[0], t.queue = nil, t.queue[1:]
	default:
		t.queue = slices.Delete(t.queue, i, i+1)
	}
}

func weigh(s *Sighting) int32 { return 1 + int32(len(s.Parts)/keysPerWeight) }

// Load sets the last event, which may be nil, as read when the log is opened.
func (t *Track) Load(l *Logged) { t.last, t.answer, t.checked, t.led = l, nil, false, false }

// Follow sets the last event to one that another producer may have published.
func (t *Track) Follow(l *Logged, now Time) {
	if l != nil && t.last != nil && before(l.RV, t.last.RV) {
		t.doubt = true
	}
	t.Load(l)
	t.peerAt, t.stranger, t.led = now, t.view == nil, true
}

// Stored records that a planned step is now the last event.
func (t *Track) Stored(step *Step) { t.last, t.led = step.Logged, false }

// Recheck forgets the API server's answer, as the watches around the object have changed.
func (t *Track) Recheck() { t.answer, t.checked, t.led = nil, false, false }

// Answered takes the API server's answer. It holds only if the last event is
// still the one from before asking, which the caller checks.
func (t *Track) Answered(a Answer, viewed bool) {
	v := t.view
	if len(t.queue) > 0 && !t.doubt && !before(v.RV, t.lastRV()) && (!t.last.standing() || t.queue[0].UID == t.last.UID) {
		// The watch has caught up meanwhile, and knows the steps in between.
		return
	}
	if a.Found != nil {
		a.Found.since = a.Found.RV
		if v != nil && viewed && !v.departs() && v.equal(a.Found.Snapshot) && !before(a.Found.RV, v.since) {
			a.Found.since, a.Found.Written = v.since, v.Written
		}
	}
	if sees := v != nil && !v.departs(); sees == (a.Found != nil) && (!sees || v.RV == a.Found.RV) {
		t.doubt = false
	}
	t.answer = &a
}

func (t *Track) lastRV() string {
	if t.last == nil {
		return ""
	}
	return t.last.RV
}

// Spent reports whether a track at rest can be forgotten. Should the object
// return, the guard on its first event leads back to its history.
func (t *Track) Spent() bool {
	return len(t.queue) == 0 && (t.view == nil || t.view.departs()) && (t.last == nil || t.last.is(schema.StateGone))
}
