package restart_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/consumer/restart"
	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/producer"
	"github.com/secretbus/secretbus/schema"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A producer and the restart consumer in one program, on a real API server.
func Example() {
	const namespace = "payments"
	ctx, stop := context.WithTimeout(context.Background(), 2*time.Minute)
	defer stop()
	server := must(natstest.Launch())
	defer server.Close()
	js := must(natstest.Connect(server.URL()))
	defer js.Conn().Close()

	if err := cluster.CreateNamespace(ctx, namespace); err != nil {
		panic(err)
	}
	secrets := cluster.Client.CoreV1().Secrets(namespace)
	must(secrets.Create(ctx, testenv.Secret(namespace, "db", data{"password": "one"}), metav1.CreateOptions{}))
	// The Deployment has secretbus.io/restart: auto, and reads the Secret.
	must(cluster.Client.AppsV1().Deployments(namespace).Create(ctx, testenv.Deployment(namespace, "web", "db"), metav1.CreateOptions{}))

	watch := producer.DefaultConfig()
	watch.Watch = []producer.Watch{{Kind: "Secret", Namespace: namespace}}
	source := must(producer.New(js, cluster.Config, producer.Options{Cluster: "prod", Config: watch, Key: []byte(rand.Text())}))

	config := restart.DefaultConfig()
	config.Namespaces = []string{namespace}
	restarter := must(restart.New(js, cluster.Config, restart.Options{
		Cluster: "prod",
		Config:  config,
		Report: func(o schema.Outcome) {
			for _, target := range o.Data.Targets {
				fmt.Printf("%s %s %s: %s\n", target.Kind, target.Name, target.Result, target.Reason)
			}
			stop()
		},
	}))

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return source.Run(running) })
	group.Go(func() error { return restarter.Run(running) })
	for _, ready := range []<-chan struct{}{source.Ready(), restarter.Ready()} {
		select {
		case <-ready:
		case <-running.Done():
		}
	}
	must(secrets.Update(context.Background(), testenv.Secret(namespace, "db", data{"password": "two"}), metav1.UpdateOptions{}))
	if err := group.Wait(); err != nil {
		fmt.Println(err)
	}
	// Output: Deployment web restarted: secret/payments/db changed
}
