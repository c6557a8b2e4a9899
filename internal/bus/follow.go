package bus

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/retry"
)

// readAttempts is how often Read tries in a row before it gives up.
const readAttempts = 4

// Query picks messages from a stream.
type Query struct {
	// Subjects are filters, which may overlap. None means every subject.
	Subjects []string
	// After skips what lies at or before it.
	After Position
	// LastPerSubject starts with only the newest message of each subject. That
	// is no snapshot: a subject written meanwhile comes again.
	LastPerSubject bool
	// AwaitImport holds delivery while an import is under way.
	AwaitImport bool
	// CaughtUp, if set, is called once, when all that was stored at the start
	// has been delivered.
	CaughtUp func()
}

// Follow calls fn with each message in order, stored ones and then new ones,
// and misses none across reconnects. fn may block for as long as it likes.
// Follow returns fn's error, the context's, [ErrRewound], or that of a
// connection closed for good.
func (s *Stream) Follow(ctx context.Context, q Query, fn func(Message) error) error {
	r := s.newReader(q, fn)
	for {
		var c *cursor
		err := retry.Until(ctx, s.bus.log, "stream "+s.name, func() (err error) {
			if c, err = r.open(ctx); final(err) {
				return backoff.Permanent(err)
			}
			return err
		})
		if err != nil {
			return err
		}
		if err = r.drain(ctx, c); r.failed || final(err) || ctx.Err() != nil {
			return err
		}
		s.bus.log.Debug().Err(err).Str("stream", s.name).Msg("opening the stream again")
		if err := retry.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

// Read calls fn with each message stored when it starts, in order. Unlike
// Follow, it gives up on a server that stays away.
func (s *Stream) Read(ctx context.Context, q Query, fn func(Message) error) error {
	r := s.newReader(q, fn)
	r.bounded = true
	for failures := 1; ; failures++ {
		before := r.at
		c, err := r.open(ctx)
		if err == nil {
			err = r.drain(ctx, c)
		}
		if errors.Is(err, errCaughtUp) {
			return nil
		}
		if r.at.After(before) {
			failures = 0
		}
		if r.failed || final(err) || failures == readAttempts {
			return plain(err)
		}
		if err := retry.Sleep(ctx, time.Duration(failures)*500*time.Millisecond); err != nil {
			return err
		}
	}
}

// Count returns how many messages Read would deliver.
func (s *Stream) Count(ctx context.Context, q Query) (uint64, error) {
	consumer, err := s.newReader(q, nil).createConsumer(ctx)
	if err != nil {
		return 0, err
	}
	defer s.deleteConsumer(consumer)
	return consumer.CachedInfo().NumPending, nil
}

func final(err error) bool {
	return errors.Is(err, ErrRewound) || errors.Is(err, nats.ErrConnectionClosed)
}

// deleteConsumer does not wait for the answer: a consumer left behind expires.
func (s *Stream) deleteConsumer(c jetstream.Consumer) {
	nc := s.bus.js.Conn()
	_ = nc.PublishRequest(s.bus.api("CONSUMER.DELETE."+s.name+"."+c.CachedInfo().Name), nc.NewInbox(), nil)
}
