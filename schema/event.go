package schema

import (
	"crypto/rand"
	"time"
)

// ContentType is the Content-Type header of every event and outcome.
const ContentType = "application/cloudevents+json"

// MaxEventBytes caps an encoded event. It has room for 1,000 keys of the
// greatest legal length; a larger object's event sets [Data.KeysOmitted].
const MaxEventBytes = 768 << 10

// MaxRemoved caps [Data.Removed]. The oldest removals make room.
const MaxRemoved = 256

const (
	specVersion     = "1.0"
	dataContentType = "application/json"
)

// Type says what happened to an object.
type Type string

// The event types of v1.
const (
	// TypeObserved reports no change: a baseline, a new fingerprint key, or sight regained.
	TypeObserved Type = "io.secretbus.object.observed.v1"
	// TypeCreated reports an object that came into being after the baseline.
	TypeCreated Type = "io.secretbus.object.created.v1"
	// TypeUpdated reports a change of content, copied labels or marks.
	TypeUpdated Type = "io.secretbus.object.updated.v1"
	// TypeDeleting reports a deletion that finalizers hold up.
	TypeDeleting Type = "io.secretbus.object.deleting.v1"
	// TypeDeleted reports a deletion. A replaced object is deleted, then created.
	TypeDeleted Type = "io.secretbus.object.deleted.v1"
	// TypeUnwatched reports that no producer watches the object. It may well exist.
	TypeUnwatched Type = "io.secretbus.object.unwatched.v1"
	// TypeAbsent reports that a watch by name found nothing, and the log has no history for it.
	TypeAbsent Type = "io.secretbus.object.absent.v1"
	// TypeUnauthorized reports that a watch by name has been answered 401 for some time.
	TypeUnauthorized Type = "io.secretbus.object.unauthorized.v1"
)

// State says how an object stands. Act on the state rather than the type, and
// do nothing on a state that you do not know.
type State string

// The states of v1.
const (
	StatePresent      State = "present"
	StateTerminating  State = "terminating"
	StateGone         State = "gone"
	StateUnwatched    State = "unwatched"
	StateAbsent       State = "absent"
	StateUnauthorized State = "unauthorized"
)

// Event is one step in an object's history, as a CloudEvent in structured
// JSON. It holds no secret value.
type Event struct {
	SpecVersion string `json:"specversion"`
	// ID is unique per event, and is the only idempotency key.
	ID     string `json:"id"`
	Source string `json:"source"`
	// Subject is the object's [Object.Path], not its NATS subject.
	Subject string `json:"subject"`
	Type    Type   `json:"type"`
	// Time strictly increases per object.
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	Data            Data      `json:"data"`
}

// Data says what the object is now and when each of its keys last changed, so
// the latest event is enough to act on.
type Data struct {
	Object
	UID             string    `json:"uid,omitempty"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
	CreatedAt       time.Time `json:"createdAt,omitzero"`

	// Version numbers the object's events 1, 2, 3, so a reader can see a gap.
	Version uint64 `json:"version"`
	State   State  `json:"state"`

	// KeyID names the fingerprint key. Fingerprints compare only under one key.
	KeyID       string `json:"keyId,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// ChangedAt is when the content last changed, or zero if no change was seen.
	ChangedAt time.Time      `json:"changedAt,omitzero"`
	Keys      map[string]Key `json:"keys,omitempty"`
	// Changed names the keys that this event adds, alters or removes.
	Changed []string `json:"changed,omitempty"`
	// Removed says when recently removed keys went.
	Removed map[string]time.Time `json:"removed,omitempty"`
	// KeysOmitted says that the keys did not fit in [MaxEventBytes]. Any key
	// may have changed at ChangedAt.
	KeysOmitted bool `json:"keysOmitted,omitempty"`

	Labels map[string]string `json:"labels,omitempty"`
	// Paused asks consumers to hold their actions.
	Paused bool  `json:"paused,omitempty"`
	Marks  Marks `json:"marks,omitzero"`

	DeletionTimestamp time.Time `json:"deletionTimestamp,omitzero"`
	// Inferred marks a delete that was not seen live.
	Inferred bool `json:"inferred,omitempty"`
	// ReplacedBy is the UID of the object that took this one's name, if known.
	ReplacedBy string `json:"replacedBy,omitempty"`
}

// Key describes one key of an object's content.
type Key struct {
	Fingerprint string `json:"fingerprint"`
	// ChangedAt is when the value last changed, or zero if no change was seen.
	ChangedAt time.Time `json:"changedAt,omitzero"`
}

// Marks are the annotations that consumers need, reduced to booleans.
type Marks struct {
	// ReloaderIgnore is reloader.stakater.com/ignore: "true".
	ReloaderIgnore bool `json:"reloaderIgnore,omitempty"`
	// ReloaderMatch is reloader.stakater.com/match: "true".
	ReloaderMatch bool `json:"reloaderMatch,omitempty"`
}

// NewEvent wraps data in an envelope with a fresh ID.
func NewEvent(t Type, at time.Time, data Data) Event {
	return Event{
		SpecVersion:     specVersion,
		ID:              rand.Text(),
		Source:          source(data.Cluster),
		Subject:         data.Path(),
		Type:            t,
		Time:            at.UTC(),
		DataContentType: dataContentType,
		Data:            data,
	}
}
