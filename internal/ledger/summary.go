package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
)

// Summary is all that the bucket says of one consumer.
type Summary struct {
	State
	// Active says that an instance holds the lease.
	Active bool
	// LastSeen is when an instance last wrote the state.
	LastSeen time.Time
	// Pause is nil unless the consumer is paused.
	Pause   *Pause
	Held    []Held
	Letters []Letter
	// Orders holds those not yet carried out, by the ID of what they concern.
	Orders map[string]Order
}

// Ordered returns the action that waits to be carried out on an event, or "".
func (s Summary) Ordered(id, eventID string) Action {
	if o := s.Orders[id]; o.EventID == eventID {
		return o.Action
	}
	return ""
}

func active(s State, e bus.Entry, now time.Time) bool {
	return s.Holder != "" && now.Sub(e.Stored) < LeaseTime
}

// List returns every consumer on the bus, by cluster and name.
func List(ctx context.Context, b *bus.Bus) ([]Summary, error) {
	now, err := b.Consumers.Now(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := b.Consumers.List(ctx)
	if err != nil {
		return nil, err
	}
	var (
		all  []Summary
		last string
	)
	// Sorted keys keep each consumer's entries together.
	for _, e := range entries {
		prefix, section, id := split(e.Key)
		if prefix != last {
			all, last = append(all, Summary{Orders: map[string]Order{}}), prefix
		}
		if err := all[len(all)-1].add(section, id, e, now); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(all, func(s Summary) bool { return s.Name == "" }), nil
}

func (s *Summary) add(section, id string, e bus.Entry, now time.Time) (err error) {
	switch section {
	case sectionState:
		s.State, err = bus.Decode[State](e)
		s.Active, s.LastSeen = active(s.State, e, now), e.Stored
	case sectionPause:
		// Whatever the key holds, it pauses.
		pause, _ := bus.Decode[Pause](e)
		s.Pause = &pause
	case sectionHeld:
		s.Held, err = appendDecoded(s.Held, e)
	case sectionDead:
		s.Letters, err = appendDecoded(s.Letters, e)
	case sectionOrder:
		s.Orders[id], err = bus.Decode[Order](e)
	}
	return err
}

func appendDecoded[T any](list []T, e bus.Entry) ([]T, error) {
	item, err := bus.Decode[T](e)
	return append(list, item), err
}

// Lag counts the events that a consumer has not read, plus the objects that it
// has read and not finished. Held work is not lag.
func Lag(ctx context.Context, b *bus.Bus, s State) (uint64, error) {
	unread, err := b.Events.Count(ctx, bus.Query{Subjects: s.Subjects, After: s.Cursor})
	return unread + uint64(len(s.Pending)), err
}
