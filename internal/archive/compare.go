package archive

import (
	"cmp"
	"context"
	"slices"

	"github.com/secretbus/secretbus/internal/eventlog"
)

// suspectsAtOnce bounds the events held while looking for a conflicting line.
const suspectsAtOnce = 200

// compare refuses a file that has another event than the log under one version.
// A checksum per object finds the suspects, and only those are read in detail.
func (p *plan) compare(ctx context.Context, log eventlog.Live, file *File) error {
	if p.sum.Present == 0 {
		return nil
	}
	err := log.Scan(ctx, nil, func(r eventlog.Record) error {
		o, version := p.objects[r.Subject], r.Event.Data.Version
		if r.Err == nil && o != nil && o.log.has(version) && o.file.has(version) {
			o.balance ^= identity(r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	var suspects []string
	for subject, o := range p.objects {
		if o.balance != 0 {
			suspects = append(suspects, subject)
		}
	}
	slices.SortFunc(suspects, func(a, b string) int { return cmp.Compare(p.objects[a].sharedFrom, p.objects[b].sharedFrom) })
	for subjects := range slices.Chunk(suspects, suspectsAtOnce) {
		if err := findConflict(ctx, log, file, subjects); err != nil {
			return err
		}
	}
	return nil
}

// findConflict finds none if one side merely lacks a version that the other has.
func findConflict(ctx context.Context, log eventlog.Live, file *File, subjects []string) error {
	type slot struct {
		subject string
		version uint64
	}
	stored := map[slot]uint64{}
	err := log.Scan(ctx, subjects, func(r eventlog.Record) error {
		if r.Err == nil {
			stored[slot{r.Subject, r.Event.Data.Version}] = identity(r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return file.Scan(ctx, nil, func(r eventlog.Record) error {
		if have, ok := stored[slot{r.Subject, r.Event.Data.Version}]; ok && r.Err == nil && have != identity(r) {
			return refusal(file, r.Line, conflict(r, "is another event there"))
		}
		return nil
	})
}
