package cleanup_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/consumer/cleanup"
	"github.com/secretbus/secretbus/schema"
)

// An agent deletes its hub credentials once its cluster has been deregistered.
func Example() {
	if err := cleanUpAfterLeaving("east"); err != nil {
		log.Fatal(err)
	}
}

func cleanUpAfterLeaving(cluster string) error {
	nc, err := nats.Connect(os.Getenv("NATS_URL"), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer nc.Close()
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	kube, err := rest.InClusterConfig()
	if err != nil {
		return err
	}

	config := cleanup.DefaultConfig()
	config.Rules = []cleanup.Rule{{
		Name:   "leave-hub",
		When:   cleanup.When{Cluster: "hub", APIVersion: "cluster.open-cluster-management.io/v1", Kind: "ManagedCluster", Name: "${cluster}"},
		Delete: []cleanup.Target{{Kind: "Secret", Namespace: "agent", Name: "hub-kubeconfig"}},
	}}
	cleaner, err := cleanup.New(js, kube, cleanup.Options{
		Cluster: cluster,
		Config:  config,
		Report: func(o schema.Outcome) {
			for _, target := range o.Data.Targets {
				fmt.Println(target.Name, target.Result)
			}
		},
	})
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return cleaner.Run(ctx)
}

// A rule that would let one cluster's leaving wipe what all of them use is refused.
func ExampleConfig_Validate() {
	config := cleanup.DefaultConfig()
	config.Rules = []cleanup.Rule{{
		When:   cleanup.When{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster"},
		Delete: []cleanup.Target{{Kind: "Secret", Namespace: "copies", Selector: "app=kubeconfig"}},
	}}
	fmt.Println(config.Validate())

	config.Rules[0].Delete[0].Selector += ",cluster.x-k8s.io/cluster-name=${name}"
	fmt.Println(config.Validate())
	// Output:
	// rules[0].delete[0]: does not depend on the object, so any one that went would delete it for all; narrow it by ${name}, or pin one object in `when` by its name and namespace
	// <nil>
}
