package restart

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

const (
	consumerName = "restart"
	// sourcesAtOnce leaves room beside sources whose patches hang.
	sourcesAtOnce = 64
)

// Options describes a [Restarter].
type Options struct {
	// Cluster is the name on the bus of the cluster acted on: "default" if empty.
	Cluster string
	Config  Config
	// DryRun reports what would roll, and changes nothing in the cluster. It
	// runs as the consumer "restart-dry-run", and so disturbs no real one.
	DryRun bool
	// Report, if set, is called with each outcome, from many goroutines at once.
	Report func(schema.Outcome)
	// Logger is silent if zero.
	Logger zerolog.Logger
	// Metrics, if set, receives the consumer's metrics.
	Metrics prometheus.Registerer
}

// Restarter is one instance of the consumer "restart".
type Restarter struct {
	options   Options
	log       zerolog.Logger
	bus       *bus.Bus
	client    *workload.Client
	selection *selection
	metrics   *metrics

	consumer *consumer.Consumer
	action   *action // set by Run
	ready    chan struct{}
}

// New checks the options and returns a Restarter. It sends nothing.
func New(js jetstream.JetStream, kube *rest.Config, options Options) (*Restarter, error) {
	if js == nil || kube == nil {
		return nil, errors.New("restart: a JetStream connection and a Kubernetes configuration are required")
	}
	config := options.Config
	if err := config.Validate(); err != nil {
		return nil, fmt.Errorf("restart: %w", err)
	}
	options.Cluster = cmp.Or(options.Cluster, "default")
	r := &Restarter{options: options, selection: newSelection(options.Cluster, config), ready: make(chan struct{})}
	r.log = options.Logger.With().Str("consumer", r.name()).Logger()
	r.bus = bus.New(js, r.log)

	var err error
	if r.client, err = workload.NewClient(kube, cmp.Or(config.FieldManager, DefaultConfig().FieldManager), config.ReloaderAnnotations); err != nil {
		return nil, fmt.Errorf("restart: %w", err)
	}
	if r.metrics, err = newMetrics(options.Metrics, r.name()); err != nil {
		return nil, fmt.Errorf("restart: %w", err)
	}
	r.consumer, err = consumer.New(js, consumer.Config{
		Name: r.name(), Cluster: options.Cluster, Subjects: r.Subjects(), Start: consumer.StartNew, LatestOnly: true,
		Concurrency: sourcesAtOnce, Retry: config.Retry, Logger: options.Logger, Metrics: options.Metrics,
	}, consumer.HandlerFunc(func(ctx context.Context, d consumer.Delivery) error { return r.action.Handle(ctx, d) }))
	if err != nil {
		return nil, fmt.Errorf("restart: %w", err)
	}
	return r, nil
}

func (r *Restarter) name() string {
	if r.options.DryRun {
		return consumerName + "-dry-run"
	}
	return consumerName
}

// Run rolls workloads until ctx ends, then finishes what is under way and
// returns nil. It waits for NATS and the API server whenever they are away.
// Call it once.
func (r *Restarter) Run(ctx context.Context) error {
	// The cache must outlast the calls that drain.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	r.action = r.start(background, true)
	defer r.action.tasks.Wait()
	defer stop()
	r.action.tasks.Go(func() {
		for _, ready := range []<-chan struct{}{r.action.cache.Ready(), r.consumer.Ready()} {
			select {
			case <-ready:
			case <-background.Done():
				return
			}
		}
		close(r.ready)
	})
	return r.consumer.Run(ctx)
}

// Ready is closed once the workloads are listed, as far as that is allowed, and
// the consumer is receiving or standing by.
func (r *Restarter) Ready() <-chan struct{} { return r.ready }

// Subjects picks the events that can roll a workload.
func (r *Restarter) Subjects() []string { return r.selection.subjects() }

// Handler returns the handler alone, for a replay. It waits until the workloads
// are listed, and watches them until ctx ends. It takes no lease.
//
// Give it each object's latest event, with [consumer.Delivery.Replay] set. It
// then skips cooldown and debounce, and writes no consumer state.
func (r *Restarter) Handler(ctx context.Context) (consumer.Handler, error) {
	a := r.start(ctx, false)
	select {
	case <-a.cache.Ready():
		return a, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
