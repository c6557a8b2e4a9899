// Package ledger is what a consumer keeps in the Consumers bucket, under
// "<cluster>.<name>.":
//
//	state       its lease and its place in the log
//	pause       present while it is paused
//	held.<id>   an event that waits, one per object
//	dead.<id>   a dead letter
//	order.<id>  an operator's word on a held event or a dead letter
//	note.<name> a built-in action's own state
//
// Only the active instance writes state and held. Operators write orders, so
// the two never race for a key.
package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// The third token of a key.
const (
	sectionState = "state"
	sectionPause = "pause"
	sectionHeld  = "held"
	sectionDead  = "dead"
	sectionOrder = "order"
	sectionNote  = "note"
)

// LeaseTime is how long a state that is not written again keeps its holder.
const LeaseTime = 7 * time.Second

// Owner is a consumer, and the cluster that it acts on.
type Owner struct {
	Cluster  string `json:"cluster"`
	Consumer string `json:"consumer"`
}

func (o Owner) prefix() string { return schema.Token(o.Cluster) + "." + schema.Token(o.Consumer) + "." }

// id names something of this consumer's, unlike any other consumer's.
func (o Owner) id(text string) string {
	sum := sha256.Sum256([]byte(o.prefix() + text))
	return hex.EncodeToString(sum[:8])
}

// Ledger is one consumer's part of the bucket.
type Ledger struct {
	Owner
	bus *bus.Bus
}

// New returns the ledger of a consumer, which need not exist.
func New(b *bus.Bus, cluster, name string) *Ledger {
	return &Ledger{bus: b, Owner: Owner{cluster, name}}
}

// NoteKey is a key in the Consumers bucket for the handler's own state. It is
// removed with the consumer.
func (l *Ledger) NoteKey(name string) string { return l.key(sectionNote, schema.Token(name)) }

func (l *Ledger) key(section, id string) string { return l.prefix() + section + "." + id }

// split takes a key apart into its consumer's prefix, its section and its id.
func split(key string) (prefix, section, id string) {
	parts := append(strings.SplitN(key, ".", 4), "", "", "")
	return parts[0] + "." + parts[1] + ".", parts[2], parts[3]
}

// State is a consumer's lease and its place in the log. They share a key, so an
// instance that lost the lease cannot move the place.
//
// Every event up to Cursor is done with, except on subjects that are pending or held.
type State struct {
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	// Holder is the active instance, or empty after a clean stop.
	Holder     string    `json:"holder,omitempty"`
	FirstStart time.Time `json:"firstStart"`
	Subjects   []string  `json:"subjects"`

	Cursor bus.Position `json:"cursor"`
	// Snapshot is set until the latest event of each object has been read.
	Snapshot bool `json:"snapshot,omitempty"`
	// Pending maps each subject with work under way to where that work resumes.
	Pending map[string]bus.Position `json:"pending,omitempty"`
	// Covered is what earlier subjects had read when a change moved Cursor back.
	Covered []Span `json:"covered,omitempty"`
	// Epoch counts the log's rewinds. Sequences of an earlier one mean nothing.
	Epoch int `json:"epoch,omitempty"`
}

// Span is the part of the log that matches Subjects, up to Until.
type Span struct {
	Subjects []string     `json:"subjects"`
	Until    bus.Position `json:"until"`
}

// State reads the consumer's state. The entry's Value is nil if it has none.
func (l *Ledger) State(ctx context.Context) (State, bus.Entry, error) {
	e, err := l.bus.Consumers.Get(ctx, l.prefix()+sectionState)
	if err != nil || e.Value == nil {
		return State{}, e, err
	}
	state, err := bus.Decode[State](e)
	return state, e, err
}

// SwapState writes the state if it is still at revision.
func (l *Ledger) SwapState(ctx context.Context, s State, revision uint64) (uint64, error) {
	return l.bus.Consumers.Swap(ctx, l.prefix()+sectionState, s, revision)
}
