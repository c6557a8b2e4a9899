package logview

import (
	"fmt"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/output"
)

// Exported sums up an export on the error stream. A backup of one cluster must
// not pass for the whole, so that is said even where nobody watches.
func (v View) Exported(sum archive.Exported, cluster string) {
	if cluster != "" {
		v.Warn("Exported %s of cluster %s; --all-clusters exports every cluster.", Count(sum.Events, "event"), cluster)
	} else if output.IsTerminal(v.Err) {
		v.Warn("Exported %s.", Count(sum.Events, "event"))
	}
	if sum.Junk > 0 {
		v.Warn("Warning: left out %s of junk, which `secretbus verify` lists.", Count(sum.Junk, "message"))
	}
	if sum.Unplaced > 0 {
		v.Warn("Warning: this export is incomplete. It lacks %s of a type that this release cannot place; export with a later one.",
			Count(sum.Unplaced, "event"))
	}
}

// Imported sums up an import.
func (v View) Imported(sum archive.Imported) error {
	if v.json() {
		return output.JSON(v.Out, sum)
	}
	text := "Imported "
	if sum.DryRun {
		text = "Would import "
	}
	text += Count(sum.Added, "event")
	if sum.Present > 0 {
		text += fmt.Sprintf("; the log already had %d", sum.Present)
	}
	if sum.Skipped > 0 {
		text += fmt.Sprintf("; left out %d of an unknown type", sum.Skipped)
	}
	_, err := fmt.Fprintln(v.Out, text+".")
	return err
}
