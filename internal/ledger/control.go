package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// Pause is the brake on a consumer.
type Pause struct {
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
}

// Action is what an order asks for.
type Action string

// The actions.
const (
	ActionRelease Action = "release"
	ActionDrop    Action = "drop"
	ActionRetry   Action = "retry"
)

// Order is an operator's word on one event. It waits in the bucket until an
// active instance has carried it out.
type Order struct {
	Action  Action `json:"action"`
	Subject string `json:"subject"`
	// EventID keeps the order from reaching an event that the operator has not seen.
	EventID string `json:"eventId"`
	// Event is set on a retry of an event that is no dead letter.
	Event *schema.Event `json:"event,omitempty"`

	// ID is that of the held event or the dead letter.
	ID       string `json:"-"`
	revision uint64
}

// Pause stops the consumer's actions until Resume, across restarts.
func (l *Ledger) Pause(ctx context.Context, reason string) error {
	return l.bus.Consumers.Put(ctx, l.prefix()+sectionPause, Pause{Reason: reason, Since: time.Now().UTC()}, 0)
}

// Paused reports whether the consumer is paused.
func (l *Ledger) Paused(ctx context.Context) (bool, error) {
	e, err := l.bus.Consumers.Get(ctx, l.prefix()+sectionPause)
	return e.Value != nil, err
}

// Resume undoes Pause.
func (l *Ledger) Resume(ctx context.Context) error {
	return l.bus.Consumers.Delete(ctx, l.prefix()+sectionPause)
}

// Release has a held event handed over now; one held for an operator, as released.
func (l *Ledger) Release(ctx context.Context, h Held) error {
	return l.order(ctx, h.ID(), Order{Action: ActionRelease, Subject: h.Event.Data.EventSubject(), EventID: h.Event.ID})
}

// DropHeld has a held event passed over.
func (l *Ledger) DropHeld(ctx context.Context, h Held) error {
	return l.order(ctx, h.ID(), Order{Action: ActionDrop, Subject: h.Event.Data.EventSubject(), EventID: h.Event.ID})
}

// RetryLetter has a dead letter handed over again, with all its attempts.
func (l *Ledger) RetryLetter(ctx context.Context, d Letter) error {
	if d.Event == nil {
		return fmt.Errorf("dead letter %s is no valid event, so it can only be dropped", d.ID())
	}
	return l.order(ctx, d.ID(), Order{Action: ActionRetry, Subject: d.Subject, EventID: d.Event.ID})
}

// Redeliver has an event that was handled handed over again, for an action that
// has since learnt of more to do about it.
func (l *Ledger) Redeliver(ctx context.Context, e schema.Event) error {
	subject := e.Data.EventSubject()
	return l.order(ctx, l.id("again "+subject), Order{Action: ActionRetry, Subject: subject, EventID: e.ID, Event: &e})
}

func (l *Ledger) order(ctx context.Context, id string, o Order) error {
	return l.bus.Consumers.Put(ctx, l.key(sectionOrder, id), o, 0)
}

// FinishOrder removes an order, unless a newer one has taken its place.
func (l *Ledger) FinishOrder(ctx context.Context, o Order) error {
	err := l.bus.Consumers.DeleteIf(ctx, l.key(sectionOrder, o.ID), o.revision)
	if errors.Is(err, bus.ErrConflict) {
		return nil
	}
	return err
}

// Listener hears what operators do to a consumer. Its functions must not block.
type Listener struct {
	// Paused is called at the start, after the orders that were waiting, and on each change.
	Paused func(bool)
	Order  func(Order)
	// Letters is called with the number of dead letters.
	Letters func(int)
}

// Listen reports to the listener until ctx ends.
func (l *Ledger) Listen(ctx context.Context, to Listener) error {
	letters := map[string]bool{}
	change := func(e bus.Entry) {
		switch _, section, id := split(e.Key); section {
		case sectionPause:
			to.Paused(e.Value != nil)
		case sectionDead:
			if letters[id] = true; e.Value == nil {
				delete(letters, id)
			}
			to.Letters(len(letters))
		case sectionOrder:
			if o, err := bus.Decode[Order](e); err == nil {
				o.ID, o.revision = id, e.Revision
				to.Order(o)
			}
		}
	}
	reset := func(entries []bus.Entry) {
		clear(letters)
		to.Letters(0)
		pause := bus.Entry{Key: l.prefix() + sectionPause}
		for _, e := range entries {
			if e.Key == pause.Key {
				pause = e
			} else {
				change(e)
			}
		}
		change(pause)
	}
	filters := []string{l.prefix() + sectionPause, l.key(sectionOrder, "*"), l.key(sectionDead, "*")}
	return l.bus.Consumers.Watch(ctx, filters, reset, change)
}

// Remove forgets the consumer: its place, held work, dead letters and notes. It
// refuses while an instance is active.
func (l *Ledger) Remove(ctx context.Context) error {
	now, err := l.bus.Consumers.Now(ctx)
	if err != nil {
		return err
	}
	entries, err := l.bus.Consumers.List(ctx, l.prefix()+">")
	if err != nil {
		return err
	}
	running := fmt.Errorf("consumer %q on cluster %q is running; stop it first", l.Consumer, l.Cluster)
	// The state goes first, by revision, so that an instance that starts just now keeps all.
	for _, e := range entries {
		if e.Key != l.prefix()+sectionState {
			continue
		}
		if state, err := bus.Decode[State](e); err == nil && active(state, e, now) {
			return running
		}
		if err := l.bus.Consumers.DeleteIf(ctx, e.Key, e.Revision); errors.Is(err, bus.ErrConflict) {
			return running
		} else if err != nil {
			return err
		}
	}
	for _, e := range entries {
		if err := l.bus.Consumers.DeleteIf(ctx, e.Key, e.Revision); err != nil && !errors.Is(err, bus.ErrConflict) {
			return err
		}
	}
	return nil
}
