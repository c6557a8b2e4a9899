package cleanup

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/secretbus/secretbus/schema"
)

type metrics struct {
	targets      *prometheus.CounterVec
	breakerHolds prometheus.Counter
}

func newMetrics(registry prometheus.Registerer, consumer string) (*metrics, error) {
	opts := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: "secretbus_cleanup_" + name, Help: help, ConstLabels: prometheus.Labels{"consumer": consumer}}
	}
	m := &metrics{
		targets:      prometheus.NewCounterVec(opts("targets_total", "Targets of cleanups, by what became of them."), []string{"result"}),
		breakerHolds: prometheus.NewCounter(opts("breaker_holds_total", "Cleanups that the breaker held for an operator.")),
	}
	// increase() misses the first of a series that does not start at zero.
	for _, result := range []schema.Result{schema.ResultDeleted, schema.ResultFailed} {
		m.targets.WithLabelValues(string(result))
	}
	if registry == nil {
		return m, nil
	}
	return m, errors.Join(registry.Register(m.targets), registry.Register(m.breakerHolds))
}
