package eventlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/bus"
)

// ErrNoLog says that the server has no event stream.
var ErrNoLog = errors.New("this NATS server holds no secretbus log; check --nats, or start a producer")

// Source is a log that can be read from its start.
type Source interface {
	// Scan calls fn, in order, with each record on the subjects, junk included,
	// up to the log's end as of the call. No subjects means all.
	Scan(ctx context.Context, subjects []string, fn func(Record) error) error
}

// Warn tells the user of something that does not stop a command.
type Warn func(format string, args ...any)

// Live is the log on a server.
type Live struct{ Bus *bus.Bus }

// Scan implements [Source].
func (l Live) Scan(ctx context.Context, subjects []string, fn func(Record) error) error {
	return l.read(ctx, bus.Query{Subjects: subjects}, fn)
}

func (l Live) read(ctx context.Context, q bus.Query, fn func(Record) error) error {
	return explain(l.Bus.Events.Read(ctx, q, func(m bus.Message) error { return fn(FromMessage(m)) }))
}

// Whole returns [bus.ErrImporting] if the log is only partly imported.
func (l Live) Whole(ctx context.Context) error {
	return explain(l.Bus.CheckImport(ctx))
}

// ScanWhole is Scan for those who must not see half an import.
func (l Live) ScanWhole(ctx context.Context, subjects []string, fn func(Record) error) error {
	return explain(l.Bus.ReadWhole(ctx, subjects, func(m bus.Message) error { return fn(FromMessage(m)) }))
}

func explain(err error) error {
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return ErrNoLog
	}
	return err
}

// Events calls fn with each event that the filter picks.
func Events(ctx context.Context, src Source, f Filter, warn Warn, fn func(Record) error) error {
	return src.Scan(ctx, f.Subjects(), readable(warn, func(r Record) error {
		if !f.Picks(r.Event) {
			return nil
		}
		return fn(r)
	}))
}

// maxWarnings keeps a log full of junk from flooding the terminal.
const maxWarnings = 10

// readable passes on the events that this release can read. Anyone may have
// stored junk on a server, so there it is skipped. An export holds none, so
// there it is damage, and an answer that passed over it could be wrong.
func readable(warn Warn, fn func(Record) error) func(Record) error {
	skipped := 0
	return func(r Record) error {
		switch {
		case r.Err == nil:
			return fn(r)
		case r.Line > 0 && !r.Unknown():
			return fmt.Errorf("%s: %w", r.Where(), r.Err)
		}
		if skipped++; skipped <= maxWarnings {
			warn("skipped %s: %v", r.Where(), r.Err)
		} else if skipped == maxWarnings+1 {
			warn("skipping more without a word; `secretbus verify` lists the faults")
		}
		return nil
	}
}
