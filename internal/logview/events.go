// Package logview prints what the commands that read the log have found.
package logview

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/output"
	"github.com/secretbus/secretbus/schema"
)

// View is where results and remarks go.
type View struct {
	Out, Err io.Writer
	Format   output.Format
}

// Warn writes a remark to the error stream. It is an [eventlog.Warn].
func (v View) Warn(format string, args ...any) {
	wipe := ""
	if output.IsTerminal(v.Err) {
		wipe = wipeLine
	}
	fmt.Fprintln(v.Err, wipe+output.Escape(fmt.Sprintf(format, args...)))
}

func (v View) json() bool { return v.Format == output.FormatJSON }

// Events prints a stream of events.
type Events struct {
	lines *bufio.Writer
	table *output.Table
	// Count is how many were added.
	Count int
}

// Events starts a list of events.
func (v View) Events() *Events {
	if v.json() {
		return &Events{lines: bufio.NewWriter(v.Out)}
	}
	return &Events{table: output.NewTable(v.Out, "TIME", "CLUSTER", "EVENT", "VERSION", "OBJECT", "CHANGED")}
}

// Add prints an event, at the latest by the next Flush.
func (l *Events) Add(r eventlog.Record) error {
	if l.Count++; l.lines != nil {
		return writeLine(l.lines, r.JSON)
	}
	e := r.Event
	l.table.Row(colour(e), stamp(e.Time), e.Data.Cluster, what(e), version(e), e.Data.Path(), changed(e))
	return l.table.Err()
}

// Flush prints what was added.
func (l *Events) Flush() error {
	if l.lines != nil {
		return l.lines.Flush()
	}
	return l.table.Flush()
}

func writeLine(w *bufio.Writer, line []byte) error {
	// The writer keeps its first error.
	_, _ = w.Write(line)
	return w.WriteByte('\n')
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// exactStamp can be given to --at, and picks that very event.
func exactStamp(t time.Time) string {
	if t.Nanosecond()%int(time.Microsecond) != 0 {
		return t.UTC().Format(time.RFC3339Nano)
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000Z")
}

func version(e schema.Event) string { return strconv.FormatUint(e.Data.Version, 10) }

func what(e schema.Event) string { return eventlog.ShortType(e.Type) + marks(e.Data) }

func marks(d schema.Data) (text string) {
	if d.Inferred {
		text += ",inferred"
	}
	if d.Paused {
		text += ",paused"
	}
	return text
}

func changed(e schema.Event) string {
	const shown = 8
	d := e.Data
	if d.KeysOmitted && len(d.Changed) == 0 && d.ChangedAt.Equal(e.Time) {
		return "(too many keys to list)"
	}
	keys := slices.Clone(d.Changed[:min(shown, len(d.Changed))])
	for i, key := range keys {
		if _, removed := d.Removed[key]; removed {
			keys[i] += "(removed)"
		}
	}
	if more := len(d.Changed) - shown; more > 0 {
		return fmt.Sprintf("%s + %d more", strings.Join(keys, ","), more)
	}
	return strings.Join(keys, ",")
}

func colour(e schema.Event) output.Colour {
	switch e.Type {
	case schema.TypeCreated:
		return output.Green
	case schema.TypeUpdated:
		return output.Yellow
	case schema.TypeDeleting, schema.TypeDeleted, schema.TypeUnauthorized:
		return output.Red
	}
	return output.Plain
}

// Count spells out a number of things: "1 event", "2 events".
func Count[N int | uint64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
