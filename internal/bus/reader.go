package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// idleWait is how long a reader hears nothing before it looks around.
	idleWait = 500 * time.Millisecond
	// recheckEvery finds a consumer that died with its server, and a purge,
	// which a consumer survives unaware.
	recheckEvery   = 2 * time.Second
	consumerExpiry = 30 * time.Second
	prefetch       = 500
)

var errCaughtUp = errors.New("caught up")

// reader delivers a query through one short-lived JetStream consumer after
// another. The library's ordered consumer would do, but for one thing: it goes
// on at its old sequence in a stream that was made again, and delivers nothing.
type reader struct {
	stream  *Stream
	query   Query
	fn      func(Message) error
	bounded bool

	at       Position
	verified Position // where it was at the last check since catching up
	end      Position // the last match when reading began
	endKnown bool
	caughtUp bool
	imported string // the last import known to be over
	failed   bool   // fn returned an error
}

// cursor is one JetStream consumer.
type cursor struct {
	consumer   jetstream.Consumer
	reconnects uint64
	delivered  uint64
	expected   uint64 // deliveries that the server had made or owed at the last check
	checked    time.Time
}

func (s *Stream) newReader(q Query, fn func(Message) error) *reader {
	if q.Subjects = Distinct(q.Subjects); len(q.Subjects) == 0 {
		q.Subjects = []string{s.subjects}
	}
	return &reader{stream: s, query: q, fn: fn, at: q.After}
}

func (r *reader) open(ctx context.Context) (_ *cursor, err error) {
	defer func() {
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			err = fmt.Errorf("%w: %w", ErrRewound, err)
		}
	}()
	reconnects := r.reconnects()
	if r.query.AwaitImport {
		if err := r.stream.bus.AwaitImport(ctx); err != nil {
			return nil, err
		}
	}
	if !r.endKnown {
		if r.end, err = r.lastMatch(ctx); err != nil {
			return nil, err
		}
		r.endKnown = true
	}
	if r.bounded && !r.end.After(r.at) {
		return nil, errCaughtUp
	}
	consumer, err := r.createConsumer(ctx)
	if err != nil {
		return nil, err
	}
	// Checked second, so that the consumer belongs to the stream that passed.
	if err := r.checkPosition(ctx); err != nil {
		r.stream.deleteConsumer(consumer)
		return nil, err
	}
	return &cursor{consumer: consumer, reconnects: reconnects}, nil
}

func (r *reader) reconnects() uint64 { return r.stream.bus.js.Conn().Stats().Reconnects }

func (r *reader) checkPosition(ctx context.Context) error {
	// What came after a purge is all there, so the older position counts too.
	for _, p := range slices.Compact([]Position{r.verified, r.at}) {
		if holds, err := r.stream.Holds(ctx, p); err != nil {
			return err
		} else if !holds {
			return ErrRewound
		}
	}
	if r.caughtUp {
		r.verified = r.at
	}
	return nil
}

// lastMatch asks the leader, since the consumer may sit on a replica that lags.
func (r *reader) lastMatch(ctx context.Context) (Position, error) {
	var last Position
	for _, subject := range r.query.Subjects {
		m, err := r.stream.Last(ctx, subject)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return Position{}, err
		}
		if m.Seq > last.Seq {
			last = m.Position
		}
	}
	return last, nil
}

func (r *reader) createConsumer(ctx context.Context) (jetstream.Consumer, error) {
	c := jetstream.ConsumerConfig{
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: consumerExpiry,
	}
	if len(r.query.Subjects) == 1 {
		c.FilterSubject = r.query.Subjects[0]
	} else {
		c.FilterSubjects = r.query.Subjects
	}
	switch {
	case r.query.LastPerSubject && !r.caughtUp:
		c.DeliverPolicy = jetstream.DeliverLastPerSubjectPolicy
	case r.at.Seq > 0:
		c.DeliverPolicy, c.OptStartSeq = jetstream.DeliverByStartSequencePolicy, r.at.Seq+1
	case !r.at.Stored.IsZero():
		c.DeliverPolicy, c.OptStartTime = jetstream.DeliverByStartTimePolicy, new(r.at.Stored.Add(time.Nanosecond))
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := r.stream.bus.js.CreateConsumer(ctx, r.stream.name, c)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r.stream.name, plain(err))
	}
	return consumer, nil
}

// drain delivers from one consumer until something goes wrong with it.
func (r *reader) drain(ctx context.Context, c *cursor) error {
	defer r.stream.deleteConsumer(c.consumer)
	messages, err := c.consumer.Messages(jetstream.PullMaxMessages(prefetch))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	c.checked = time.Now()
	if !r.end.After(r.at) {
		err = r.catchUp()
	}
	for err == nil {
		var msg jetstream.Msg
		msg, err = messages.Next(jetstream.NextMaxWait(idleWait))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, nats.ErrTimeout):
			err = r.idle(ctx, c)
		case err == nil:
			if err = r.deliver(ctx, c, msg); err == nil && r.caughtUp && time.Since(c.checked) > recheckEvery {
				c.checked, c.expected = time.Now(), 0
				err = r.checkPosition(ctx)
			}
		}
	}
	return err
}

func (r *reader) deliver(ctx context.Context, c *cursor, msg jetstream.Msg) error {
	meta, err := msg.Metadata()
	if err != nil {
		return err
	}
	if c.delivered++; meta.Sequence.Consumer != c.delivered {
		return errors.New("a message was lost on the way")
	}
	m := Message{
		Position: Position{meta.Sequence.Stream, meta.Timestamp.UTC()},
		Subject:  msg.Subject(), Header: msg.Headers(), Data: msg.Data(), Pending: meta.NumPending,
	}
	// A subject's last message can move past the end, so that read runs until nothing is left.
	snapshot := r.query.LastPerSubject
	if r.bounded && !snapshot && m.After(r.end) {
		return r.catchUp()
	}
	if m.After(r.at) {
		if id := m.Header.Get(ImportHeader); r.query.AwaitImport && id != "" && id != r.imported {
			if err := r.stream.bus.AwaitImport(ctx); err != nil {
				return err
			}
			r.imported = id
		}
		if err := r.fn(m); err != nil {
			r.failed = true
			return err
		}
		if r.at = m.Position; r.caughtUp && r.verified.Seq == 0 {
			r.verified = r.at
		}
	}
	if !r.end.After(m.Position) && (!snapshot || m.Pending == 0) {
		return r.catchUp()
	}
	return nil
}

// idle looks for the reasons why a consumer may say nothing.
func (r *reader) idle(ctx context.Context, c *cursor) error {
	if r.reconnects() != c.reconnects {
		return errors.New("reconnected")
	}
	if r.caughtUp && time.Since(c.checked) < recheckEvery {
		return nil
	}
	ask, cancel := context.WithTimeout(ctx, recheckEvery)
	defer cancel()
	info, err := c.consumer.Info(ask)
	if err != nil {
		return err
	}
	c.checked = time.Now()
	if err := r.checkPosition(ctx); err != nil {
		return err
	}
	// Deliveries may be on their way now, but not those that the last check knew of.
	if c.delivered < c.expected {
		return errors.New("a message was lost on the way")
	}
	c.expected = info.Delivered.Consumer + min(info.NumPending, 1)
	if r.caughtUp || c.delivered < info.Delivered.Consumer {
		return nil
	}
	// The message that was the end may have been removed since.
	last, err := r.lastMatch(ctx)
	if err != nil || last.After(r.at) {
		return err
	}
	return r.catchUp()
}

func (r *reader) catchUp() error {
	if !r.caughtUp {
		if r.caughtUp, r.verified = true, r.at; r.query.CaughtUp != nil {
			r.query.CaughtUp()
		}
	}
	if r.bounded {
		return errCaughtUp
	}
	return nil
}
