package logview

import (
	"cmp"
	"slices"
	"strconv"
	"sync"

	"github.com/secretbus/secretbus/internal/output"
	"github.com/secretbus/secretbus/internal/rerun"
	"github.com/secretbus/secretbus/schema"
)

// Actions prints what a replay did, or would do. It is safe for concurrent use.
type Actions struct {
	view View

	mu    sync.Mutex
	rows  [][]string
	count int
	err   error
}

// Actions starts a list of actions.
func (v View) Actions() *Actions { return &Actions{view: v} }

// Outcome adds a row for each of the outcome's targets.
func (l *Actions) Outcome(o schema.Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count++; l.view.json() {
		l.err = cmp.Or(l.err, output.JSON(l.view.Out, o))
		return
	}
	for _, t := range o.Data.Targets {
		result := string(t.Result)
		if o.Data.DryRun {
			result += " (dry run)"
		}
		l.row(o.Data.Event, target(t), result, t.Reason)
	}
}

// Setback adds a row for work that was not done.
func (l *Actions) Setback(s rerun.Setback) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count++; l.view.json() {
		l.err = cmp.Or(l.err, output.JSON(l.view.Out, s))
		return
	}
	l.row(s.Event, "", s.Result, s.Reason)
}

func (l *Actions) row(e schema.EventRef, target, result, reason string) {
	l.rows = append(l.rows, []string{e.Cluster, e.Path(), strconv.FormatUint(e.Version, 10), target, result, reason})
}

// Finish prints the table, sorted, and a remark on a replay of so many objects.
func (l *Actions) Finish(objects int, applied bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	slices.SortFunc(l.rows, slices.Compare)
	table := output.NewTable(l.view.Out, "CLUSTER", "OBJECT", "VERSION", "TARGET", "RESULT", "REASON")
	for _, row := range l.rows {
		table.Row(output.Plain, row...)
	}
	err := cmp.Or(l.err, table.Flush())
	if l.count == 0 {
		l.view.Warn("Replayed %s: nothing to do.", Count(objects, "object"))
	} else if !applied {
		l.view.Warn("Nothing was changed; --apply does it.")
	}
	return err
}
