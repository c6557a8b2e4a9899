package main

import (
	"fmt"
	"slices"
	"testing"
)

func outline(plan []*fault) (lines []string) {
	for _, f := range plan {
		lines = append(lines, fmt.Sprint(f.lane, f.name, f.due, f.random.Uint64()))
	}
	return lines
}

func TestTheSeedFixesTheFaults(t *testing.T) {
	plan := outline(schedule(7, 200, 10_000))
	if !slices.Equal(plan, outline(schedule(7, 200, 10_000))) || slices.Equal(plan, outline(schedule(8, 200, 10_000))) {
		t.Error("the plan does not follow the seed")
	}
}

func TestEveryKindIsDealtBeforeTheChangesEnd(t *testing.T) {
	quick, slow := deck()
	for _, c := range []struct{ faults, changes, kinds int }{
		{18, 600, len(quick)}, // the short run
		{200, 10_000, len(quick) + len(slow)},
		{200, 1, len(quick) + len(slow)},
	} {
		kinds := map[string]bool{}
		for _, f := range schedule(1, c.faults, c.changes) {
			if kinds[string(f.lane)+f.name] = true; f.due >= c.changes {
				t.Errorf("%+v: fault %d is never due", c, f.number)
			}
		}
		if len(kinds) != c.kinds {
			t.Errorf("%+v: %d kinds", c, len(kinds))
		}
	}
}
