package check

import (
	"maps"
	"slices"
)

func (c *checker) checkNumbering(path string) {
	var last event
	for _, e := range c.events[path] {
		if e.Data.Version != last.Data.Version+1 {
			c.fail(Numbering, path, "version %d follows version %d", e.Data.Version, last.Data.Version)
		}
		if !e.Time.After(last.Time) {
			c.fail(Numbering, path, "version %d is dated no later than the one before", e.Data.Version)
		}
		last = e
	}
}

// locate returns the index of the write that an event describes, or -1. An
// object that secretbus deleted has no such write, so its last one stands in.
func (c *checker) locate(e event) int {
	for i, w := range slices.Backward(c.Writes[e.Subject]) {
		if w.UID == e.Data.UID && (e.gone() || (!w.Deleted && w.Revision == e.Data.Revision)) {
			return i
		}
	}
	return -1
}

// story is what an object's events have said so far.
type story struct {
	last event
	// at is the last event's write, and content that of the last one present.
	at      int
	content map[string]string
	// values and prints map a key's fingerprints to its values, and back.
	values, prints map[[2]string]string
}

// checkTruth holds each event to a write that happened, later than the last.
func (c *checker) checkTruth(path string) {
	s := story{at: -1, values: map[[2]string]string{}, prints: map[[2]string]string{}}
	for _, e := range c.events[path] {
		fail := func(format string, args ...any) {
			c.fail(Truth, path, "version %d (%s) "+format, append([]any{e.Data.Version, e.verb()}, args...)...)
		}
		at := c.locate(e)
		if at < 0 {
			fail("describes a state that the object never had")
			return
		}
		w := c.Writes[path][at]
		if want := s.verbFor(e, w); e.verb() != want {
			fail("should be %s", want)
		}
		switch {
		case e.gone() && c.Cluster[path].UID == w.UID:
			fail("buries an object that exists")
		case e.gone():
		case e.Data.State != "present":
			fail("has the state %q", e.Data.State)
		case at <= s.at:
			fail("repeats a write, or goes back to an earlier one")
		default:
			s.checkContent(e, w, fail)
			s.content = w.Data
		}
		s.last, s.at = e, at
	}
}

// verbFor returns the only type that an event on this write may have next.
func (s *story) verbFor(e event, w Write) string {
	standing := s.at >= 0 && !s.last.gone()
	switch {
	case standing && s.last.Data.UID != w.UID:
		return "preceded by the deletion of " + s.last.Data.UID
	case standing && e.gone():
		return "deleted"
	case standing:
		return "updated"
	case e.gone():
		return "preceded by the object's creation"
	case s.at < 0 && w.Baseline:
		return "observed"
	}
	return "created"
}

func (s *story) checkContent(e event, w Write, fail func(string, ...any)) {
	if have, want := slices.Sorted(maps.Keys(e.Data.Keys)), slices.Sorted(maps.Keys(w.Data)); !slices.Equal(have, want) {
		fail("has the keys %v, not %v", have, want)
		return
	}
	var changed []string
	if e.verb() != "observed" {
		changed = differing(s.content, w.Data)
	}
	if have := slices.Sorted(slices.Values(e.Data.Changed)); !slices.Equal(have, changed) {
		fail("says that %v changed, not %v", have, changed)
	}
	if e.verb() == "updated" && len(changed) == 0 {
		fail("reports no change")
	}
	if moved := e.Data.ChangedAt.Compare(s.last.Data.ChangedAt); moved != min(len(changed), 1) {
		fail("has the wrong changedAt")
	}
	for name, k := range e.Data.Keys {
		if !pair(s.values, name, k.Fingerprint, w.Data[name]) || !pair(s.prints, name, w.Data[name], k.Fingerprint) {
			fail("has a fingerprint of key %s that does not follow its value", name)
		}
		want := s.last.Data.Keys[name].ChangedAt
		if slices.Contains(changed, name) {
			want = e.Data.ChangedAt
		}
		if !k.ChangedAt.Equal(want) {
			fail("has the wrong changedAt on key %s", name)
		}
	}
}

// pair notes that a key's from goes with to, and reports whether it always has.
func pair(known map[[2]string]string, name, from, to string) bool {
	before, seen := known[[2]string{name, from}]
	known[[2]string{name, from}] = to
	return !seen || before == to
}

// differing lists the keys that were added, altered or removed.
func differing(before, after map[string]string) []string {
	var names []string
	for _, data := range []map[string]string{before, after} {
		for name := range data {
			if before[name] != after[name] {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkFold compares each object's last event with the API server.
func (c *checker) checkFold() {
	for path, now := range c.Cluster {
		events := c.events[path]
		if len(events) == 0 {
			c.fail(Fold, path, "exists, and has no event")
			continue
		}
		last := events[len(events)-1]
		if at := c.locate(last); last.gone() || at < 0 || !c.Writes[path][at].same(now) {
			c.fail(Fold, path, "is at revision %d, but the log ends with %s at %d", now.Revision, last.verb(), last.Data.Revision)
		}
	}
	for path, events := range c.events {
		if _, exists := c.Cluster[path]; !exists && !events[len(events)-1].gone() {
			c.fail(Fold, path, "is gone, but the log does not say so")
		}
	}
}
