package producer_test

import (
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func (r *rig) awaitMetric(registry *prometheus.Registry, name string, want float64) {
	r.Helper()
	testwait.Eventually(r, name, func() error {
		families, err := registry.Gather()
		var got float64
		for _, family := range families {
			if family.GetName() == name {
				got = family.GetMetric()[0].GetGauge().GetValue() + family.GetMetric()[0].GetCounter().GetValue()
			}
		}
		if err == nil && got != want {
			err = fmt.Errorf("it is %v, want %v", got, want)
		}
		return err
	})
}

func (r *rig) awaitRecord(check func(roster.Record) bool) {
	r.Helper()
	testwait.Eventually(r, "the cluster's record", func() error {
		record, _, err := roster.GetRecord(r.Context(), r.bus, clusterName)
		if err == nil && !check(record) {
			err = fmt.Errorf("it is %+v", record)
		}
		return err
	})
}

// awaitRoster waits until the live producers' heartbeats pass a check.
func (r *rig) awaitRoster(what string, check func([]roster.Producer) bool) {
	r.Helper()
	testwait.Eventually(r, what, func() error {
		producers, err := roster.Producers(r.Context(), r.bus, clusterName)
		if err == nil && !check(producers) {
			err = fmt.Errorf("the heartbeats say %.2000s", fmt.Sprintf("%+v", producers))
		}
		return err
	})
}

// awaitWatch waits until some producer has a watch in this state.
func (r *rig) awaitWatch(state roster.WatchState) {
	r.Helper()
	r.awaitRoster("a watch that is "+string(state), func(producers []roster.Producer) bool {
		return slices.ContainsFunc(producers, func(p roster.Producer) bool {
			return slices.ContainsFunc(p.Watches, func(w roster.Watch) bool { return w.State == state })
		})
	})
}

// awaitIdle waits for heartbeats, written after the call, in which this many
// producers have nothing left to do. An event that is not stored by then was not planned.
func (r *rig) awaitIdle(producers int) {
	r.Helper()
	since, err := r.bus.Clusters.Now(r.Context())
	r.must(err)
	testwait.Eventually(r, "the producers to be idle", func() error {
		entries, err := r.bus.Clusters.List(r.Context(), schema.Token(clusterName)+".producer.*")
		idle := 0
		for _, e := range entries {
			p, err := bus.Decode[roster.Producer](e)
			busy := slices.ContainsFunc(p.Watches, func(w roster.Watch) bool { return w.State == roster.WatchSyncing })
			if err == nil && e.Stored.After(since) && p.Backlog == 0 && !busy {
				idle++
			}
		}
		if err == nil && idle != producers {
			err = fmt.Errorf("%d of %d are", idle, producers)
		}
		return err
	})
}
