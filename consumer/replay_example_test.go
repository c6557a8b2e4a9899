package consumer_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/schema"
)

// Build a view of your own: how often each Secret changed in the last 30 days.
func ExampleReplay() {
	nc, err := nats.Connect(nats.DefaultURL)
	if err != nil {
		log.Fatal(err)
	}
	defer nc.Close()
	js, err := jetstream.New(nc)
	if err != nil {
		log.Panic(err)
	}

	changes := map[string]int{}
	err = consumer.Replay(context.Background(), js, consumer.ReplayConfig{
		Subjects: []string{schema.Filter{Cluster: "prod", Kind: "Secret"}.EventSubject()},
		Since:    time.Now().AddDate(0, 0, -30),
	}, consumer.HandlerFunc(func(_ context.Context, d consumer.Delivery) error {
		if d.Event.Type == schema.TypeUpdated {
			changes[d.Event.Subject]++
		}
		return nil
	}))
	fmt.Println(changes, err)
}
