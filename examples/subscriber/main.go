// Subscriber is a complete service on the consumer package. It prints a line of
// JSON for each event, and goes on from where it stopped when it is run again.
//
// To make it your own, copy this directory into a module and change handler.go.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/schema"
)

type options struct {
	url, creds, name, listen string
	filter                   schema.Filter
}

func main() {
	var o options
	flag.StringVar(&o.url, "nats", "", "NATS server `URL` (default $NATS_URL, or "+nats.DefaultURL+")")
	flag.StringVar(&o.creds, "creds", "", "NATS credentials `file`")
	flag.StringVar(&o.name, "name", "subscriber", "durable `name`; of the instances that share one, one is active")
	flag.StringVar(&o.listen, "listen", "", "serve /healthz, /readyz and /metrics on this `address`")
	flag.StringVar(&o.filter.Cluster, "cluster", "", "only events of this `cluster`")
	flag.StringVar(&o.filter.Kind, "kind", "", "only events of this `kind`, such as secret or deployment.apps")
	flag.StringVar(&o.filter.Namespace, "namespace", "", "only events of this `namespace`")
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
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -help", flag.Arg(0))
	}
	js, err := connect(o)
	if err != nil {
		return fmt.Errorf("connect to NATS: %w", err)
	}
	defer js.Conn().Close()

	metrics := prometheus.NewRegistry()
	c, err := consumer.New(js, consumer.Config{
		Name:     o.name,
		Cluster:  o.filter.Cluster,
		Subjects: []string{o.filter.EventSubject()},
		Start:    consumer.StartLatest,
		Logger:   log,
		Metrics:  metrics,
	}, &printer{out: os.Stdout})
	if err != nil {
		return err
	}

	if o.listen != "" {
		listener, err := net.Listen("tcp", o.listen)
		if err != nil {
			return err
		}
		server := healthServer(c, js.Conn(), metrics)
		defer server.Close()
		go func() { _ = server.Serve(listener) }()
	}
	return c.Run(ctx)
}

// connect returns at once, and keeps trying for as long as NATS is away.
func connect(o options) (jetstream.JetStream, error) {
	opts := []nats.Option{nats.Name(o.name), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1)}
	if o.creds != "" {
		opts = append(opts, nats.UserCredentials(o.creds))
	}
	nc, err := nats.Connect(cmp.Or(o.url, os.Getenv("NATS_URL"), nats.DefaultURL), opts...)
	if _, ok := errors.AsType[*url.Error](err); ok {
		return nil, errors.New("the URL is malformed") // err would repeat any password in it
	} else if err != nil {
		return nil, err
	}
	return jetstream.New(nc)
}
