package roster

import (
	"testing"
	"time"
)

func TestBlindSince(t *testing.T) {
	at := func(seconds int) time.Time { return time.Unix(int64(seconds), 0) }
	// Seen until 110, then from 1000 to 2000.
	known := sight{}.after(at(100), at(110)).after(at(110), at(1000)).after(at(1990), at(2000))
	for name, tc := range map[string]struct{ stored, want time.Time }{
		"before the outage":          {at(120), time.Time{}},
		"found by the list after it": {at(999), at(140)},
		"stored just after the sync": {at(1005), at(140)},
		"long after it":              {at(1500), time.Time{}},
		"between two notes":          {at(2015), time.Time{}},
		"in an outage that goes on":  {at(5000), at(2030)},
	} {
		if got := known.blindSince(at(2000), tc.stored); !got.Equal(tc.want) {
			t.Errorf("%s: blind since %s, want %s", name, got, tc.want)
		}
	}
	for i := range 2 * keptOutages {
		known = known.after(at(1000*i), at(1000*i+500))
	}
	if len(known.Outages) != keptOutages {
		t.Errorf("keeps %d outages", len(known.Outages))
	}
}
