package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/schema"
)

// Work is what held events and dead letters have in common.
type Work struct {
	ID string `json:"id"`
	ledger.Owner
	Subject string `json:"subject"`
	// Event is missing for a message that is no valid event.
	Event    *schema.EventRef `json:"event,omitempty"`
	Reason   string           `json:"reason"`
	Attempts int              `json:"attempts"`
	Since    time.Time        `json:"since"`
}

// Object names what the work is about.
func (w Work) Object() string {
	if w.Event == nil {
		return w.Subject
	}
	return w.Event.Path()
}

// Common lets code treat [Held] and [Letter] alike.
func (w Work) Common() Work { return w }

func (w Work) ledger(b *bus.Bus) *ledger.Ledger { return ledger.New(b, w.Cluster, w.Consumer) }

// Wait says what a held event waits for.
type Wait string

// The waits.
const (
	ForTime     Wait = "time"
	ForRetry    Wait = "retry"
	ForOperator Wait = "operator"
	// ForConsumer has been released, and waits for an active instance.
	ForConsumer Wait = "consumer"
)

// Held is an event that waits.
type Held struct {
	Work
	WaitingFor Wait      `json:"waitingFor"`
	Until      time.Time `json:"until,omitzero"`

	stored ledger.Held
}

// HeldWork lists what the consumers hold, oldest first, without what has been dropped.
func HeldWork(consumers []ledger.Summary) []Held {
	var all []Held
	for _, c := range consumers {
		for _, h := range c.Held {
			held := Held{
				Work:       Work{h.ID(), h.Owner, h.Event.Data.EventSubject(), new(h.Event.Ref()), h.Reason, h.Failures, h.Since},
				WaitingFor: ForTime, Until: h.Until, stored: h,
			}
			switch order := c.Ordered(held.ID, h.Event.ID); {
			case order == ledger.ActionDrop:
				continue
			case order == ledger.ActionRelease:
				held.WaitingFor, held.Until = ForConsumer, time.Time{}
			case h.ForOperator:
				held.WaitingFor = ForOperator
			case h.Failures > 0 || h.Outages > 0:
				held.WaitingFor = ForRetry
			}
			all = append(all, held)
		}
	}
	return oldestFirst(all)
}

// Paused reports whether the event's object is paused, or marked as moved.
func (h Held) Paused() bool { return h.stored.Event.Data.Paused }

// Release has the event handed over now.
func (h Held) Release(ctx context.Context, b *bus.Bus) error {
	return h.ledger(b).Release(ctx, h.stored)
}

// Drop has the event passed over.
func (h Held) Drop(ctx context.Context, b *bus.Bus) error { return h.ledger(b).DropHeld(ctx, h.stored) }

// Letter is a dead letter.
type Letter struct {
	Work
	// Retrying says that a retry waits for an active instance.
	Retrying bool `json:"retrying,omitempty"`

	stored ledger.Letter
}

// Letters lists the consumers' dead letters, oldest first.
func Letters(consumers []ledger.Summary) []Letter {
	var all []Letter
	for _, c := range consumers {
		for _, d := range c.Letters {
			letter := Letter{Work: Work{d.ID(), d.Owner, d.Subject, nil, d.Reason, d.Attempts, d.Time}, stored: d}
			if d.Event != nil {
				letter.Event, letter.Retrying = new(d.Event.Ref()), c.Ordered(letter.ID, d.Event.ID) == ledger.ActionRetry
			}
			all = append(all, letter)
		}
	}
	return oldestFirst(all)
}

// Retry hands the event again to the consumer that gave up on it.
func (d Letter) Retry(ctx context.Context, b *bus.Bus) error {
	return d.ledger(b).RetryLetter(ctx, d.stored)
}

// Drop forgets the letter.
func (d Letter) Drop(ctx context.Context, b *bus.Bus) error {
	return d.ledger(b).DropLetter(ctx, d.stored)
}

// Item is a [Held] or a [Letter].
type Item interface{ Common() Work }

func oldestFirst[T Item](items []T) []T {
	slices.SortStableFunc(items, func(a, b T) int { return a.Common().Since.Compare(b.Common().Since) })
	return items
}

// Choose returns the items that the names pick: each is an ID, or an object as
// NAME, NS/NAME or KIND/NS/NAME. A name must pick exactly one item.
func Choose[T Item](items []T, names []string) ([]T, error) {
	var (
		chosen []T
		faults []error
	)
	for _, name := range names {
		picked := slices.DeleteFunc(slices.Clone(items), func(item T) bool {
			w := item.Common()
			return w.ID != name && !strings.HasSuffix("/"+w.Object(), "/"+name)
		})
		switch {
		case len(picked) == 0:
			faults = append(faults, fmt.Errorf("%q is not in the list", name))
		case len(picked) > 1:
			faults = append(faults, fmt.Errorf("%q is in the list %d times; give an ID, or pass --cluster or --consumer", name, len(picked)))
		case !slices.ContainsFunc(chosen, func(item T) bool { return item.Common().ID == picked[0].Common().ID }):
			chosen = append(chosen, picked[0])
		}
	}
	return chosen, errors.Join(faults...)
}
