package cleanup

import (
	"slices"
	"time"

	"github.com/secretbus/secretbus/schema"
)

// record is an event and when the bus stored it, by the bus's clock.
type record struct {
	schema.Event
	stored time.Time
}

// departure is the unbroken run of events, at the end of an object's history,
// that fire a rule. It gets one cleanup, however many events it has.
type departure struct{ first, latest record }

// departure finds the run that the delivered event is part of. There is none
// if the object has come back since, even if it has left again.
func (r rule) departure(history []record, deliveredID string) (departure, bool) {
	start := len(history)
	for start > 0 && r.firesOn(history[start-1].Data) &&
		(start == len(history) || leadsTo(history[start-1].Data, history[start].Data)) {
		start--
	}
	run := history[start:]
	if !slices.ContainsFunc(run, func(e record) bool { return e.ID == deliveredID }) {
		return departure{}, false
	}
	return departure{first: run[0], latest: run[len(run)-1]}, true
}

func leadsTo(before, after schema.Data) bool {
	return before.UID == after.UID &&
		(before.State == after.State || before.State == schema.StateTerminating && after.State == schema.StateGone)
}

// remaining is how much of the rule's wait is left. Both times are the bus's,
// so no other clock can shorten it.
func (r rule) remaining(d departure, busNow time.Time) time.Duration {
	return d.first.stored.Add(r.after).Sub(busNow)
}

// began is the earliest time that any clock gives for the departure.
func (d departure) began() time.Time {
	times := []time.Time{d.first.Time, d.first.stored}
	if e := d.first.Data; e.State == schema.StateTerminating && !e.DeletionTimestamp.IsZero() {
		times = append(times, e.DeletionTimestamp)
	}
	return slices.MinFunc(times, time.Time.Compare)
}
