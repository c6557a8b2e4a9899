package restart

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	workloads *prometheus.CounterVec
	timeouts  prometheus.Counter
	refused   prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer, consumer string) (*metrics, error) {
	opts := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Name: "secretbus_restart_" + name, Help: help, ConstLabels: prometheus.Labels{"consumer": consumer}}
	}
	m := &metrics{
		workloads: prometheus.NewCounterVec(prometheus.CounterOpts(opts("workloads_total", "Workloads reported in outcomes, by result.")), []string{"result"}),
		timeouts:  prometheus.NewCounter(prometheus.CounterOpts(opts("rollout_timeouts_total", "Rollouts that did not finish within rolloutTimeout."))),
		refused:   prometheus.NewGauge(prometheus.GaugeOpts(opts("refused_watches", "Watches of workloads that the API server refuses."))),
	}
	for result := range eventReasons {
		m.workloads.WithLabelValues(string(result))
	}
	if registry == nil {
		return m, nil
	}
	return m, errors.Join(registry.Register(m.workloads), registry.Register(m.timeouts), registry.Register(m.refused))
}
