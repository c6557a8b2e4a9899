package ledger

import (
	"context"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// Held is an event that waits for a time, a retry or an operator.
type Held struct {
	Owner
	Event schema.Event `json:"event"`
	// Position is where the object's later events begin, in the state's Epoch.
	Position bus.Position `json:"position"`
	Epoch    int          `json:"epoch,omitempty"`

	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
	// Until is when it is next handed over, unless ForOperator is set.
	Until       time.Time `json:"until,omitzero"`
	ForOperator bool      `json:"forOperator,omitempty"`
	Released    bool      `json:"released,omitempty"`
	// Failures count towards a dead letter. Outages only lengthen the pause.
	Failures int `json:"failures,omitempty"`
	Outages  int `json:"outages,omitempty"`
}

// ID names the wait to an operator. It stays the same for the object.
func (h Held) ID() string { return h.id(h.Event.Data.EventSubject()) }

// Held lists the events that wait.
func (l *Ledger) Held(ctx context.Context) ([]Held, error) {
	entries, err := l.bus.Consumers.List(ctx, l.key(sectionHeld, "*"))
	if err != nil {
		return nil, err
	}
	held := make([]Held, len(entries))
	for i, e := range entries {
		if held[i], err = bus.Decode[Held](e); err != nil {
			return nil, err
		}
	}
	return held, nil
}

// PutHeld records a wait, in place of the object's last.
func (l *Ledger) PutHeld(ctx context.Context, h Held) error {
	return l.bus.Consumers.Put(ctx, l.key(sectionHeld, h.ID()), h, 0)
}

// ClearHeld ends the wait of the object on subject.
func (l *Ledger) ClearHeld(ctx context.Context, subject string) error {
	return l.bus.Consumers.Delete(ctx, l.key(sectionHeld, l.id(subject)))
}
