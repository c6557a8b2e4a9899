package producer_test

import (
	"context"
	"log"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/producer"
)

// A controller watches only the Secrets that its objects refer to.
func ExampleProducer_Declare() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	nc, err := nats.Connect(os.Getenv("NATS_URL"), nats.MaxReconnects(-1))
	check(err)
	js, err := jetstream.New(nc)
	check(err)
	kube, err := rest.InClusterConfig()
	check(err)
	key, err := os.ReadFile("/etc/secretbus/key")
	check(err)

	config := producer.DefaultConfig()
	config.OnDemand = []producer.Watch{{Kind: "Secret", Namespace: "apps"}}
	p, err := producer.New(js, kube, producer.Options{Cluster: "prod", Config: config, Key: key})
	check(err)

	// Call it on each reconcile with all that the owner needs, and with nothing once the owner is gone.
	check(p.Declare("ingress/shop", producer.Request{Kind: "Secret", Namespace: "apps", Name: "oidc"}))
	check(p.Run(context.Background()))
}
