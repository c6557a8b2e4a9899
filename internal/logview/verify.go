package logview

import (
	"fmt"

	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/output"
)

// Faults prints what a check finds.
type Faults struct {
	view  View
	table *output.Table
}

// Faults starts a list of faults.
func (v View) Faults() Faults {
	return Faults{v, output.NewTable(v.Out, "WHERE", "FAULT", "SUBJECT", "DETAIL")}
}

// Add prints a fault, at the latest by Finish.
func (l Faults) Add(f eventlog.Fault) error {
	if l.view.json() {
		return output.JSON(l.view.Out, f)
	}
	var where string
	if f.Line > 0 {
		where = fmt.Sprint("line ", f.Line)
	} else if f.Sequence > 0 {
		where = fmt.Sprint("sequence ", f.Sequence)
	}
	l.table.Row(output.Red, where, string(f.Problem), f.Subject, f.Detail)
	return l.table.Err()
}

// Flush prints what was added.
func (l Faults) Flush() error { return l.table.Flush() }

// Verdict prints the sum of a check.
func (v View) Verdict(sum eventlog.Verdict) error {
	if sum == (eventlog.Verdict{}) {
		v.Warn("Warning: found no events at all. If this is a backup, its export may have failed.")
	}
	if v.json() {
		return output.JSON(v.Out, sum)
	}
	text := fmt.Sprintf("Checked %s of %s: %s.", Count(sum.Events, "event"), Count(sum.Objects, "object"), Count(sum.Faults, "fault"))
	if sum.Trimmed > 0 {
		text += fmt.Sprintf("\nRetention has trimmed the history of %s, which is no fault.", Count(sum.Trimmed, "object"))
	}
	if sum.Unknown > 0 {
		text += fmt.Sprintf("\nSkipped %s of a type that this release does not know.", Count(sum.Unknown, "event"))
	}
	_, err := fmt.Fprintln(v.Out, text)
	return err
}
