package cleanup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/schema"
)

const (
	consumerName = "cleanup"
	dryRunName   = "cleanup-dry-run"
	// concurrency is high because a cleanup mostly waits for a heartbeat.
	concurrency = 64
	// startCheckWait keeps a cluster that is away from holding up the start.
	startCheckWait = 5 * time.Second
)

// Options describes a [Cleaner].
type Options struct {
	// Cluster names the cluster that is cleaned up: "default" if empty.
	Cluster string
	Config  Config
	// DryRun reports what would be deleted, and deletes nothing. It runs as the
	// consumer "cleanup-dry-run", and so disturbs no real one.
	DryRun bool
	// Report, if set, is called with each outcome, possibly concurrently.
	Report func(schema.Outcome)
	// Logger is silent if zero.
	Logger zerolog.Logger
	// Metrics, if set, receives the metrics.
	Metrics prometheus.Registerer
}

// Cleaner is the consumer "cleanup" of one cluster.
type Cleaner struct {
	cluster, name string
	rules         []rule
	breaker       Breaker
	dryRun        bool
	onOutcome     func(schema.Outcome)

	bus      *bus.Bus
	kube     *kube
	consumer *consumer.Consumer // nil with no rules
	idle     chan struct{}      // closed by Run with no rules
	log      zerolog.Logger
	metrics  *metrics

	breakerMu sync.Mutex
	warnBlind sync.Once
}

// New checks the options, and contacts no server. kube leads to the cluster
// that is cleaned up.
func New(js jetstream.JetStream, kube *rest.Config, o Options) (*Cleaner, error) {
	if js == nil || kube == nil {
		return nil, errors.New("cleanup needs a JetStream connection and a Kubernetes configuration")
	}
	c := &Cleaner{
		cluster: cmp.Or(o.Cluster, "default"), name: consumerName,
		breaker: o.Config.Breaker, dryRun: o.DryRun, onOutcome: o.Report,
		bus: bus.New(js, o.Logger), idle: make(chan struct{}), log: o.Logger,
	}
	if o.DryRun {
		c.name = dryRunName
	}
	var err error
	if c.rules, err = compile(o.Config, c.cluster); err != nil {
		return nil, err
	}
	if len(c.rules) == 0 {
		return c, nil
	}
	if c.kube, err = newKube(kube); err != nil {
		return nil, fmt.Errorf("make a Kubernetes client: %w", err)
	}
	if c.metrics, err = newMetrics(o.Metrics, c.name); err != nil {
		return nil, err
	}
	c.consumer, err = consumer.New(js, consumer.Config{
		Name: c.name, Cluster: c.cluster, Subjects: c.Subjects(),
		Start: consumer.StartLatest, LatestOnly: true, Concurrency: concurrency,
		Retry: o.Config.Retry, Logger: o.Logger, Metrics: o.Metrics,
	}, consumer.HandlerFunc(c.handle))
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Run cleans up until ctx ends, and returns nil after a clean drain. It waits
// for servers that are away. It fails at once if the Kubernetes configuration
// leads to another cluster than the bus knows under the name.
//
// With no rules it contacts no server. Call it once.
func (c *Cleaner) Run(ctx context.Context) error {
	if c.consumer == nil {
		c.log.Info().Msg("no cleanup rules are configured")
		close(c.idle)
		<-ctx.Done()
		return nil
	}
	if err := c.bus.Prepare(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	if err := c.checkAtStart(ctx, c.notesFor(false)); err != nil {
		return err
	}
	return c.consumer.Run(ctx)
}

// checkAtStart fails only on the wrong cluster. Each cleanup checks again.
func (c *Cleaner) checkAtStart(ctx context.Context, n notes) error {
	check, cancel := context.WithTimeout(ctx, startCheckWait)
	defer cancel()
	err := c.checkIdentity(check, n)
	if _, wrong := errors.AsType[wrongClusterError](err); wrong {
		return err
	}
	if err != nil && ctx.Err() == nil {
		c.log.Warn().Err(err).Msg("cannot reach the API server yet; cleanups wait for it")
	}
	return nil
}

// Ready is closed once the consumer is receiving or standing by.
func (c *Cleaner) Ready() <-chan struct{} {
	if c.consumer == nil {
		return c.idle
	}
	return c.consumer.Ready()
}

// Subjects lists the filters for the events that the rules pick. It is empty
// with no rules.
func (c *Cleaner) Subjects() []string {
	var subjects []string
	for _, r := range c.rules {
		subjects = append(subjects, r.subjects()...)
	}
	return bus.Distinct(subjects)
}

// Handler returns the handler for a replay, which needs no Run. It judges each
// event by the log as it is now, keeps every wait and hold, and does not repeat
// what the live consumer has done.
func (c *Cleaner) Handler(ctx context.Context) (consumer.Handler, error) {
	if len(c.rules) > 0 {
		if err := c.checkAtStart(ctx, c.notesFor(true)); err != nil {
			return nil, err
		}
	}
	return consumer.HandlerFunc(c.handle), nil
}

// notesFor gives a replay the real consumer's notes, even in a dry run.
func (c *Cleaner) notesFor(replay bool) notes {
	owner := c.name
	if replay {
		owner = consumerName
	}
	return notes{bucket: c.bus.Consumers, owner: owner, key: ledger.New(c.bus, c.cluster, owner).NoteKey, readOnly: replay}
}
