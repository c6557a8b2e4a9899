package producer

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/roster"
)

// beatSpacing merges the changes of many watches into few heartbeats.
const beatSpacing = 25 * time.Millisecond

// beat keeps the heartbeat true, and declares the producer ready once one says so.
func (p *Producer) beat(ctx context.Context, started time.Time) error {
	defer p.leave(ctx)
	becomeReady := sync.OnceFunc(func() { close(p.ready) })
	renew := time.NewTimer(0)
	defer renew.Stop()
	var (
		written   roster.Producer
		sightings roster.Sightings
	)
	for {
		due := false
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.changed:
		case <-renew.C:
			due = true
		}
		report, ready := p.report()
		if report.Started = started; due || !reflect.DeepEqual(report, written) {
			if !p.connected() || p.write(ctx, report, &sightings) != nil {
				renew.Reset(failurePause)
				continue
			}
			written = report
			renew.Reset(roster.HeartbeatEvery)
		}
		if ready {
			becomeReady()
		}
		if err := retry.Sleep(ctx, beatSpacing); err != nil {
			return err
		}
	}
}

func (p *Producer) write(ctx context.Context, report roster.Producer, sightings *roster.Sightings) error {
	ctx, cancel := context.WithTimeout(ctx, roster.HeartbeatEvery)
	defer cancel()
	err := roster.Beat(ctx, p.bus, report)
	if err == nil {
		err = sightings.Note(ctx, p.bus, report)
	}
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.complain(err, "cannot write the heartbeat")
	}
	return err
}

func (p *Producer) report() (report roster.Producer, ready bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	report = roster.Producer{ID: p.id, Cluster: p.cluster, Problem: p.problem, Backlog: p.backlog}
	p.reportedBacklog, ready = p.backlog > 0, p.epoch.isOpen()
	for _, key := range slices.Sorted(maps.Keys(p.watches)) {
		w := p.watches[key]
		status, explained := w.status()
		report.Watches = append(report.Watches, status)
		// A full stream is a reported reason too.
		ready = ready && (explained || p.problem != "")
	}
	refused := map[string]roster.Watch{}
	for _, held := range p.owners {
		for _, w := range held.refused {
			refused[w.Key()] = w
		}
	}
	report.Watches = append(report.Watches, slices.SortedFunc(maps.Values(refused), func(a, b roster.Watch) int {
		return strings.Compare(a.Key(), b.Key())
	})...)
	p.metrics.observe(report, len(p.entries))
	return report, ready
}

// caughtUp corrects a heartbeat that speaks of a backlog. Telling of every
// short one would double the writes.
func (p *Producer) caughtUp() {
	if p.setProblem(""); p.reportedBacklog {
		p.reportedBacklog = false
		p.changed.raise()
	}
}

func (p *Producer) setProblem(problem string) {
	if p.problem != problem {
		p.problem = problem
		p.changed.raise()
	}
}
