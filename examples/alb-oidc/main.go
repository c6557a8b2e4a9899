// Alb-oidc shows how a controller such as the AWS Load Balancer Controller can
// follow just the Secrets that it uses. Each ingress group owns the OIDC Secrets
// that its Ingresses name, and a Secret is watched for as long as it has an owner.
//
// Where the controller would update a load balancer, it prints a line.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/producer"
	"github.com/secretbus/secretbus/schema"
)

type options struct{ cluster, namespace, keyFile string }

func main() {
	var o options
	flag.StringVar(&o.cluster, "cluster", "default", "this cluster's `name` on the bus")
	flag.StringVar(&o.namespace, "namespace", "", "only this `namespace` (default all)")
	flag.StringVar(&o.keyFile, "key-file", "", "`file` with the fingerprint key: 16 secret bytes or more (required)")
	flag.Parse()

	log := zerolog.New(os.Stderr).Level(zerolog.InfoLevel).With().Timestamp().Logger()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, log)
	stop()
	if err != nil {
		log.Fatal().Err(err).Msg("stopped")
	}
}

func run(ctx context.Context, o options, log zerolog.Logger) error {
	key, err := os.ReadFile(o.keyFile)
	if err != nil {
		return fmt.Errorf("-key-file: %w", err)
	}
	kube, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return err
	}
	nc, err := nats.Connect(cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1))
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return errors.New("NATS_URL is malformed") // err would repeat any password in it
	} else if err != nil {
		return fmt.Errorf("connect to NATS: %w", err)
	}
	defer nc.Close()
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	return serve(ctx, js, kube, key, o, log)
}

func serve(ctx context.Context, js jetstream.JetStream, kube *rest.Config, key []byte, o options, log zerolog.Logger) error {
	// With OnDemand alone, nothing is watched until an owner asks.
	config := producer.DefaultConfig()
	config.OnDemand = []producer.Watch{{Kind: "Secret", Namespace: o.namespace}}
	p, err := producer.New(js, kube, producer.Options{Cluster: o.cluster, Config: config, Key: key, Logger: log})
	if err != nil {
		return err
	}
	groups := &groups{producer: p, log: log}
	c, err := consumer.New(js, consumer.Config{
		Name: "alb-oidc", Cluster: o.cluster, Start: consumer.StartLatest, LatestOnly: true, Logger: log,
		Subjects: []string{schema.Filter{Cluster: o.cluster, Kind: "Secret", Namespace: o.namespace}.EventSubject()},
	}, consumer.HandlerFunc(func(_ context.Context, d consumer.Delivery) error {
		e := d.Event.Data
		for _, group := range groups.owning(e.Namespace, e.Name) {
			fmt.Printf("reconcile group %s: Secret %s/%s is %s (version %d)\n", group, e.Namespace, e.Name, e.State, e.Version)
		}
		return nil
	}))
	if err != nil {
		return err
	}
	// Owners first, or a restart would report their Secrets as unwatched.
	if err := groups.follow(ctx, kube, o.namespace); err != nil || ctx.Err() != nil {
		return err
	}
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return p.Run(ctx) })
	running.Go(func() error { return c.Run(ctx) })
	return running.Wait()
}
