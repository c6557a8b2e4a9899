package ledger

import (
	"context"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// Letter is a message that a consumer gave up on. It stays until an operator
// retries or drops it.
type Letter struct {
	Owner
	Subject  string       `json:"subject"`
	Position bus.Position `json:"position"`
	// Event is nil for a message that is no valid event. Such a message is not
	// copied: it could hold anything.
	Event    *schema.Event `json:"event,omitempty"`
	Reason   string        `json:"reason"`
	Attempts int           `json:"attempts,omitempty"`
	// Released keeps an operator's release for the retry.
	Released bool      `json:"released,omitempty"`
	Time     time.Time `json:"time"`
}

// ID names the letter to an operator. Giving up twice on a message makes one letter.
func (d Letter) ID() string {
	if d.Event != nil {
		return d.id(d.Event.ID)
	}
	return d.id(d.Subject + " " + d.Position.Stored.UTC().Format(time.RFC3339Nano))
}

// Letter reads a dead letter, or returns the zero one if there is none.
func (l *Ledger) Letter(ctx context.Context, id string) (Letter, error) {
	e, err := l.bus.Consumers.Get(ctx, l.key(sectionDead, id))
	if err != nil || e.Value == nil {
		return Letter{}, err
	}
	return bus.Decode[Letter](e)
}

// PutLetter stores a dead letter.
func (l *Ledger) PutLetter(ctx context.Context, d Letter) error {
	return l.bus.Consumers.Put(ctx, l.key(sectionDead, d.ID()), d, 0)
}

// DropLetter forgets a dead letter.
func (l *Ledger) DropLetter(ctx context.Context, d Letter) error {
	return l.bus.Consumers.Delete(ctx, l.key(sectionDead, d.ID()))
}
