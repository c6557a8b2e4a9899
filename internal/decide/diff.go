package decide

import (
	"cmp"
	"maps"
	"slices"

	"github.com/secretbus/secretbus/internal/fingerprint"
	"github.com/secretbus/secretbus/schema"
)

// diff is how a sighting's content differs from the log's.
type diff struct {
	// differs may be set with no key named, if the log does not list them.
	differs bool
	written []string
	removed []string
	// gainsStatus says that the status is watched now, and was not before.
	gainsStatus bool
}

func compare(o schema.Object, last *Logged, s *Sighting) diff {
	if last == nil || last.KeyID == "" {
		return diff{differs: true, written: names(s.Parts)}
	}
	ours := &s.Print
	if s.Previous != nil && s.Previous.KeyID == last.KeyID {
		ours = s.Previous
	}
	// Under a lost key, the same object is taken to be unchanged and another one to differ.
	same := func(a, b fingerprint.Sum) bool {
		if ours.KeyID != last.KeyID {
			return last.UID == s.UID
		}
		return a == b
	}
	switch {
	case last.KeysOmitted && !same(last.Whole, ours.Whole):
		return diff{differs: true, written: names(ours.Parts)}
	case last.KeysOmitted || last.Whole == ours.Whole:
		return diff{}
	}
	// Whether there is a status key is up to the watch, not to the object.
	optional := func(name string) bool { return name == StatusKey && !isSecret(o) && !isCore(o, "ConfigMap") }
	var d diff
	for _, part := range ours.Parts {
		i, known := last.Find(part.Name)
		switch {
		case !known && optional(part.Name):
			d.gainsStatus = true
		case !known || !same(last.Parts[i].Sum, part.Sum):
			d.written = append(d.written, part.Name)
		}
	}
	for _, part := range last.Parts {
		if _, kept := ours.Find(part.Name); !kept && !optional(part.Name) {
			d.removed = append(d.removed, part.Name)
		}
	}
	d.differs = len(d.written)+len(d.removed) > 0
	return d
}

func isSecret(o schema.Object) bool { return isCore(o, "Secret") }

func isCore(o schema.Object, kind string) bool { return o.APIVersion == "v1" && o.Kind == kind }

func names(parts []fingerprint.Part) []string {
	all := make([]string, len(parts))
	for i, part := range parts {
		all[i] = part.Name
	}
	return all
}

// stamp dates the step's changes at, and carries every other time over from last.
func (s *Step) stamp(last *Logged, d diff, at Time) {
	if last != nil {
		s.ChangedAt, s.removed = last.ChangedAt, last.removed
	}
	if d.differs {
		s.ChangedAt = at
		s.changed = slices.Sorted(slices.Values(slices.Concat(d.written, d.removed)))
	}
	for i, part := range s.Parts {
		if _, written := slices.BinarySearch(d.written, part.Name); written {
			s.setKeyTime(i, at)
		} else if last != nil && last.KeysOmitted {
			s.setKeyTime(i, last.ChangedAt)
		} else if last != nil {
			if j, known := last.Find(part.Name); known {
				s.setKeyTime(i, last.keyTime(j))
			}
		}
	}
	if d.differs && len(s.removed)+len(d.removed) > 0 {
		s.removed = remember(s.removed, d, at)
	}
}

// remember returns the most recently removed keys that have not come back.
func remember(old map[string]Time, d diff, at Time) map[string]Time {
	removed := make(map[string]Time, len(old)+len(d.removed))
	maps.Copy(removed, old)
	for _, name := range d.written {
		delete(removed, name)
	}
	for _, name := range d.removed {
		removed[name] = at
	}
	if excess := len(removed) - schema.MaxRemoved; excess > 0 {
		oldestFirst := slices.SortedFunc(maps.Keys(removed), func(a, b string) int {
			return cmp.Or(cmp.Compare(removed[a], removed[b]), cmp.Compare(a, b))
		})
		for _, name := range oldestFirst[:excess] {
			delete(removed, name)
		}
	}
	return removed
}
