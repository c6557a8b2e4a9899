package cleanup

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/secretbus/secretbus/schema"
)

// lossesAt makes each loss another object's.
func lossesAt(seconds ...float64) []loss {
	losses := make([]loss, len(seconds))
	for i, s := range seconds {
		losses[i] = loss{strconv.Itoa(i), at(s), at(s)}
	}
	return losses
}

func TestBreaker(t *testing.T) {
	b := Breaker{Max: 2, Window: time.Minute}
	own := loss{"own", at(0), at(0)}
	for name, tc := range map[string]struct {
		others []loss
		reset  time.Time
		trips  bool
	}{
		"alone":                          {},
		"as many as allowed":             {others: append(lossesAt(1), own)},
		"the last of a burst":            {others: lossesAt(-2, -1), trips: true},
		"the first of a burst":           {others: lossesAt(1, 2), trips: true},
		"at the window's edge":           {others: lossesAt(-30, 30), trips: true},
		"spread over two windows":        {others: lossesAt(-40, 40)},
		"a burst long before":            {others: lossesAt(-100, -99, -98)},
		"a burst long after":             {others: lossesAt(100, 101, 102)},
		"deleting, then deleted":         {others: []loss{{"a", at(1), at(1)}, {"a", at(2), at(2)}, {"own", at(3), at(3)}}},
		"spread out, imported at once":   {others: []loss{{"a", at(-500), at(0)}, {"b", at(500), at(0)}}},
		"after a released burst":         {others: lossesAt(-5, -4, -3), reset: at(-1)},
		"a new burst after a release":    {others: lossesAt(-5, 1, 2), reset: at(-1), trips: true},
		"another of the burst, released": {others: lossesAt(-2, -1), reset: at(10), trips: true},
	} {
		if _, trips := b.burst(own, tc.others, tc.reset); trips != tc.trips {
			t.Errorf("%s: trips = %t", name, trips)
		}
	}
}

func TestBreakerAgreesWithCountingEveryWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := Breaker{Max: rapid.IntRange(1, 4).Draw(t, "max"), Window: 10 * time.Second}
		all := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) loss {
			when := at(float64(rapid.IntRange(0, 40).Draw(t, "second")))
			return loss{strconv.Itoa(rapid.IntRange(0, 6).Draw(t, "object")), when, when}
		}), 1, 12).Draw(t, "losses")
		own, want := all[0], false
		for from := own.at.Add(-b.Window); !from.After(own.at); from = from.Add(time.Second) {
			objects := map[string]bool{}
			for _, l := range all {
				if (span{from, from.Add(b.Window)}).holds(l.at) {
					objects[l.object] = true
				}
			}
			want = want || len(objects) > b.Max
		}
		burst, got := b.burst(own, all, time.Time{})
		if got != want || (got && !burst.holds(own.stored)) {
			t.Fatalf("trips = %t over %v, want %t", got, burst, want)
		}
	})
}

func TestTripsJoinAndStayBounded(t *testing.T) {
	known := trips{}.with(span{at(0), at(10)}).with(span{at(50), at(60)}).with(span{at(5), at(20)})
	if want := []span{{at(50), at(60)}, {at(0), at(20)}}; !slices.Equal(known.Bursts, want) {
		t.Errorf("got %v, want %v", known.Bursts, want)
	}
	if !known.holds(loss{stored: at(20)}) || known.holds(loss{stored: at(21)}) {
		t.Error("a burst holds other losses than its own")
	}
	for i := range 2 * keptTrips {
		known = known.with(span{at(float64(100 + i)), at(float64(100 + i))})
	}
	if len(known.Bursts) != keptTrips || !known.holds(loss{stored: at(99 + 2*keptTrips)}) {
		t.Errorf("keeps %d bursts, or not the newest", len(known.Bursts))
	}
}

func TestWhatTheBreakerCounts(t *testing.T) {
	for _, tc := range []struct {
		event        schema.Type
		state, began schema.State
		want         bool
	}{
		{schema.TypeDeleted, "gone", "gone", true},
		{schema.TypeDeleting, "terminating", "gone", true},
		{schema.TypeUpdated, "terminating", "terminating", false},
		{schema.TypeUnwatched, "unwatched", "gone", false},
		{schema.TypeAbsent, "absent", "gone", false},
		{schema.TypeAbsent, "absent", "absent", true},
		{schema.TypeUnauthorized, "unauthorized", "unauthorized", true},
	} {
		if counts(schema.Event{Type: tc.event, Data: schema.Data{State: tc.state}}, tc.began) != tc.want {
			t.Errorf("%s, for a departure that is %s: counts = %t", tc.event, tc.began, !tc.want)
		}
	}
}
