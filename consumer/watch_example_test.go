package consumer_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/schema"
)

// An agent works until its credentials change, and then starts over.
func ExampleCancelOnChange() {
	js, rotate, stop := busWithSecret("agent", "bootstrap", "kubeconfig")
	defer stop()

	ctx, cancel, err := consumer.CancelOnChange(context.Background(), js, consumer.Watch{Namespace: "agent", Name: "bootstrap"})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer cancel()

	rotate()
	<-ctx.Done() // stands for the agent's work
	if change, ok := errors.AsType[*consumer.ChangeError](context.Cause(ctx)); ok {
		fmt.Println(change, change.Event.Data.Changed)
	}
	// Output: secret/agent/bootstrap changed [kubeconfig]
}

// A server loads its certificate again after each change.
func ExampleUpdates() {
	js, rotate, stop := busWithSecret("web", "tls", "tls.crt")
	defer stop()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	updates, err := consumer.Updates(ctx, js, consumer.Watch{Namespace: "web", Name: "tls", Keys: []string{"tls.crt"}})
	if err != nil {
		fmt.Println(err)
		return
	}

	rotate()
	for event := range updates {
		fmt.Println("loading version", event.Data.Version)
		cancel()
	}
	// Output: loading version 2
}

// busWithSecret stands in for a producer that has seen a Secret with one key.
func busWithSecret(namespace, name, key string) (js jetstream.JetStream, rotate, stop func()) {
	must := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	server, err := natstest.Launch()
	must(err)
	must(bus.New(server.JS, zerolog.Nop()).Prepare(context.Background()))
	data := schema.Data{
		Object: schema.Object{Cluster: "default", APIVersion: "v1", Kind: "Secret", Namespace: namespace, Name: name},
		State:  schema.StatePresent,
	}
	publish := func(t schema.Type, changed ...string) {
		data.Version++
		data.Fingerprint, data.Changed = fmt.Sprint(data.Version), changed
		data.Keys = map[string]schema.Key{key: {Fingerprint: data.Fingerprint}}
		payload, err := json.Marshal(schema.NewEvent(t, time.Now(), data))
		must(err)
		_, err = server.JS.Publish(context.Background(), data.EventSubject(), payload)
		must(err)
	}
	publish(schema.TypeObserved)
	return server.JS, func() { publish(schema.TypeUpdated, key) }, server.Close
}
