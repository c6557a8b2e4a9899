package logview

import (
	"fmt"
	"time"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/output"
)

const (
	wipeLine    = "\r\x1b[K"
	redrawEvery = 200 * time.Millisecond
)

// Progress keeps one line up to date on the error stream, if that is a
// terminal. Call wipe before printing anything else.
func (v View) Progress() (report archive.Progress, wipe func()) {
	if !output.IsTerminal(v.Err) {
		return func(string, int, int) {}, func() {}
	}
	var drawn time.Time
	report = func(step string, done, total int) {
		if time.Since(drawn) < redrawEvery {
			return
		}
		if drawn = time.Now(); total > 0 {
			fmt.Fprintf(v.Err, "%s%s: %d of %d (%d%%)", wipeLine, step, done, total, 100*done/total)
		} else {
			fmt.Fprintf(v.Err, "%s%s: %d", wipeLine, step, done)
		}
	}
	return report, func() { fmt.Fprint(v.Err, wipeLine) }
}
