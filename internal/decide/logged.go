package decide

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/secretbus/secretbus/internal/fingerprint"
	"github.com/secretbus/secretbus/schema"
)

// Logged is what an event says of its object. Apart from trading its Snapshot
// for an equal one, it never changes.
type Logged struct {
	*Snapshot
	RV        string
	State     schema.State
	Version   uint64
	Time      Time
	ChangedAt Time
	// keyTimes goes with Parts, and is nil if no key was seen to change.
	keyTimes []Time
	removed  map[string]Time
}

// Live reports whether the event says that the object exists. l may be nil.
func (l *Logged) Live() bool { return l.is(schema.StatePresent) || l.is(schema.StateTerminating) }

func (l *Logged) is(state schema.State) bool { return l != nil && l.State == state }

// standing reports whether the log knows the object, and has not buried it.
func (l *Logged) standing() bool { return l != nil && l.UID != "" && l.State != schema.StateGone }

func (l *Logged) keyTime(i int) Time {
	if l.keyTimes == nil {
		return 0
	}
	return l.keyTimes[i]
}

// FromEvent keeps what later decisions need of an event.
func FromEvent(e *schema.Event) *Logged {
	d := &e.Data
	l := &Logged{
		Snapshot: &Snapshot{
			Print:      fingerprint.Print{KeyID: intern(d.KeyID), Whole: fingerprint.ParseSum(d.Fingerprint)},
			APIVersion: intern(d.APIVersion), UID: d.UID, CreatedAt: At(d.CreatedAt), DeletingAt: At(d.DeletionTimestamp),
			Labels: d.Labels, Marks: d.Marks, Paused: d.Paused, KeysOmitted: d.KeysOmitted,
		},
		RV: d.ResourceVersion, State: intern(d.State), Version: d.Version, Time: At(e.Time), ChangedAt: At(d.ChangedAt),
	}
	l.Parts = make([]fingerprint.Part, 0, len(d.Keys))
	for name, key := range d.Keys {
		l.Parts = append(l.Parts, fingerprint.Part{Name: name, Sum: fingerprint.ParseSum(key.Fingerprint)})
	}
	slices.SortFunc(l.Parts, func(a, b fingerprint.Part) int { return strings.Compare(a.Name, b.Name) })
	for i, part := range l.Parts {
		l.setKeyTime(i, At(d.Keys[part.Name].ChangedAt))
	}
	if len(d.Removed) > 0 {
		l.removed = make(map[string]Time, len(d.Removed))
		for name, at := range d.Removed {
			l.removed[name] = At(at)
		}
	}
	return l
}

func (l *Logged) setKeyTime(i int, at Time) {
	if at == 0 {
		return
	}
	if l.keyTimes == nil {
		l.keyTimes = make([]Time, len(l.Parts))
	}
	l.keyTimes[i] = at
}

func intern[S ~string](s S) S { return unique.Make(s).Value() }

// Step is an event that is still to be published.
type Step struct {
	Type schema.Type
	// Logged is what the log says once the event is stored.
	*Logged
	changed    []string
	inferred   bool
	replacedBy string
	// reshapes marks an event that only a difference in configuration calls for.
	reshapes bool
}

// Encode returns the event's JSON. If that would pass the cap, the step loses its keys.
func (s *Step) Encode(o schema.Object) ([]byte, error) {
	payload, err := json.Marshal(s.event(o))
	if err != nil || len(payload) <= schema.MaxEventBytes {
		return payload, err
	}
	bare := *s.Snapshot
	bare.Parts, bare.KeysOmitted = nil, true
	s.Snapshot, s.keyTimes, s.removed, s.changed = &bare, nil, nil, nil
	if payload, err = json.Marshal(s.event(o)); err == nil && len(payload) > schema.MaxEventBytes {
		err = fmt.Errorf("a name of %d bytes does not fit in an event of %d", len(o.Name), schema.MaxEventBytes)
	}
	return payload, err
}

func (s *Step) event(o schema.Object) schema.Event {
	o.APIVersion = s.APIVersion
	d := schema.Data{
		Object: o, UID: s.UID, ResourceVersion: s.RV, CreatedAt: s.CreatedAt.Std(),
		Version: s.Version, State: s.State,
		KeyID: s.KeyID, ChangedAt: s.ChangedAt.Std(), Changed: s.changed, KeysOmitted: s.KeysOmitted,
		Labels: s.Labels, Paused: s.Paused, Marks: s.Marks,
		DeletionTimestamp: s.DeletingAt.Std(), Inferred: s.inferred, ReplacedBy: s.replacedBy,
	}
	if s.KeyID != "" {
		d.Fingerprint = s.Whole.String()
	}
	d.Keys = make(map[string]schema.Key, len(s.Parts))
	for i, part := range s.Parts {
		d.Keys[part.Name] = schema.Key{Fingerprint: part.Sum.String(), ChangedAt: s.keyTime(i).Std()}
	}
	if len(s.removed) > 0 {
		d.Removed = make(map[string]time.Time, len(s.removed))
		for name, at := range s.removed {
			d.Removed[name] = at.Std()
		}
	}
	return schema.NewEvent(s.Type, s.Time.Std(), d)
}
