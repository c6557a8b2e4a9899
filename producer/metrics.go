package producer

import (
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/schema"
)

type metrics struct {
	events                      *prometheus.CounterVec
	conflicts, failures, merged prometheus.Counter
	published                   prometheus.Histogram
	backlog, objects, blocked   prometheus.Gauge
	watches                     *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer) (*metrics, error) {
	opts := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Namespace: "secretbus", Subsystem: "producer", Name: name, Help: help}
	}
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts(opts(name, help)))
	}
	gauge := func(name, help string) prometheus.Gauge {
		return prometheus.NewGauge(prometheus.GaugeOpts(opts(name, help)))
	}
	m := &metrics{
		events:    prometheus.NewCounterVec(prometheus.CounterOpts(opts("events_total", "Events that this producer stored.")), []string{"type"}),
		conflicts: counter("conflicts_total", "Publishes that another write came before. Replicas cause these."),
		failures:  counter("publish_failures_total", "Publishes that failed, and are tried again."),
		merged:    counter("merged_total", "Transitions that were merged because too many waited."),
		backlog:   gauge("backlog", "Objects whose changes are not yet in the log."),
		objects:   gauge("objects", "Objects that the producer keeps in memory."),
		blocked:   gauge("blocked", "1 while the producer has a reason not to publish."),
		published: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "secretbus_producer_publish_duration_seconds", Help: "Time from sending an event to its acknowledgement.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 14),
		}),
		watches: prometheus.NewGaugeVec(prometheus.GaugeOpts(opts("watches", "Watches, by state.")), []string{"state"}),
	}
	if registry == nil {
		return m, nil
	}
	for _, c := range []prometheus.Collector{m.events, m.conflicts, m.failures, m.merged, m.backlog, m.objects, m.blocked, m.published, m.watches} {
		if err := registry.Register(c); err != nil {
			return nil, fmt.Errorf("register the producer's metrics: %w", err)
		}
	}
	return m, nil
}

func (m *metrics) observe(report roster.Producer, objects int) {
	m.backlog.Set(float64(report.Backlog))
	m.objects.Set(float64(objects))
	blocked := 0.0
	if report.Problem != "" {
		blocked = 1
	}
	m.blocked.Set(blocked)
	counts := map[roster.WatchState]float64{
		roster.WatchSyncing: 0, roster.WatchSynced: 0, roster.WatchForbidden: 0, roster.WatchUnauthorized: 0,
		roster.WatchNotInstalled: 0, roster.WatchUnreachable: 0, roster.WatchRefused: 0,
	}
	for _, w := range report.Watches {
		counts[w.State]++
	}
	for state, n := range counts {
		m.watches.WithLabelValues(string(state)).Set(n)
	}
}

func shortType(t schema.Type) string {
	return strings.TrimSuffix(strings.TrimPrefix(string(t), "io.secretbus.object."), ".v1")
}
