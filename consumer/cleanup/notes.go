package cleanup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// noteLife keeps the bucket from growing for ever. A cleanup whose note has
// expired is judged afresh, and asks again for any release.
const noteLife = 90 * 24 * time.Hour

const identityNote = "cluster"

func breakerNote(o schema.Object) string { return "breaker-" + digest(o.Cluster, o.GroupKind()) }

func progressNote(o schema.Object, rule string) string {
	return "progress-" + digest(o.EventSubject(), rule)
}

func digest(parts ...string) string {
	encoded, _ := json.Marshal(parts)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}

// notes is the consumer's own durable state. A replay reads it and writes none.
type notes struct {
	bucket   *bus.Bucket
	owner    string
	key      func(name string) string
	readOnly bool
}

// get leaves into as it is if there is no note.
func (n notes) get(ctx context.Context, name string, into any) error {
	e, err := n.bucket.Get(ctx, n.key(name))
	if err != nil || e.Value == nil {
		return err
	}
	return json.Unmarshal(e.Value, into)
}

func (n notes) put(ctx context.Context, name string, value any, life time.Duration) error {
	if n.readOnly {
		return nil
	}
	return n.bucket.Put(ctx, n.key(name), value, life)
}

// progress is how far one rule has come with one departure.
type progress struct {
	// Departure is the ID of the departure's first event.
	Departure string `json:"departure"`
	// Held is what an operator has been asked about, and Released what they
	// have allowed. A release does not cover a doubt that arises later.
	Held     []doubt `json:"held,omitempty"`
	Released []doubt `json:"released,omitempty"`
	// Seen lists, by aim, the UIDs that were there at the first look.
	Seen map[string][]string `json:"seen,omitempty"`
	// Done lists the aims that are finished.
	Done []string `json:"done,omitempty"`
	// Reported is a digest of the last outcome's failures, so that retries do not repeat it.
	Reported string `json:"reported,omitempty"`
}

// release answers what was asked. A pause that only a newer event shows stays
// open, since a bulk release goes by the event that is held.
func (p *progress) release(held schema.Data) {
	for _, d := range p.Held {
		if d != doubtPaused || held.Paused {
			p.Released = append(p.Released, d)
		}
	}
	p.Held = nil
}

// unanswered returns the doubts that no operator has released. Whoever released
// a burst need not be asked again when its cause, a deleted CRD, shows.
func (p progress) unanswered(doubts []doubt) []doubt {
	return slices.DeleteFunc(doubts, func(d doubt) bool {
		return slices.Contains(p.Released, d) || (d == doubtKindMissing && slices.Contains(p.Released, doubtBreaker))
	})
}
