package restart

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

// action is the handler, with its cache and what it keeps in memory.
type action struct {
	cluster, name string
	config        Config
	dryRun        bool
	log           zerolog.Logger
	report        func(schema.Outcome)

	bus       *bus.Bus
	ledger    *ledger.Ledger
	selection *selection
	metrics   *metrics
	cache     *workload.Cache
	recorder  *recorder
	gate      *gate

	started time.Time
	recents recents
	turns   sync.Map // a workload's UID to its *turn
	tasks   sync.WaitGroup
}

// start runs an action's background work until ctx ends; its tasks then finish.
// Only the action of a consumer, not that of a replay, acts unasked.
func (r *Restarter) start(ctx context.Context, consuming bool) *action {
	o := r.options
	a := &action{
		cluster: o.Cluster, name: r.name(), config: o.Config, dryRun: o.DryRun, log: r.log, report: o.Report,
		bus: r.bus, selection: r.selection, metrics: r.metrics, recorder: newRecorder(r.client, r.log),
		started: time.Now(), recents: recents{visits: map[string]*visit{}},
	}
	// A replay, dry or not, goes by what the real consumer has dealt with.
	a.ledger = ledger.New(r.bus, o.Cluster, consumerName)
	if consuming {
		a.ledger = ledger.New(r.bus, o.Cluster, a.name)
	}
	a.cache = workload.NewCache(r.client, o.Config.Namespaces, r.log, func(before, after *workload.Workload) {
		if before != nil && (after == nil || after.UID != before.UID) {
			a.turns.Delete(before.UID)
			before = nil
		}
		if consuming && after != nil {
			a.reportProblems(before, after)
			a.reconsider(ctx, before, after)
		}
	})
	a.tasks.Go(func() { a.cache.Run(ctx) })
	a.tasks.Go(func() { a.recorder.run(ctx) })
	a.tasks.Go(func() {
		for retry.Sleep(ctx, time.Second) == nil {
			a.recents.expire(time.Now())
			a.metrics.refused.Set(float64(a.cache.Refused()))
		}
	})
	if o.Config.MaxConcurrent > 0 && !o.DryRun {
		a.gate = newGate(a, consuming)
		if consuming {
			a.tasks.Go(func() { a.gate.run(ctx) })
		}
	}
	return a
}
