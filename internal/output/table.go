package output

import (
	"cmp"
	"io"
	"strings"
	"unicode/utf8"
)

// Colour is an ANSI colour code.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Faint  Colour = "2"
)

const (
	columnGap = 3
	// rowsPerFlush bounds a long table's memory.
	rowsPerFlush = 1000
)

// Table prints aligned columns in kubectl's manner. It escapes every cell, and
// shows an empty one as "-". Columns only widen from one Flush to the next, so
// it can follow a live stream.
type Table struct {
	w       io.Writer
	colour  bool
	headers []string // until printed
	widths  []int
	rows    []row
	printed bool
	err     error
}

type row struct {
	colour Colour
	cells  []string
}

// NewTable starts a table. One with no rows prints nothing.
func NewTable(w io.Writer, headers ...string) *Table {
	t := &Table{w: w, colour: Colourful(w), headers: headers, widths: make([]int, len(headers))}
	t.widen(headers)
	return t
}

// Row adds a row with one cell per header.
func (t *Table) Row(colour Colour, cells ...string) {
	escaped := make([]string, len(cells))
	for i, cell := range cells {
		escaped[i] = Escape(cmp.Or(cell, "-"))
	}
	t.widen(escaped)
	if t.rows = append(t.rows, row{colour, escaped}); len(t.rows) == rowsPerFlush {
		t.err = t.Flush()
	}
}

// Empty reports whether no row was ever added.
func (t *Table) Empty() bool { return !t.printed && len(t.rows) == 0 }

// Err returns the first error in writing.
func (t *Table) Err() error { return t.err }

// Flush prints the rows so far, and returns the first error in writing.
func (t *Table) Flush() error {
	if len(t.rows) == 0 {
		return t.err
	}
	var b strings.Builder
	if !t.printed {
		t.write(&b, row{cells: t.headers})
	}
	for _, r := range t.rows {
		t.write(&b, r)
	}
	if t.printed, t.rows = true, t.rows[:0]; t.err == nil {
		_, t.err = io.WriteString(t.w, b.String())
	}
	return t.err
}

func (t *Table) widen(cells []string) {
	for i, cell := range cells {
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cell))
	}
}

func (t *Table) write(b *strings.Builder, r row) {
	coloured := t.colour && r.colour != Plain
	if coloured {
		b.WriteString("\x1b[" + string(r.colour) + "m")
	}
	for i, cell := range r.cells {
		b.WriteString(cell)
		if i < len(r.cells)-1 {
			b.WriteString(strings.Repeat(" ", t.widths[i]-utf8.RuneCountInString(cell)+columnGap))
		}
	}
	if coloured {
		b.WriteString("\x1b[0m")
	}
	b.WriteByte('\n')
}
