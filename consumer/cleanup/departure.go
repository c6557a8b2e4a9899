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

func (e record) earliest() time.Time {
	if e.stored.Before(e.Time) {
		return e.stored
	}
	return e.Time
}

// departure is the end of an object's history, from the first event that fired
// a rule since the object was last present. It gets one cleanup, even if sight
// of the object is lost and regained meanwhile.
type departure struct {
	first record
	// since is the event with which the latest one's state began.
	since  record
	latest record
}

// departure finds the departure that the delivered event is part of. There is
// none if the object has come back since, even if it has left again, or if its
// latest event does not fire the rule.
func (r rule) departure(history []record, deliveredID string) (departure, bool) {
	latest := history[len(history)-1]
	if !r.firesOn(latest.Data) {
		return departure{}, false
	}
	d := departure{first: latest, since: latest, latest: latest}
	delivered, unbroken := latest.ID == deliveredID, true
	for _, e := range slices.Backward(history[:len(history)-1]) {
		if e.Data.State == schema.StatePresent || e.Data.UID != latest.Data.UID {
			break
		}
		fires := r.firesOn(e.Data)
		if fires {
			d.first, delivered = e, delivered || e.ID == deliveredID
		}
		if unbroken = unbroken && fires && leadsTo(e.Data.State, d.since.Data.State); unbroken {
			d.since = e
		}
	}
	if !delivered {
		return departure{}, false
	}
	return d, true
}

func leadsTo(before, after schema.State) bool {
	return before == after || before == schema.StateTerminating && after == schema.StateGone
}

// stands reports whether what was judged of a departure holds for the log's
// latest event. A controller may edit a terminating object without pause.
func (r rule) stands(d departure, latest schema.Event) bool {
	was, is := d.latest.Data, latest.Data
	return latest.ID == d.latest.ID || was.State == schema.StateTerminating && is.State == was.State &&
		is.UID == was.UID && is.Paused == was.Paused && r.picks(is)
}

// late reports whether the object may have left long before the first event said so.
func (d departure) late() bool {
	return d.first.Data.Inferred || d.first.Data.State == schema.StateUnauthorized
}

// remaining is how much of the rule's wait is left. Both times are the bus's,
// so no other clock can shorten it.
func (r rule) remaining(d departure, busNow time.Time) time.Duration {
	return d.since.stored.Add(r.after).Sub(busNow)
}

// began is the earliest time that any clock gives for the departure.
func (d departure) began() time.Time {
	began, e := d.first.earliest(), d.first.Data
	if e.State == schema.StateTerminating && !e.DeletionTimestamp.IsZero() && e.DeletionTimestamp.Before(began) {
		return e.DeletionTimestamp
	}
	return began
}
