package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/schema"
)

const (
	idleFor         = 30 * time.Second
	clustersBucket  = "KV_SECRETBUS_CLUSTERS"
	consumersBucket = "KV_SECRETBUS_CONSUMERS"
)

// counter counts the requests that pass through it to an API server, by their sort.
type counter struct {
	mu     sync.Mutex
	counts map[string]int
}

func sortOf(r *http.Request) string {
	switch {
	case r.URL.Query().Has("watch"):
		return "WATCH " + path.Base(r.URL.Path)
	case strings.Contains(r.URL.Path, "/deployments/"):
		return r.Method + " deployments"
	case strings.Contains(r.URL.Path, "/secrets/"):
		return r.Method + " secrets"
	case strings.HasPrefix(r.URL.Path, "/apis/argoproj.io/"):
		return r.Method + " " + r.URL.Path
	}
	return r.Method + " " + path.Base(r.URL.Path)
}

func (c *counter) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts = map[string]int{}
}

func (c *counter) read() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.counts)
}

// countedStage runs secretbus alone, behind a counter.
func (b *bench) countedStage(ctx context.Context) (*stage, *counter, error) {
	c, err := b.usualCluster(ctx)
	if err != nil {
		return nil, nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: c.Addr()})
	proxy.ErrorLog = log.New(io.Discard, "", 0) // It would report every watch that ends.
	if proxy.Transport, err = rest.TransportFor(c.Config); err != nil {
		return nil, nil, err
	}
	requests := &counter{counts: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.mu.Lock()
		requests.counts[sortOf(r)]++
		requests.mu.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	b.later(server.Close)
	kubeconfig, err := c.WriteKubeconfig(&rest.Config{Host: server.URL})
	if err != nil {
		return nil, nil, err
	}
	s, err := b.stageWithoutFloor(ctx, c, kubeconfig)
	return s, requests, err
}

func (b *bench) calls(ctx context.Context) error {
	s, requests, err := b.countedStage(ctx)
	if err != nil {
		return err
	}
	// The first roll shows that the start's requests are over.
	rolls := b.deployments() / 10
	for n := range rolls + 1 {
		if _, err := s.roll(ctx, single(productSide, n)); err != nil {
			return err
		}
		if err := poll(ctx, "the roll's Event", pollEvery, func() (bool, error) { return requests.read()["POST events"] >= max(n, 1), nil }); err != nil {
			return err
		}
		if n == 0 {
			requests.reset()
		}
	}
	// Whatever else a roll sets off has happened by the end of a clean stop.
	if err := s.product.stop(ctx); err != nil {
		return err
	}
	counts := requests.read()
	for _, sort := range slices.Sorted(maps.Keys(counts)) {
		var t target
		if sort == "PATCH deployments" || sort == "POST events" {
			t = atMost(float64(rolls))
		}
		b.figure(fmt.Sprintf("%s, during %d rolls", sort, rolls), "calls", float64(counts[sort]), t)
	}
	return nil
}

// gauge is a count that only rises, to be reported as a rate.
type gauge struct {
	what, unit string
	read       func() (float64, error)
}

// idle measures what a cluster costs while nothing changes.
func (b *bench) idle(ctx context.Context) error {
	s, requests, err := b.countedStage(ctx)
	if err != nil {
		return err
	}
	js := s.JetStream()
	writes := func(what string, streams ...string) gauge {
		return gauge{what, "/s", func() (float64, error) {
			n, err := written(ctx, js, streams...)
			return float64(n), err
		}}
	}
	cpu := func(what string, p *testenv.Process) gauge {
		return gauge{"CPU of " + what, "millicores", func() (float64, error) {
			d, err := cpuTime(p)
			return milliseconds(d), err
		}}
	}
	gauges := []gauge{
		writes("bus writes by the producer", clustersBucket),
		writes("bus writes by the restart consumer", consumersBucket),
		writes("events and outcomes", schema.EventStream, schema.OutcomeStream),
		cpu("the producer", s.product.processes[0]), cpu("the restart consumer", s.product.processes[1]), cpu("nats-server", s.server),
		{"Kubernetes API calls", "/s", func() (sum float64, _ error) {
			for _, n := range requests.read() {
				sum += float64(n)
			}
			return sum, nil
		}},
	}
	// The consumer may still be reading the baseline.
	if err := sleep(ctx, 3*time.Second); err != nil {
		return err
	}
	before := make([]float64, len(gauges))
	for i, g := range gauges {
		if before[i], err = g.read(); err != nil {
			return err
		}
	}
	if err := sleep(ctx, idleFor); err != nil {
		return err
	}
	for i, g := range gauges {
		after, err := g.read()
		if err != nil {
			return err
		}
		b.figure(g.what, g.unit, (after-before[i])/idleFor.Seconds(), target{})
	}
	info, err := s.Events.Info(ctx)
	if err != nil {
		return err
	}
	b.figure("an event in the store", "bytes", float64(info.State.Bytes)/float64(info.State.Msgs), target{})
	b.figure("JetStream consumers on the log", "", float64(info.State.Consumers), target{})
	return nil
}
