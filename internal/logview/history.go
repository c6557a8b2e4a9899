package logview

import (
	"bufio"
	"cmp"
	"slices"

	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/output"
	"github.com/secretbus/secretbus/schema"
)

// History prints each event with what it led to, and says where retention has
// removed events that the filter might have picked.
func (v View) History(h eventlog.History, f eventlog.Filter) error {
	for _, first := range h.Firsts {
		if first.Data.Version > 1 && f.Since.Before(first.Time) {
			v.Warn("The history of %s begins at version %d; the events before it were removed.", eventlog.Name(first.Data.Object), first.Data.Version)
		}
	}
	if len(h.Steps) == 0 {
		v.Warn("No events match.")
	}
	if v.json() {
		lines := bufio.NewWriter(v.Out)
		for _, step := range h.Steps {
			_ = writeLine(lines, step.WithOutcomes())
		}
		return lines.Flush()
	}
	// One object needs no column to name it.
	columns := func(cells ...string) []string {
		if len(h.Firsts) == 1 {
			return slices.Delete(cells, 1, 3)
		}
		return cells
	}
	table := output.NewTable(v.Out, columns("TIME", "CLUSTER", "OBJECT", "VERSION", "EVENT", "CHANGED", "LED TO")...)
	for _, step := range h.Steps {
		e := step.Event
		row := []string{exactStamp(e.Time), e.Data.Cluster, e.Data.Path(), version(e), what(e), changed(e)}
		for _, effect := range effects(step) {
			table.Row(colour(e), columns(append(row, effect)...)...)
			row = slices.Repeat([]string{" "}, len(row))
		}
	}
	return table.Flush()
}

// effects has a line for each target, or one empty line.
func effects(step eventlog.Step) []string {
	var lines []string
	for _, o := range step.Outcomes {
		for _, t := range o.Data.Targets {
			line := string(t.Result) + " " + target(t)
			if o.Data.Cluster != step.Event.Data.Cluster {
				line += " in cluster " + o.Data.Cluster
			}
			if o.Data.DryRun {
				line += " (dry run)"
			}
			// Why a restart or a deletion happened is the event itself.
			if t.Reason != "" && t.Result != schema.ResultRestarted && t.Result != schema.ResultDeleted {
				line += ": " + t.Reason
			}
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return []string{""}
	}
	return lines
}

func target(t schema.Target) string {
	return schema.Object{APIVersion: t.APIVersion, Kind: t.Kind, Namespace: t.Namespace, Name: cmp.Or(t.Name, "{"+t.Selector+"}")}.Path()
}
