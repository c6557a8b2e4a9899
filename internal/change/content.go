package change

import (
	"slices"
	"time"

	"github.com/secretbus/secretbus/schema"
)

// informs reports whether an event in this state says what the object holds.
func informs(s schema.State) bool {
	return exists(s) || s == schema.StateGone || s == schema.StateAbsent
}

func exists(s schema.State) bool {
	return s == schema.StatePresent || s == schema.StateTerminating
}

// differs reports whether the object, or with keys one of those, is known to
// have changed between two events that inform.
func differs(was, now schema.Data, keys []string) bool {
	switch {
	case !exists(was.State) && !exists(now.State):
		return false
	case !exists(was.State):
		return mayHold(now, keys)
	case !exists(now.State):
		return mayHold(was, keys)
	case was.KeyID == now.KeyID && was.Fingerprint == now.Fingerprint:
		return false
	}
	// Under another fingerprint key, only times and key names can tell.
	sameKey := was.KeyID == now.KeyID
	moved := sameKey || now.ChangedAt.After(was.ChangedAt)
	if was.KeysOmitted || now.KeysOmitted {
		return moved
	}
	if len(keys) == 0 {
		return moved || !sameNames(was.Keys, now.Keys)
	}
	return slices.ContainsFunc(keys, func(name string) bool {
		before, had := was.Keys[name]
		after, has := now.Keys[name]
		if sameKey {
			return had != has || before.Fingerprint != after.Fingerprint
		}
		return had != has || after.ChangedAt.After(before.ChangedAt)
	})
}

// announces reports whether an event with nothing before it tells of a change
// by itself. A baseline does only if the object is younger than since.
func announces(e schema.Event, keys []string, since time.Time) bool {
	d := e.Data
	switch {
	case d.State == schema.StateGone:
		return true
	case !exists(d.State):
		return false
	case e.Type == schema.TypeCreated || d.CreatedAt.After(since):
		return mayHold(d, keys)
	case d.KeysOmitted:
		return d.ChangedAt.After(since)
	case len(keys) == 0:
		return len(d.Changed) > 0
	}
	return slices.ContainsFunc(keys, func(name string) bool { return slices.Contains(d.Changed, name) })
}

func mayHold(d schema.Data, keys []string) bool {
	return len(keys) == 0 || d.KeysOmitted || slices.ContainsFunc(keys, func(name string) bool {
		_, has := d.Keys[name]
		return has
	})
}

func sameNames(a, b map[string]schema.Key) bool {
	for name := range a {
		if _, has := b[name]; !has {
			return false
		}
	}
	return len(a) == len(b)
}
