package cleanup

import (
	"slices"
	"time"

	"github.com/secretbus/secretbus/schema"
)

// keptTrips bounds the stored spans. Older bursts are still found in the log.
const keptTrips = 100

// loss is one object's leaving, as the breaker counts it.
type loss struct {
	object     string
	at, stored time.Time
}

func lossOf(e record) loss { return loss{e.Data.Path(), e.Time, e.stored} }

// span is a stretch of the log, by the bus's clock.
type span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (s span) holds(t time.Time) bool { return !t.Before(s.From) && !t.After(s.To) }

func (s span) join(o span) span {
	if o.From.Before(s.From) {
		s.From = o.From
	}
	if o.To.After(s.To) {
		s.To = o.To
	}
	return s
}

// trips is the breaker's stored state for one cluster and kind.
type trips struct {
	// Bursts stay known after their events are pruned.
	Bursts []span `json:"bursts,omitempty"`
	// Reset is when an operator last released a cleanup that the breaker held.
	Reset time.Time `json:"reset,omitzero"`
}

func (t trips) holds(l loss) bool {
	return slices.ContainsFunc(t.Bursts, func(s span) bool { return s.holds(l.stored) })
}

func (t trips) with(burst span) trips {
	var bursts []span
	for _, s := range t.Bursts {
		if s.To.Before(burst.From) || s.From.After(burst.To) {
			bursts = append(bursts, s)
		} else {
			burst = burst.join(s)
		}
	}
	bursts = append(bursts, burst)
	t.Bursts = bursts[max(0, len(bursts)-keptTrips):]
	return t
}

// counts reports whether an event adds to the count for a departure that began
// in the given state. One expired token makes many objects unauthorized.
func counts(e schema.Event, began schema.State) bool {
	switch e.Type {
	case schema.TypeDeleting, schema.TypeDeleted:
		return true
	case schema.TypeAbsent, schema.TypeUnauthorized:
		return e.Data.State == began
	}
	return false
}

// burst finds a window that holds own and more than Max objects in all. Later
// losses count too, so the first of many is held like the rest. After a reset
// the count starts again, but only for what comes after it.
func (b Breaker) burst(own loss, others []loss, reset time.Time) (span, bool) {
	losses := []loss{own}
	for _, l := range others {
		forgiven := own.stored.After(reset) && !l.stored.After(reset)
		if !forgiven && l.at.Sub(own.at).Abs() <= b.Window {
			losses = append(losses, l)
		}
	}
	slices.SortFunc(losses, func(a, b loss) int { return a.at.Compare(b.at) })

	inWindow, end := map[string]int{}, 0
	for start, first := range losses {
		if first.at.After(own.at) {
			break
		}
		for ; end < len(losses) && losses[end].at.Sub(first.at) <= b.Window; end++ {
			inWindow[losses[end].object]++
		}
		if len(inWindow) > b.Max {
			burst := span{own.stored, own.stored}
			for _, l := range losses[start:end] {
				burst = burst.join(span{l.stored, l.stored})
			}
			return burst, true
		}
		if inWindow[first.object]--; inWindow[first.object] == 0 {
			delete(inWindow, first.object)
		}
	}
	return span{}, false
}
