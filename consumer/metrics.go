package consumer

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/secretbus/secretbus/internal/ledger"
)

// metrics describe the active instance. A standby's gauges are zero.
type metrics struct {
	handled, retries, buried     prometheus.Counter
	active, paused, lag, letters prometheus.Gauge
	forTime, forRetry, forPerson prometheus.Gauge
}

func newMetrics(c Config) (*metrics, error) {
	var all []prometheus.Collector
	opts := func(name, help string) prometheus.Opts {
		return prometheus.Opts{
			Namespace: "secretbus", Subsystem: "consumer", Name: name, Help: help,
			ConstLabels: prometheus.Labels{"consumer": c.Name},
		}
	}
	counter := func(name, help string) prometheus.Counter {
		m := prometheus.NewCounter(prometheus.CounterOpts(opts(name, help)))
		all = append(all, m)
		return m
	}
	gauge := func(name, help string) prometheus.Gauge {
		m := prometheus.NewGauge(prometheus.GaugeOpts(opts(name, help)))
		all = append(all, m)
		return m
	}
	held := prometheus.NewGaugeVec(prometheus.GaugeOpts(opts("held", "Events that wait, by what they wait for.")), []string{"waiting_for"})
	m := &metrics{
		handled:   counter("handled_total", "Events that the handler finished."),
		retries:   counter("retries_total", "Failures that will be retried."),
		buried:    counter("dead_letters_total", "Messages given up on."),
		active:    gauge("active", "1 while this instance holds the lease."),
		paused:    gauge("paused", "1 while the consumer is paused."),
		lag:       gauge("lag", "Events not yet read, plus objects with work under way."),
		letters:   gauge("dead_letters", "Dead letters that wait for an operator."),
		forTime:   held.WithLabelValues("time"),
		forRetry:  held.WithLabelValues("retry"),
		forPerson: held.WithLabelValues("operator"),
	}
	if c.Metrics == nil {
		return m, nil
	}
	for _, collector := range append(all, held) {
		if err := c.Metrics.Register(collector); err != nil {
			return nil, fmt.Errorf("register the metrics of %q: %w", c.Name, err)
		}
	}
	return m, nil
}

func (m *metrics) held(h ledger.Held) prometheus.Gauge {
	switch {
	case h.ForOperator:
		return m.forPerson
	case h.Failures > 0 || h.Outages > 0:
		return m.forRetry
	}
	return m.forTime
}

func (m *metrics) setPaused(paused bool) {
	if m.paused.Set(0); paused {
		m.paused.Set(1)
	}
}

func (m *metrics) standBy() {
	for _, g := range []prometheus.Gauge{m.active, m.paused, m.lag, m.letters, m.forTime, m.forRetry, m.forPerson} {
		g.Set(0)
	}
}
