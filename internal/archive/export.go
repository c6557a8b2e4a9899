package archive

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/secretbus/secretbus/internal/eventlog"
)

// Progress hears how many events a step has done, and of how many if that is known.
type Progress func(step string, done, total int)

// Exported sums up an export.
type Exported struct {
	Events int
	// Junk counts the messages left out because they are no events.
	Junk int
	// Unplaced counts the events of a later release that were left out because
	// they do not name the object of their subject.
	Unplaced int
}

// Export writes the picked events to w, one a line and in the log's order. It
// refuses a log that is only partly imported.
func Export(ctx context.Context, log eventlog.Live, f eventlog.Filter, w io.Writer, progress Progress) (Exported, error) {
	var sum Exported
	out := bufio.NewWriterSize(w, bufferSize)
	err := log.ScanWhole(ctx, f.Subjects(), func(r eventlog.Record) error {
		switch {
		case !r.Placed && r.Unknown():
			sum.Unplaced++
		case !r.Placed:
			sum.Junk++
		case f.Picks(r.Event):
			sum.Events++
			progress("exporting", sum.Events, 0)
			// The writer keeps its first error.
			_, _ = out.Write(r.JSON)
			return out.WriteByte('\n')
		}
		return nil
	})
	if err != nil {
		return sum, err
	}
	return sum, out.Flush()
}

// WriteFile calls write to fill the file at path, through gzip if the name ends
// in ".gz". An older file is replaced only by a whole new one.
func WriteFile(path string, write func(io.Writer) error) error {
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		write = zipped(write)
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return replaceFile(path, write)
	case err != nil:
		return err
	case info.Mode().IsRegular():
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		return replaceFile(path, write)
	}
	// A device or a pipe is written to, never replaced.
	out, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(out), out.Close())
}

func zipped(write func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		z := gzip.NewWriter(w)
		if err := write(z); err != nil {
			return err
		}
		return z.Close()
	}
}

func replaceFile(path string, write func(io.Writer) error) error {
	part, err := os.CreateTemp(filepath.Dir(path), ".secretbus-export-")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer func() { _ = os.Remove(part.Name()) }()
	if err = write(part); err == nil {
		err = part.Sync()
	}
	if err := errors.Join(err, part.Close()); err != nil {
		return err
	}
	return os.Rename(part.Name(), path)
}
