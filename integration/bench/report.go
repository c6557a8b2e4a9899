package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// report prints progress as it comes, and keeps the figures for the end.
type report struct {
	began   time.Time
	row     string
	machine string
	lines   []string
}

// samples are repeated measurements of one thing.
type samples []float64

func (s *samples) add(value float64) { *s = append(*s, value) }

// quantile is by nearest rank, so it is always a value that was measured.
func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func (s samples) median() float64 { return s.quantile(0.5) }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// target judges a figure. The zero value is none.
type target struct {
	text  string
	holds func(float64) bool
}

func atMost(limit float64) target {
	return target{fmt.Sprint("at most ", limit), func(v float64) bool { return v <= limit }}
}

func atLeast(limit float64) target {
	return target{fmt.Sprint("at least ", limit), func(v float64) bool { return v >= limit }}
}

func below(limit float64) target {
	return target{fmt.Sprint("below ", limit), func(v float64) bool { return v < limit }}
}

func (t target) verdict(value float64) string {
	switch {
	case t.holds == nil:
		return ""
	case t.holds(value):
		return t.text + ": met"
	}
	return t.text + ": MISSED"
}

func (r *report) say(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%4.0fs %-8s %s\n", time.Since(r.began).Seconds(), r.row, fmt.Sprintf(format, args...))
}

// figure records a figure that stands alone.
func (r *report) figure(what, unit string, value float64, t target) {
	r.record(what, amount(value, unit), "", "", t.verdict(value))
}

// ratio records a figure beside the one that it is held against.
func (r *report) ratio(what, unit string, value, against float64, t target) {
	r.record(what, amount(value, unit), amount(against, unit), fmt.Sprintf("%.2f", value/against), t.verdict(value/against))
}

func (r *report) record(cells ...string) {
	r.lines = append(r.lines, r.row+"\t"+strings.Join(cells, "\t"))
	r.say("%s", strings.Join(slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }), " | "))
}

func amount(value float64, unit string) string {
	if value >= 1000 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", math.Min(value, 999), unit)
}

func (r *report) print(w io.Writer) {
	fmt.Fprintf(w, "\n%s\nThe run took %.0f s.\n\n", r.machine, time.Since(r.began).Seconds())
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROW\tWHAT\tSECRETBUS\tAGAINST\tRATIO\tTARGET")
	fmt.Fprintln(table, strings.Join(r.lines, "\n"))
	_ = table.Flush()
}

// describeMachine notes what the figures depend on most.
func (b *bench) describeMachine() error {
	cpu := "unknown CPU"
	info, _ := os.ReadFile("/proc/cpuinfo") // Not every architecture names its model.
	if m := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); m != nil {
		cpu = string(m[1])
	}
	load, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return err
	}
	fsync, err := timeFsync(b.dir)
	if err != nil {
		return err
	}
	b.machine = fmt.Sprintf("%d cores of %s, %s, load average %s at the start; a 1 KiB append and fsync takes %s.",
		runtime.NumCPU(), cpu, runtime.Version(), strings.Fields(string(load))[0], amount(fsync, "ms"))
	b.say("%s", b.machine)
	return nil
}

func timeFsync(dir string) (float64, error) {
	f, err := os.CreateTemp(dir, "fsync-")
	if err != nil {
		return 0, err
	}
	defer f.Close()
	var took samples
	for range 200 {
		began := time.Now()
		if _, err := f.Write(make([]byte, 1<<10)); err != nil {
			return 0, err
		}
		if err := f.Sync(); err != nil {
			return 0, err
		}
		took.add(milliseconds(time.Since(began)))
	}
	return took.median(), nil
}
