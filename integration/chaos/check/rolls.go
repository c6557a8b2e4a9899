package check

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// checkRolls follows a workload's stamps. A stamp is believed only as far as
// the driver's record bears it out: it must name a write from before the roll,
// and that write must differ in what the workload uses.
func (c *checker) checkRolls(w Workload) {
	// at holds, for each source, the write that the pods were last started for.
	at := make([]int, len(w.Sources))
	for i := 1; i < len(w.Seen); i++ {
		seen := w.Seen[i]
		stamps := map[string]string{}
		if err := json.Unmarshal([]byte(seen.RestartedFor), &stamps); err != nil {
			c.fail(RollExtra, w.Name, "generation %d does not say what it was rolled for: %v", seen.Generation, err)
		}
		changes := 0
		for j, source := range w.Sources {
			to, err := c.stamped(source.Path, stamps[source.Path])
			switch {
			case err != nil:
				c.fail(RollExtra, w.Name, "generation %d: %v", seen.Generation, err)
			case to < at[j]:
				c.fail(RollExtra, w.Name, "generation %d puts an older stamp back for %s", seen.Generation, source.Path)
			case c.Writes[source.Path][to].Revision > seen.Revision:
				c.fail(RollExtra, w.Name, "generation %d came before the change of %s that it names", seen.Generation, source.Path)
			default:
				changes += len(slices.Compact(c.views(source)[at[j]:to+1])) - 1
				at[j] = to
			}
		}
		// Generations are skipped only where the observer had to list again.
		rolls := int(seen.Generation - w.Seen[i-1].Generation)
		if c.report.Rolls += rolls; rolls > changes {
			c.fail(RollExtra, w.Name, "%d roll(s) up to generation %d, for %d change(s) to what it uses", rolls, seen.Generation, changes)
		}
	}
	for j, source := range w.Sources {
		views, writes := c.views(source), c.Writes[source.Path]
		// New pods could not start without a required Secret.
		blocked := !source.Optional && writes[len(writes)-1].Deleted
		// Pods that were started without their key lose nothing when its Secret goes.
		unaffected := views[at[j]] == "=" && views[len(views)-1] == "gone"
		if !blocked && !unaffected && views[at[j]] != views[len(views)-1] {
			c.fail(RollOwed, w.Name, "last rolled for revision %d of %s, which has changed since", writes[at[j]].Revision, source.Path)
		}
	}
}

// stamped returns the index of the write that a stamp names. No stamp names the baseline.
func (c *checker) stamped(path, stamp string) (int, error) {
	if stamp == "" {
		return 0, nil
	}
	text, gone := strings.CutPrefix(stamp, "gone ")
	if when, err := time.Parse(time.RFC3339Nano, text); err == nil {
		for _, e := range c.events[path] {
			if e.gone() == gone && (e.Time.Equal(when) || (!gone && e.Data.ChangedAt.Equal(when))) {
				if at := c.locate(e); at >= 0 {
					return at, nil
				}
			}
		}
	}
	return 0, fmt.Errorf("the stamp %q names no change of %s", stamp, path)
}

// views returns what pods would get from a source after each of its writes.
func (c *checker) views(s Source) []string {
	var views []string
	for _, w := range c.Writes[s.Path] {
		switch {
		case w.Deleted && s.Optional:
			views = append(views, "gone")
		case w.Deleted:
			// The old pods stay.
			views = append(views, views[len(views)-1])
		case s.Key != "":
			views = append(views, "="+w.Data[s.Key])
		default:
			views = append(views, fmt.Sprint(w.Data))
		}
	}
	return views
}
