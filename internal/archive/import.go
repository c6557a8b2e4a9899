package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
)

// Imported sums up an import.
type Imported struct {
	// Added counts the events stored, or those that a dry run would store.
	Added int `json:"added"`
	// Present counts the events that the log holds, or has gone past.
	Present int `json:"present"`
	// Skipped counts the events of a later release that name no object.
	Skipped int  `json:"skipped"`
	DryRun  bool `json:"dryRun,omitempty"`
}

// ImportOptions are the settings of [Import]. Both functions are required.
type ImportOptions struct {
	// DryRun checks the file against the log, and stores nothing.
	DryRun   bool
	Progress Progress
	Warn     eventlog.Warn
}

// marker lies at bus.ImportKey while an import is unfinished.
type marker struct {
	File string `json:"file"`
	// Digest covers the file's events, however they are packed.
	Digest  string    `json:"digest"`
	Started time.Time `json:"started"`
}

// Import adds the file's events to the log, whose streams must exist. It stores
// nothing unless the whole file is sound and agrees with the log. Called again
// with the same events, it finishes what is left.
func Import(ctx context.Context, b *bus.Bus, file *File, o ImportOptions) (Imported, error) {
	if err := file.keep(ctx); err != nil {
		return Imported{}, err
	}
	entry, err := b.Clusters.Get(ctx, bus.ImportKey)
	if err != nil {
		return Imported{}, err
	}
	p, err := makePlan(ctx, b, file, o)
	if err != nil {
		return Imported{}, fmt.Errorf("%w; nothing was stored", err)
	}
	if err := checkResume(entry, p.digest); err != nil {
		return Imported{}, err
	}
	if p.sum.DryRun = o.DryRun; o.DryRun || (p.sum.Added == 0 && entry.Value == nil) {
		return p.sum, nil
	}
	if entry.Value == nil {
		m := marker{File: file.name, Digest: p.digest, Started: time.Now().UTC()}
		entry.Revision, err = b.Clusters.Swap(ctx, bus.ImportKey, m, entry.Revision)
		if errors.Is(err, bus.ErrConflict) {
			return Imported{}, errors.New("another import began meanwhile; nothing was stored; run this one again when it is done")
		}
	}
	if err == nil {
		err = p.store(ctx, newWriter(b, rand.Text()), file, o.Progress)
	}
	if err == nil {
		err = unmark(ctx, b, entry.Revision)
	}
	if err != nil {
		return Imported{}, fmt.Errorf("%w\nThe import is unfinished, and producers and consumers wait for it. "+
			"Run it again to finish it, or `secretbus import --abandon` to go on with what is stored", err)
	}
	return p.sum, nil
}

// checkResume keeps one file from declaring another's import finished.
func checkResume(entry bus.Entry, digest string) error {
	if entry.Value == nil {
		return nil
	}
	if m, _ := bus.Decode[marker](entry); m.Digest != digest {
		return fmt.Errorf("an import of other events (%s, begun %s) is unfinished; nothing was stored. "+
			"Import those again to finish it, or run `secretbus import --abandon` first", m.File, entry.Stored.UTC().Format(time.RFC3339))
	}
	return nil
}

func unmark(ctx context.Context, b *bus.Bus, revision uint64) error {
	return persist(ctx, func() error {
		// A conflict means that the mark is gone, or is a later import's.
		if err := b.Clusters.DeleteIf(ctx, bus.ImportKey, revision); !errors.Is(err, bus.ErrConflict) {
			return err
		}
		return nil
	})
}

// Abandon declares an unfinished import over, and keeps what it stored. It
// reports whether there was one.
func Abandon(ctx context.Context, b *bus.Bus) (bool, error) {
	entry, err := b.Clusters.Get(ctx, bus.ImportKey)
	if err != nil || entry.Value == nil {
		return false, err
	}
	return true, unmark(ctx, b, entry.Revision)
}

// store reads the file again, and writes the lines that the plan found new.
func (p *plan) store(ctx context.Context, w *writer, file *File, progress Progress) error {
	changed := fmt.Errorf("%s changed while it was read", file.name)
	if err := w.start(ctx); err != nil {
		return err
	}
	digest, sent := newFileDigest(), 0
	err := file.Scan(ctx, nil, func(r eventlog.Record) error {
		o := p.objects[r.Subject]
		switch {
		case !r.Placed && r.Unknown():
			return nil
		case !r.Placed || o == nil:
			return changed
		}
		if digest.add(r); r.Line <= o.presentUpTo {
			return nil
		}
		sent++
		progress("storing", sent, p.sum.Added)
		return w.send(ctx, r, &o.guard)
	})
	if err != nil {
		return err
	}
	if digest.String() != p.digest {
		return changed
	}
	return w.flush(ctx)
}
