package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
)

const (
	// These bound what is in flight.
	windowMessages = 256
	windowBytes    = 8 << 20

	ackTimeout = 4 * time.Second
	// patience outlasts the election of a stream's leader.
	patience = 30 * time.Second
)

// guard is the state of a subject that a write must expect.
type guard struct {
	last uint64
	busy bool
}

type flight struct {
	record eventlog.Record
	guard  *guard
	// ack is nil if the message could not be sent.
	ack jetstream.PubAckFuture
}

// writer stores events in the order given, many subjects at once. A subject has
// one write in flight, since a replicated stream refuses more.
//
// Each write also expects the stream's last sequence, so that when one fails,
// those behind it fail too and the order holds. That ends once someone else is
// seen to write, since the log is then no copy of the file anyway.
type writer struct {
	bus     *bus.Bus
	run     string
	flights []flight
	bytes   int
	chained bool
	// end is the stream's last sequence before the flights.
	end uint64
}

func newWriter(b *bus.Bus, run string) *writer {
	return &writer{bus: b, run: run, chained: true}
}

func (w *writer) start(ctx context.Context) error {
	info, err := w.bus.Events.Info(ctx)
	if err == nil {
		w.end = info.State.LastSeq
	}
	return err
}

func (w *writer) send(ctx context.Context, r eventlog.Record, g *guard) error {
	for g.busy || len(w.flights) >= windowMessages || w.bytes > windowBytes {
		if err := w.land(ctx); err != nil {
			return err
		}
	}
	f := flight{record: r, guard: g}
	msg := w.message(f)
	if w.chained {
		msg.Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(w.end+uint64(len(w.flights)), 10))
	}
	if ack, err := w.bus.JetStream().PublishMsgAsync(msg); err == nil {
		f.ack = ack
	}
	g.busy = true
	w.flights, w.bytes = append(w.flights, f), w.bytes+len(r.JSON)
	return nil
}

func (w *writer) flush(ctx context.Context) error {
	for len(w.flights) > 0 {
		if err := w.land(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) message(f flight) *nats.Msg {
	msg := bus.NewMessage(f.record.Subject, f.record.JSON)
	msg.Header.Set(bus.ImportHeader, w.run)
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(f.guard.last, 10))
	return msg
}

// land completes the oldest flight. If that failed, it completes them all, one by one.
func (w *writer) land(ctx context.Context) error {
	answers, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	if seq := w.flights[0].await(answers); seq != 0 {
		w.landed(seq)
		return nil
	}
	seqs := make([]uint64, len(w.flights))
	for i := 1; i < len(seqs); i++ {
		seqs[i] = w.flights[i].await(answers)
	}
	for _, seq := range seqs {
		f := w.flights[0]
		if seq == 0 {
			if err := persist(ctx, func() (err error) {
				seq, err = w.settle(ctx, f)
				return err
			}); err != nil {
				return fmt.Errorf("store line %d: %w", f.record.Line, err)
			}
		}
		w.landed(seq)
	}
	return nil
}

func (w *writer) landed(seq uint64) {
	f := w.flights[0]
	*f.guard = guard{last: seq}
	w.flights, w.bytes = w.flights[1:], w.bytes-len(f.record.JSON)
	w.chained, w.end = w.chained && seq == w.end+1, seq
}

// await returns the sequence at which the event was stored, or 0 if that is not known.
func (f flight) await(ctx context.Context) uint64 {
	if f.ack == nil {
		return 0
	}
	select {
	case ack := <-f.ack.Ok():
		return ack.Sequence
	case <-f.ack.Err(): //nolint:errcheck // settle finds out what went wrong
	case <-ctx.Done():
	}
	return 0
}

// settle makes one attempt to store an event that may or may not be stored already.
func (w *writer) settle(ctx context.Context, f flight) (uint64, error) {
	next, err := w.bus.Events.Next(ctx, f.record.Subject, bus.Position{Seq: f.guard.last})
	switch {
	case err == nil && bytes.Equal(next.Data, f.record.JSON):
		return next.Seq, nil
	case err == nil:
		return 0, backoff.Permanent(fmt.Errorf("something else wrote to %s meanwhile; stop that cluster's producers while importing",
			eventlog.Name(f.record.Event.Data.Object)))
	case !errors.Is(err, bus.ErrNotFound):
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	ack, err := w.bus.JetStream().PublishMsg(ctx, w.message(f))
	if err != nil {
		return 0, judge(err)
	}
	return ack.Sequence, nil
}

// judge marks the refusals that no retry mends.
func judge(err error) error {
	const storeFailed, accountFull, serverFull = 10077, 10002, 10023
	api, ok := errors.AsType[*jetstream.APIError](err)
	switch {
	case !ok || bus.IsConflict(err):
		return err
	case api.ErrorCode == storeFailed || api.ErrorCode == accountFull || api.ErrorCode == serverFull:
		return backoff.Permanent(fmt.Errorf("the log is full; raise its limits: %w", err))
	case api.Code == http.StatusBadRequest:
		return backoff.Permanent(err)
	}
	return err
}

func persist(ctx context.Context, try func() error) error {
	policy := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(10*time.Millisecond),
		backoff.WithMaxInterval(time.Second),
		backoff.WithMaxElapsedTime(patience),
	)
	return backoff.Retry(func() error {
		err := try()
		if errors.Is(err, nats.ErrConnectionClosed) || errors.Is(err, jetstream.ErrStreamNotFound) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(policy, ctx))
}
