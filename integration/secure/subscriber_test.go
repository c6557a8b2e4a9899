package secure

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestSubscriberRunsAJetStreamDurable(t *testing.T) {
	t.Parallel()
	s := lockedBus(t)
	want := storeEvent(t, login(t, s.URL(), "producer"), "db")
	js := login(t, s.URL(), "subscriber")
	durable, err := js.CreateOrUpdateConsumer(t.Context(), schema.EventStream, jetstream.ConsumerConfig{
		Durable: "audit", FilterSubject: schema.Filter{Cluster: "prod"}.EventSubject(),
	})
	testwait.Must(t, err)
	msg, err := durable.Next(jetstream.FetchMaxWait(testwait.Deadline))
	testwait.Must(t, err)
	got, err := schema.Decode(msg.Subject(), msg.Data())
	testwait.Must(t, err)
	if got.ID != want.ID {
		t.Errorf("got event %s, want %s", got.ID, want.ID)
	}
	if len(msg.Headers()) != 1 {
		t.Errorf("crossing accounts left headers behind: %v", msg.Headers())
	}
	testwait.Must(t, msg.DoubleAck(t.Context()))
	testwait.Must(t, js.Conn().LastError())
}

func TestSubscriberRunsTheGoPackage(t *testing.T) {
	t.Parallel()
	s := lockedBus(t)
	js := login(t, s.URL(), "subscriber")
	handled := make(chan string, 1)
	c, err := consumer.New(js, consumer.Config{Name: "subscriber", Cluster: "prod"},
		consumer.HandlerFunc(func(_ context.Context, d consumer.Delivery) error {
			handled <- d.Event.ID
			return nil
		}))
	testwait.Must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- c.Run(ctx) }()
	testwait.Receive(t, "the consumer to be ready", c.Ready())

	want := storeEvent(t, login(t, s.URL(), "producer"), "db")
	if got := testwait.Receive(t, "the event", handled); got != want.ID {
		t.Errorf("got event %s, want %s", got, want.ID)
	}
	stop()
	testwait.Must(t, testwait.Receive(t, "the consumer to end", ended))
	testwait.Must(t, js.Conn().LastError())
}
