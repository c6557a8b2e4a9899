package producer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/source"
)

// Options sets up a Producer. Config and Key are required.
type Options struct {
	// Cluster is the cluster's name on the bus: "default" if empty.
	Cluster string
	// Config starts from [DefaultConfig].
	Config Config
	// WithConfigMaps adds every ConfigMap to the watch of a Config that names none.
	WithConfigMaps bool

	// Key makes the fingerprints: 16 secret bytes or more, the same for every replica.
	Key []byte
	// PreviousKey is the key that Key replaces. It lets a change made during
	// the rotation be told from the rotation itself.
	PreviousKey []byte
	// Rebaseline is the id of a lost key that Key replaces.
	Rebaseline string
	// AdoptCluster is the kube-system UID of a cluster that this one replaces under the same name.
	AdoptCluster string

	// Logger is silent if zero.
	Logger zerolog.Logger
	// Metrics, if set, receives the producer's metrics.
	Metrics prometheus.Registerer
}

// Producer publishes one cluster's changes.
type Producer struct {
	id, cluster string
	terms       terms
	policy      policy
	bus         *bus.Bus
	kube        *source.Client
	log         zerolog.Logger
	metrics     *metrics

	ready chan struct{}
	// declared is closed once the declarations on the bus have been read.
	declared chan struct{}
	// changed wakes the heartbeat.
	changed signal
	// watching counts the watches' goroutines.
	watching sync.WaitGroup

	// mu guards what follows, and all that it leads to. No I/O happens under it.
	mu sync.Mutex
	table
	watchSet
	peers peers
	// epoch is nil while the log is not being followed.
	epoch *epoch
	// uid is that of the cluster's kube-system namespace, if it could be read.
	uid string
	// problem says why nothing can be published.
	problem         string
	reportedBacklog bool
	complained      time.Time
}

// New checks the options and makes a producer. It does no I/O.
func New(js jetstream.JetStream, kube *rest.Config, o Options) (*Producer, error) {
	o.Cluster = cmp.Or(o.Cluster, "default")
	if err := o.Config.Validate(); err != nil {
		return nil, fmt.Errorf("producer configuration: %w", err)
	}
	t, err := newTerms(o)
	if err != nil {
		return nil, err
	}
	log := o.Logger.With().Str("component", "producer").Logger()
	p := &Producer{
		id: newID(), cluster: o.Cluster, terms: t, policy: newPolicy(o.Config, o.WithConfigMaps),
		bus: bus.New(js, log), log: log,
		ready: make(chan struct{}), declared: make(chan struct{}), changed: newSignal(),
		table: newTable(), watchSet: newWatchSet(),
	}
	p.kube, err = source.New(kube, &source.Digester{
		Cluster: o.Cluster, Key: t.key, Previous: t.previous,
		SecretLabels: o.Config.SecretLabels, WantsStatus: p.policy.wantsStatus,
	})
	if err != nil {
		return nil, fmt.Errorf("make the Kubernetes client: %w", err)
	}
	if p.metrics, err = newMetrics(o.Metrics); err != nil {
		return nil, err
	}
	p.own(owner{}, p.policy.always, nil)
	return p, nil
}

// newID starts with the host's name, which in a pod is the pod's.
func newID() string {
	host, _ := os.Hostname() // The random part is enough.
	return strings.TrimPrefix(host+"-"+strings.ToLower(rand.Text()[:8]), "-")
}

// Ready is closed once each watch has synced and its baseline is stored, or the
// API server has said why it cannot.
func (p *Producer) Ready() <-chan struct{} { return p.ready }

// Run publishes until ctx ends, and then returns nil. It waits for servers that
// are away. It fails only on what waiting cannot mend, such as a fingerprint key
// or a cluster other than the log's. It can be called once.
func (p *Producer) Run(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	if !p.startWatches(running) {
		return errors.New("the producer has been run before")
	}
	defer p.kube.Close()
	defer p.stopWatches()
	started := time.Now().UTC()
	group.Go(func() error {
		if err := p.bus.Prepare(running); err != nil {
			return err
		}
		group.Go(func() error { return p.followDeclarations(running) })
		group.Go(func() error { return p.beat(running, started) })
		return p.serve(running)
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// leave takes the heartbeat away, so that nobody relies on a producer that has stopped.
func (p *Producer) leave(ctx context.Context) {
	if !p.connected() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := p.bus.Clusters.Delete(ctx, roster.ProducerKey(p.cluster, p.id)); err != nil {
		p.log.Debug().Err(err).Msg("the heartbeat is left to expire")
	}
}

func (p *Producer) connected() bool { return p.bus.JetStream().Conn().IsConnected() }

// signal wakes one goroutine, and never blocks.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
