package restart_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/consumer/restart"
	"github.com/secretbus/secretbus/schema"
)

// Run the restart consumer inside a program of your own.
func Example() {
	kube, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	conn, err := nats.Connect(os.Getenv("NATS_URL"), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		log.Fatal(err)
	}
	restarter, err := restart.New(js, kube, restart.Options{
		Cluster: "prod",
		Config:  restart.DefaultConfig(),
		Report: func(o schema.Outcome) {
			for _, target := range o.Data.Targets {
				fmt.Println(target.Kind, target.Name, target.Result)
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := restarter.Run(ctx); err != nil {
		log.Print(err)
	}
}

func ExampleConfig_Validate() {
	config := restart.DefaultConfig()
	config.Rules = []restart.Rule{{
		Name:    "rebootstrap",
		When:    restart.When{Kind: "Secret", Namespace: "agent", Name: "bootstrap"},
		Restart: []restart.Target{{Kind: "Deployment"}},
	}}
	fmt.Println(config.Validate())
	// Output: rules[0].restart[0].name: is missing; name the workload to roll
}
