// Package decide works out which events an object needs, from its last event
// and what the watches saw. It does no I/O and reads no clock.
//
// A producer keeps these types for every object, so they are small, and share
// what they can.
package decide

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/secretbus/secretbus/internal/fingerprint"
	"github.com/secretbus/secretbus/schema"
)

// StatusKey is the key that a watch with status adds to every object.
const StatusKey = "status"

// Time is nanoseconds since 1970, or 0 for none: a third of a [time.Time].
type Time int64

// At converts t.
func At(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixNano())
}

// Now is the current time, to the microsecond that events carry.
func Now() Time { return At(time.Now().Truncate(time.Microsecond)) }

// Add returns the time d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Std converts t back.
func (t Time) Std() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(t)).UTC()
}

// Snapshot is an object without its values. It is shared, so it never changes.
type Snapshot struct {
	fingerprint.Print
	APIVersion string
	UID        string
	CreatedAt  Time
	DeletingAt Time
	Labels     map[string]string
	Marks      schema.Marks
	Paused     bool
	// KeysOmitted says that Parts is empty because the event had no room.
	KeysOmitted bool
}

func (s *Snapshot) equal(o *Snapshot) bool {
	return s == o || s.UID == o.UID && s.Whole == o.Whole && s.KeyID == o.KeyID && s.APIVersion == o.APIVersion &&
		s.DeletingAt == o.DeletingAt && s.Marks == o.Marks && s.Paused == o.Paused && s.KeysOmitted == o.KeysOmitted &&
		maps.Equal(s.Labels, o.Labels)
}

// How says how an object came to be seen.
type How uint8

// The ways to see an object.
const (
	// Listed is a find in a list, after a gap of any length.
	Listed How = iota
	// Added is a creation, seen live.
	Added
	// Modified is a write, seen live.
	Modified
	// Deleted is a deletion, seen live.
	Deleted
	// Left is what a watch with a selector reports both for a deletion and for a lost label.
	Left
)

// Sighting is an object at one resource version.
type Sighting struct {
	*Snapshot
	// Previous is the content's print under the previous key, during a rotation.
	Previous *fingerprint.Print
	RV       string
	Seen     Time
	// Written is the latest time at which the content can have changed.
	Written Time
	How     How

	// born says that the object's creation was seen, perhaps by a sighting merged into this one.
	born bool
	// since is the resource version from which the object has looked like this.
	since string
}

func (s *Sighting) departs() bool { return s.How == Deleted || s.How == Left }

// CompareRV orders two resource versions of one kind. It reports false for a
// server whose versions are not numbers.
func CompareRV(a, b string) (int, bool) {
	if !numeric(a) || !numeric(b) {
		return 0, a == b
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)), true
}

func numeric(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

func before(a, b string) bool {
	order, _ := CompareRV(a, b)
	return order < 0
}
