package restart

import (
	"slices"
	"testing"
	"time"

	"github.com/secretbus/secretbus/internal/workload"
)

func TestTheCooldownDoublesOnlyWhileASourceFlaps(t *testing.T) {
	const base = 10 * time.Second
	var (
		record workload.Record
		times  []int
	)
	roll := func(source string, now time.Time) {
		record = rolled(record, map[string]workload.Stamp{source: {At: now}}, base, now)
	}
	for second := range 1000 {
		if now := at(float64(second)); !cooledAt(record, "db", base, now).After(now) {
			roll("db", now)
			times = append(times, second)
		}
	}
	if want := []int{0, 10, 30, 70, 150, 310, 610, 910}; !slices.Equal(times, want) {
		t.Errorf("rolled at %v, want %v", times, want)
	}
	check := func(what, source string, now, want time.Time) {
		if got := cooledAt(record, source, base, now); !got.Equal(want) {
			t.Errorf("%s: waits until %s, want %s", what, got, want)
		}
	}
	check("a calm source", "api", at(911), at(920))
	roll("api", at(920))
	check("the flapping source, after another's roll", "db", at(921), at(1210))
	roll("db", at(1400))
	check("the source, once calm", "db", at(1401), at(1410))
	check("a record from a clock far ahead", "db", at(0), time.Time{})
}

func TestTimeoutsAreCountedInARow(t *testing.T) {
	// Rollouts begin a second apart. They are finished (f), or timed out (t), or running (r).
	for states, want := range map[string]struct{ timedOut, counted int }{
		"tt": {2, 2}, "ttf": {0, 3}, "ttftt": {2, 5}, "ttrf": {2, 2}, "tttf": {3, 3}, "ttttt": {3, 3}, "rf": {0, 0},
	} {
		var rollouts []*workload.Workload
		running := len(states)
		for i, state := range slices.Backward([]byte(states)) {
			rollouts = append(rollouts, &workload.Workload{Finished: state == 'f', Record: workload.Record{Last: at(float64(i + 1))}})
			if state == 'r' {
				running = i
			}
		}
		now := at(float64(running) + 60.5)
		got := tally{Through: at(0)}.count(rollouts, time.Minute, now)
		if len(got.TimedOut) != want.timedOut || !got.Through.Equal(at(float64(want.counted))) {
			t.Errorf("%s: got %+v, want %+v", states, got, want)
		}
		if again := got.count(rollouts, time.Minute, now); len(again.TimedOut) != len(got.TimedOut) {
			t.Errorf("%s: counted twice", states)
		}
	}
}
