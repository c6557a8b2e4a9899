package archive_test

import (
	"context"
	"io"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// BenchmarkRead sets export and replay beside a bare ordered consumer, which
// neither decodes nor acknowledges.
func BenchmarkRead(b *testing.B) {
	const objects, versions = 2000, 10
	log := logtest.New(b)
	mustImport(b, log, logtest.Lines(logtest.Rounds(objects, versions)...), objects*versions)
	measure := func(name string, read func(context.Context) error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				testwait.Must(b, read(b.Context()))
			}
			b.ReportMetric(float64(b.N*objects*versions)/b.Elapsed().Seconds(), "events/s")
		})
	}
	measure("bare", func(ctx context.Context) error {
		c, err := log.JetStream().OrderedConsumer(ctx, schema.EventStream, jetstream.OrderedConsumerConfig{})
		if err != nil {
			return err
		}
		messages, err := c.Messages()
		if err != nil {
			return err
		}
		defer messages.Stop()
		for i := 0; i < objects*versions && err == nil; i++ {
			_, err = messages.Next()
		}
		return err
	})
	measure("export", func(ctx context.Context) error {
		_, err := archive.Export(ctx, eventlog.Live{Bus: log.Bus}, eventlog.Filter{}, io.Discard, quiet)
		return err
	})
	measure("replay", func(ctx context.Context) error {
		return consumer.Replay(ctx, log.JetStream(), consumer.ReplayConfig{},
			consumer.HandlerFunc(func(context.Context, consumer.Delivery) error { return nil }))
	})
}
