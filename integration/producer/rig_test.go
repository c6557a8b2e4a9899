// Package producer_test holds the producer to its promises, on a real API
// server and real JetStream.
package producer_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/producer"
)

const clusterName = "default"

var (
	cluster = &testenv.Cluster{}

	firstKey  = []byte("the first key of these tests")
	secondKey = []byte("the second key of these tests")
)

func TestMain(m *testing.M) {
	// These tests mostly wait on timers, so more run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	testenv.Main(m, cluster)
}

type data = testenv.Data

// rig is one test's namespace and bus.
type rig struct {
	*testing.T
	ns   *testenv.Namespace
	kube *rest.Config
	// nats is nil on a NATS cluster.
	nats *natstest.Server
	url  string
	js   jetstream.JetStream
	bus  *bus.Bus
}

// newRig also makes the test parallel.
func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	return rigOn(t, cluster)
}

func rigOn(t *testing.T, c *testenv.Cluster) *rig {
	t.Helper()
	server := natstest.New(t)
	return &rig{t, c.Namespace(t), c.Config, server, server.URL(), server.JS, bus.New(server.JS, zerolog.Nop())}
}

func (r *rig) must(err error) {
	r.Helper()
	testwait.Must(r, err)
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// setup is how a producer is made. By default it watches the rig's Secrets.
type setup struct {
	producer.Options
	kube *rest.Config
	url  string
	// wrap, if set, stands between the producer and JetStream.
	wrap func(jetstream.JetStream) jetstream.JetStream
}

type option func(*setup)

func watching(watches ...producer.Watch) option {
	return func(s *setup) { s.Config.Watch = watches }
}

func onDemand(allowed ...producer.Watch) option {
	return func(s *setup) { s.Config.Watch, s.Config.OnDemand = nil, allowed }
}

func through(kube *rest.Config) option { return func(s *setup) { s.kube = kube } }

func (r *rig) secrets() producer.Watch { return producer.Watch{Kind: "Secret", Namespace: r.ns.Name} }

func (r *rig) named(name string) producer.Watch {
	return producer.Watch{Kind: "Secret", Namespace: r.ns.Name, Name: name}
}

func (r *rig) selected(selector string) producer.Watch {
	return producer.Watch{Kind: "Secret", Namespace: r.ns.Name, Selector: selector}
}

// replica is a producer that runs inside the test.
type replica struct {
	*producer.Producer
	rig    *rig
	cancel context.CancelFunc
	done   chan struct{}
	err    error
	log    lockedBuffer
}

func (r *rig) launch(options ...option) *replica {
	r.Helper()
	p := &replica{rig: r, done: make(chan struct{})}
	s := setup{producer.Options{Cluster: clusterName, Config: producer.DefaultConfig(), Key: firstKey, Logger: zerolog.New(&p.log)}, r.kube, r.url, nil}
	s.Config.Watch = []producer.Watch{r.secrets()}
	for _, o := range options {
		o(&s)
	}
	js := natstest.NewClient(r, s.url)
	if s.wrap != nil {
		js = s.wrap(js)
	}
	var err error
	p.Producer, err = producer.New(js, s.kube, s.Options)
	r.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	p.cancel = cancel
	go func() {
		defer close(p.done)
		p.err = p.Run(ctx)
	}()
	r.Cleanup(func() {
		cancel()
		testwait.Receive(r, "the producer to stop", p.done)
		if text := p.log.String(); r.Failed() {
			r.Logf("the producer's log ends:\n%s", text[max(0, len(text)-4000):])
		}
	})
	return p
}

func (r *rig) start(options ...option) *replica {
	r.Helper()
	p := r.launch(options...)
	p.awaitReady()
	return p
}

func (p *replica) awaitReady() {
	p.rig.Helper()
	testwait.Eventually(p.rig, "the producer to be ready", func() error {
		select {
		case <-p.Ready():
			return nil
		case <-p.done:
			p.rig.Fatalf("the producer ended: %v", p.err)
		default:
		}
		return errors.New("it is not")
	})
}

func (p *replica) stop() {
	p.rig.Helper()
	p.cancel()
	testwait.Receive(p.rig, "the producer to stop", p.done)
	p.rig.must(p.err)
}

// refuses waits for the producer to end with an error that says all these things.
func (p *replica) refuses(words ...string) {
	p.rig.Helper()
	testwait.Receive(p.rig, "the producer to refuse", p.done)
	for _, word := range words {
		if p.err == nil || !strings.Contains(p.err.Error(), word) {
			p.rig.Fatalf("the producer ended with %v, which lacks %q", p.err, word)
		}
	}
}

type lockedBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *lockedBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.String()
}

func label(key, value string) func(*corev1.Secret) {
	return func(s *corev1.Secret) { s.Labels = map[string]string{key: value} }
}

func annotate(key, value string) func(*corev1.Secret) {
	return func(s *corev1.Secret) { s.Annotations = map[string]string{key: value} }
}

// shell runs the binary on the rig's bus and Secrets.
func (r *rig) shell() *testenv.Shell {
	sb := testenv.NewShell(r, "NATS_URL="+r.url, "KUBECONFIG="+cluster.Kubeconfig)
	sb.Setenv("SECRETBUS_CONFIG", sb.WriteFile("config.yaml", "producer: {watch: [{kind: Secret, namespace: "+r.ns.Name+"}]}"))
	return sb
}
