package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/bus"
)

// publish sets the producer, fed by a synthetic source, beside a client that
// sends the very same events with no guard and as many in flight as it likes.
func (b *bench) publish(ctx context.Context) error {
	b.dropShared()
	source, err := newSynthetic(b.secrets)
	if err != nil {
		return err
	}
	var (
		product, bare samples
		events        []*nats.Msg
	)
	err = b.alternate(3, func() error {
		kubeconfig, cue := filepath.Join(b.dir, "synthetic.kubeconfig"), make(chan struct{})
		if err := source.serve(b, kubeconfig, cue); err != nil {
			return err
		}
		s, err := b.newSite(ctx, kubeconfig)
		if err != nil {
			return err
		}
		if _, err := s.start(ctx, "produce"); err != nil {
			return err
		}
		if err := s.timeStoring(ctx, &product, b.secrets, func() error { close(cue); return nil }); err != nil {
			return err
		}
		events = nil
		return s.Events.Read(ctx, bus.Query{}, func(m bus.Message) error {
			events = append(events, bus.NewMessage(m.Subject, m.Data))
			return nil
		})
	}, func() error {
		s, err := b.newSite(ctx, "")
		if err != nil {
			return err
		}
		return s.timeStoring(ctx, &bare, len(events), func() error { return s.pipeline(ctx, events) })
	})
	if err != nil {
		return err
	}
	b.ratio(fmt.Sprintf("%d creations, median of %d", b.secrets, len(product)), "events/s", product.median(), bare.median(), atLeast(0.7))
	return nil
}

// timeStoring adds the rate from calling send until the log has stored its last event.
func (s *site) timeStoring(ctx context.Context, rates *samples, events int, send func() error) error {
	began := time.Now()
	if err := send(); err != nil {
		return err
	}
	return poll(ctx, "the events to be stored", 100*time.Millisecond, func() (bool, error) {
		info, err := s.Events.Info(ctx)
		if err != nil || info.State.LastSeq < uint64(events) {
			return false, err
		}
		rates.add(float64(events) / info.State.LastTime.Sub(began).Seconds())
		return true, nil
	})
}

// pipeline publishes without waiting for each acknowledgement.
func (s *site) pipeline(ctx context.Context, messages []*nats.Msg) error {
	js := s.JetStream()
	for _, m := range messages {
		if _, err := js.PublishMsgAsync(bus.NewMessage(m.Subject, m.Data), jetstream.WithStallWait(time.Minute)); err != nil {
			return err
		}
	}
	select {
	case <-js.PublishAsyncComplete():
	case <-ctx.Done():
	}
	return ctx.Err()
}
