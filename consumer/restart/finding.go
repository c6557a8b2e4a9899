package restart

import (
	"slices"
	"time"

	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

// news is what an event means to one workload, least pressing first.
type news int

const (
	// nothing that the workload uses has changed.
	nothing news = iota
	// covered means that the workload has been rolled for the change.
	covered
	// missing means that new pods could not start, so the old ones must stay.
	missing
	// changed calls for a roll.
	changed
	// returned calls for a roll whatever the content: the pods were started
	// without the source.
	returned
)

// finding is the first half of the decision. [baseline.weigh] is the second.
type finding struct {
	news news
	// at is when what the workload uses last changed, by the producer's clock.
	at time.Time
	// key is the required key that is missing, unless the whole source is.
	key string
	// revived says that the source is back with the content that it had, which is
	// news only to a workload that was created while it was gone.
	revived bool
}

func (f finding) rolls() bool { return f.news >= changed }

// actionable reports whether a state says what the object holds, or that it is gone.
func actionable(state schema.State) bool {
	return state == schema.StatePresent || state == schema.StateTerminating || state == schema.StateGone
}

// findings lists what an event may mean to a workload. The baseline tells which stand.
func findings(e schema.Event, use workload.Use, stamp workload.Stamp) []finding {
	all := []finding{assess(e, use, stamp)}
	if e.Type == schema.TypeCreated && actionable(e.Data.State) && stamp.At.IsZero() &&
		!use.Required && mayHold(e.Data, use) && !made(e, lastChange(e.Data, use)) {
		all = append(all, finding{news: changed, at: e.Time, revived: true})
	}
	return all
}

// assess compares an object's latest event with how a workload uses the object,
// and with the stamp of its last roll for it, which is zero if there was none.
func assess(e schema.Event, use workload.Use, stamp workload.Stamp) finding {
	switch {
	case !actionable(e.Data.State), e.Time.Before(stamp.At) && (stamp.Gone || e.Data.State == schema.StateGone):
		return finding{}
	case e.Data.State == schema.StateGone:
		return assessGone(e, use, stamp)
	}
	f := finding{news: changed, at: lastChange(e.Data, use)}
	switch {
	case stamp.Gone:
		f = finding{news: returned, at: e.Time}
	case e.Type == schema.TypeCreated && e.Time.Equal(stamp.At):
		return finding{news: covered, at: e.Time}
	case f.at.IsZero():
		return finding{}
	case !f.at.After(stamp.At):
		return finding{news: covered, at: f.at}
	}
	for _, key := range use.RequiredKeys {
		if _, held := e.Data.Keys[key]; !held && !e.Data.KeysOmitted {
			return finding{news: missing, at: f.at, key: key}
		}
	}
	return f
}

func assessGone(e schema.Event, use workload.Use, stamp workload.Stamp) finding {
	switch {
	case stamp.Gone && e.Time.Equal(stamp.At):
		return finding{news: covered, at: e.Time}
	case stamp.Gone:
		// It came and went again with no roll between, so the pods never had it.
		return finding{}
	case use.Required:
		return finding{news: missing, at: e.Time}
	case !e.Data.Inferred && !mayHold(e.Data, use) && !lastChange(e.Data, use).After(stamp.At):
		// The pods have none of its keys to lose.
		return finding{}
	}
	return finding{news: changed, at: e.Time}
}

// mayHold reports whether the object has, or had at its end, any of the used keys.
func mayHold(d schema.Data, use workload.Use) bool {
	return use.Whole || d.KeysOmitted || slices.ContainsFunc(use.Keys, func(name string) bool {
		_, held := d.Keys[name]
		return held
	})
}

// lastChange is when any of the used keys was last added, altered or removed.
// Where the event cannot say, it errs on the late side.
func lastChange(d schema.Data, use workload.Use) time.Time {
	if use.Whole || d.KeysOmitted {
		return d.ChangedAt
	}
	var last time.Time
	for _, name := range use.Keys {
		key, held := d.Keys[name]
		removed, remembered := d.Removed[name]
		switch {
		case held:
			last = later(last, key.ChangedAt)
		case remembered:
			last = later(last, removed)
		case slices.Contains(d.Changed, name):
			last = later(last, d.ChangedAt)
		default:
			last = later(last, forgottenUpTo(d.Removed))
		}
	}
	return last
}

// forgottenUpTo is the latest time at which a key may have gone that a full
// list of removals has no room for.
func forgottenUpTo(removed map[string]time.Time) time.Time {
	var oldest time.Time
	if len(removed) < schema.MaxRemoved {
		return oldest
	}
	for _, at := range removed {
		if oldest.IsZero() || at.Before(oldest) {
			oldest = at
		}
	}
	return oldest
}

// stampFor is what a roll for the finding records. The new pods see every key
// as it is now, so it is the time of the whole object's last change.
func stampFor(e schema.Event, f finding) workload.Stamp {
	return workload.Stamp{At: later(f.at, e.Data.ChangedAt), Gone: e.Data.State == schema.StateGone}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
