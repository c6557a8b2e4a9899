package restart

import (
	"context"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

const (
	// goneNoteLife keeps the note of a deleted object in case it returns.
	goneNoteLife = 90 * 24 * time.Hour
	// maxOwed keeps a note inside the server's payload limit.
	maxOwed = 2000
)

// note is the consumer's durable memory of one source. It is why a workload
// that begins to follow the source is not rolled for changes from before.
//
// A deletion has its own progress, so that it does not hide a change that is
// still owed when the same content returns.
type note struct {
	Content  progress `json:"content,omitzero"`
	Deletion progress `json:"deletion,omitzero"`
}

// progress says how far a source's history has been dealt with, by its own times.
type progress struct {
	Through time.Time `json:"through,omitzero"`
	// Owed holds the workloads that are not that far, and how far they are.
	Owed map[string]time.Time `json:"owed,omitempty"`
}

func (n *note) of(e schema.Event) *progress {
	if e.Data.State == schema.StateGone {
		return &n.Deletion
	}
	return &n.Content
}

// reach is the latest time that a finding on the event can have.
func reach(e schema.Event) time.Time {
	if e.Data.State == schema.StateGone || e.Type == schema.TypeCreated {
		return e.Time
	}
	return e.Data.ChangedAt
}

func (p progress) settled(workload string) time.Time {
	if through, owed := p.Owed[workload]; owed {
		return through
	}
	return p.Through
}

func (a *action) noteKey(o schema.Object) string {
	return a.ledger.NoteKey(o.Cluster + "/" + o.Path())
}

func (a *action) readNote(ctx context.Context, o schema.Object) (note, error) {
	entry, err := a.bus.Consumers.Get(ctx, a.noteKey(o))
	if err != nil || entry.Value == nil {
		return note{}, err
	}
	// A damaged note is no worse than none, and is written over.
	n, _ := bus.Decode[note](entry)
	return n, nil
}

func (a *action) writeNote(ctx context.Context, d schema.Data, n note) error {
	var life time.Duration
	if d.State == schema.StateGone {
		life = goneNoteLife
	}
	return a.bus.Consumers.Put(ctx, a.noteKey(d.Object), n, life)
}
