// Package archive moves the log out to JSON Lines and back in.
package archive

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
)

// File is an export. It implements [eventlog.Source].
type File struct {
	name string
	r    io.Reader
	// start is where r stood when it was opened, or -1 if it can be read only once.
	start int64
	close func() error
}

// Open opens an export, or takes stdin if path is "-".
func Open(path string, stdin io.Reader) (*File, error) {
	if path == "-" {
		return NewFile("standard input", stdin), nil
	}
	r, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := NewFile(path, r)
	f.close = r.Close
	return f, nil
}

// NewFile reads an export from r. Errors call it name.
func NewFile(name string, r io.Reader) *File {
	f := &File{name: name, r: r, start: -1, close: func() error { return nil }}
	if seeker, ok := r.(io.Seeker); ok {
		if at, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			f.start = at
		}
	}
	return f
}

// Close releases what Open took.
func (f *File) Close() error { return f.close() }

// Scan implements [eventlog.Source]. A damaged line has no subject, and is
// passed on whatever the subjects are.
func (f *File) Scan(ctx context.Context, subjects []string, fn func(eventlog.Record) error) error {
	if seeker, ok := f.r.(io.Seeker); ok && f.start >= 0 {
		if _, err := seeker.Seek(f.start, io.SeekStart); err != nil {
			return err
		}
	}
	return eachLine(interruptible{ctx, f.r}, f.name, func(number int, text []byte) error {
		r := eventlog.FromLine(number, text)
		if r.Placed && len(subjects) > 0 && !bus.AnyCovers(subjects, r.Subject) {
			return nil
		}
		if r.Err != nil && !r.Unknown() {
			r.Err = withHint(r.Err, text)
		}
		return fn(r)
	})
}

// keep copies a pipe to a temporary file, so that it can be read again.
func (f *File) keep(ctx context.Context) error {
	if f.start >= 0 {
		return nil
	}
	spool, err := os.CreateTemp("", "secretbus-import-")
	if err != nil {
		return fmt.Errorf("%s is checked before it is stored, which takes a temporary file; set TMPDIR, or name a file: %w", f.name, err)
	}
	// Where an open file can be unlinked, not even SIGKILL leaves it behind.
	_ = os.Remove(spool.Name())
	pipe, closePipe := f.r, f.close
	f.r, f.start = spool, 0
	f.close = func() error {
		_ = spool.Close()
		_ = os.Remove(spool.Name())
		return closePipe()
	}
	if _, err := io.Copy(spool, interruptible{ctx, pipe}); err != nil {
		return fmt.Errorf("copy %s to a temporary file: %w", f.name, err)
	}
	return nil
}

// interruptible ends a read when ctx does, even one from a silent pipe.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	var (
		n   int
		err error
	)
	// A read that is given up must not write to p later.
	own, done := make([]byte, len(p)), make(chan struct{})
	go func() {
		defer close(done)
		n, err = i.r.Read(own)
	}()
	select {
	case <-done:
		return copy(p, own[:n]), err
	case <-i.ctx.Done():
		return 0, i.ctx.Err()
	}
}
