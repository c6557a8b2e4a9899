package logview

import (
	"bufio"
	"strconv"
	"time"

	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/output"
	"github.com/secretbus/secretbus/schema"
)

// State prints how each object stood at a moment, and what the log cannot tell.
func (v View) State(s eventlog.State, at time.Time) error {
	defer v.stateRemarks(s, at)
	if v.json() {
		lines := bufio.NewWriter(v.Out)
		for _, r := range s.Known {
			_ = writeLine(lines, r.JSON)
		}
		return lines.Flush()
	}
	table := output.NewTable(v.Out, "CLUSTER", "OBJECT", "STATE", "VERSION", "KEYS", "CHANGED", "LAST EVENT")
	for _, r := range s.Known {
		d := r.Event.Data
		shade, keys := output.Plain, strconv.Itoa(len(d.Keys))
		if d.State != schema.StatePresent && d.State != schema.StateTerminating {
			shade, keys = output.Faint, ""
		} else if d.KeysOmitted {
			keys = "many"
		}
		table.Row(shade, d.Cluster, d.Path(), string(d.State)+marks(d), version(r.Event), keys, stamp(d.ChangedAt), stamp(r.Event.Time))
	}
	for _, r := range s.CutOff {
		table.Row(output.Yellow, r.Event.Data.Cluster, r.Event.Data.Path(), "unknown", "", "", "", "")
	}
	return table.Flush()
}

func (v View) stateRemarks(s eventlog.State, at time.Time) {
	switch {
	case len(s.CutOff) > 0:
		first := s.CutOff[0].Event
		v.Warn("Retention has cut off %s for %s, whose state then is unknown. The history of %s now begins at %s.",
			stamp(at), Count(len(s.CutOff), "object"), eventlog.Name(first.Data.Object), exactStamp(first.Time))
	case !at.IsZero() && at.Before(s.Begins):
		v.Warn("The log says nothing of %s: the first matching event is of %s.", stamp(at), exactStamp(s.Begins))
	case len(s.Known) == 0:
		v.Warn("No objects match.")
	}
	for _, p := range s.Pruned {
		v.Warn("Objects of cluster %s that were deleted up to %s have been pruned, and are not shown.", p.Cluster, stamp(p.Until))
	}
}
