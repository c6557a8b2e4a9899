package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
)

// headerRoom is more than the headers of an imported message take.
const headerRoom = 256

// plan says which lines of a file are new to the log. It keeps a fixed amount
// for each object, and nothing for each event.
type plan struct {
	objects map[string]*object
	digest  string
	sum     Imported
}

func makePlan(ctx context.Context, b *bus.Bus, file *File, o ImportOptions) (*plan, error) {
	p := &plan{objects: map[string]*object{}}
	log := eventlog.Live{Bus: b}
	largest, err := largestEvent(ctx, b)
	if err == nil {
		err = p.readLog(ctx, log, o.Progress)
	}
	if err == nil {
		err = p.readFile(ctx, file, largest, o)
	}
	if err == nil {
		err = p.compare(ctx, log, file)
	}
	return p, err
}

func largestEvent(ctx context.Context, b *bus.Bus) (int, error) {
	info, err := b.Events.Info(ctx)
	if err != nil {
		return 0, err
	}
	limit := int(b.JetStream().Conn().MaxPayload())
	if own := int(info.Config.MaxMsgSize); own > 0 {
		limit = min(limit, own)
	}
	return limit - headerRoom, nil
}

func (p *plan) object(subject string) *object {
	o := p.objects[subject]
	if o == nil {
		o = &object{}
		p.objects[subject] = o
	}
	return o
}

func (p *plan) readLog(ctx context.Context, log eventlog.Live, progress Progress) error {
	read := 0
	return log.Scan(ctx, nil, func(r eventlog.Record) error {
		read++
		progress("reading the log", read, 0)
		p.object(r.Subject).addStored(r)
		return nil
	})
}

func (p *plan) readFile(ctx context.Context, file *File, largest int, opts ImportOptions) error {
	digest, read, holes := newFileDigest(), 0, 0
	err := file.Scan(ctx, nil, func(r eventlog.Record) error {
		switch {
		case !r.Placed && r.Unknown():
			if p.sum.Skipped++; p.sum.Skipped == 1 {
				opts.Warn("%s: line %d is left out: %v, which names no object; a later release may import it", file.name, r.Line, r.Err)
			}
			return nil
		case !r.Placed:
			return refusal(file, r.Line, r.Err)
		case len(r.JSON) > largest:
			return refusal(file, r.Line, fmt.Errorf("the event has %d bytes, and the server takes %d; raise max_payload", len(r.JSON), largest))
		}
		read++
		opts.Progress("checking", read, 0)
		digest.add(r)
		hole, err := p.object(r.Subject).addLine(r)
		if err != nil {
			return refusal(file, r.Line, err)
		}
		// The log that was exported may have had the hole, and its backup must still load.
		if hole {
			if holes++; holes == 1 {
				opts.Warn("%s: line %d follows a hole in the numbering of %s; `secretbus verify --file` lists every hole",
					file.name, r.Line, eventlog.Name(r.Event.Data.Object))
			}
		}
		return nil
	})
	p.digest = digest.String()
	for _, o := range p.objects {
		p.sum.Added += o.fresh
	}
	p.sum.Present = read - p.sum.Added
	return err
}

func refusal(file *File, line int, err error) error {
	return fmt.Errorf("%s: line %d: %w", file.name, line, err)
}

// fileDigest identifies the events of a file.
type fileDigest struct{ hash hash.Hash }

func newFileDigest() fileDigest { return fileDigest{sha256.New()} }

func (d fileDigest) add(r eventlog.Record) { d.hash.Write(r.JSON) }

func (d fileDigest) String() string { return hex.EncodeToString(d.hash.Sum(nil)) }
