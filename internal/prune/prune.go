// Package prune makes room in the log without taking what anyone still needs.
package prune

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/schema"
)

const purgesAtOnce = 8

// Request says what to remove.
type Request struct {
	// Objects narrows the request by cluster, kind, namespace and name.
	Objects eventlog.Filter
	// HistoryBefore picks the events before it, other than each object's last.
	HistoryBefore time.Time
	// GoneBefore picks all the events of objects deleted before it.
	GoneBefore time.Time
	// Retire picks all the events of Objects.Cluster, and its record.
	Retire bool
	// BreakerSince is how far back a cleanup's breaker counts deletions.
	BreakerSince time.Time
}

// Make reads the log and works out what the request would remove.
func Make(ctx context.Context, b *bus.Bus, req Request) (*Plan, error) {
	log := eventlog.Live{Bus: b}
	if err := check(ctx, log, req); err != nil {
		return nil, err
	}
	// Consumers are read first, so that one that moves on meanwhile only keeps more.
	consumers, err := ledger.List(ctx, b)
	if err != nil {
		return nil, err
	}
	p := newPlanner(req, consumers)
	// A breaker counts a whole kind, whatever part of it is pruned.
	scope := eventlog.Filter{Cluster: req.Objects.Cluster, Kind: req.Objects.Kind}
	err = log.ScanWhole(ctx, scope.Subjects(), func(r eventlog.Record) error {
		p.add(r)
		return nil
	})
	return p.plan(), err
}

func check(ctx context.Context, log eventlog.Live, req Request) error {
	if err := log.Whole(ctx); err != nil || !req.Retire {
		return err
	}
	if req.Objects.Cluster == "" {
		return errors.New("name the cluster to retire")
	}
	producers, err := roster.Producers(ctx, log.Bus, req.Objects.Cluster)
	if err == nil && len(producers) > 0 {
		return fmt.Errorf("cluster %q is not retired: it has a live producer; stop that first", req.Objects.Cluster)
	}
	return err
}

// Apply removes what the plan lists, and returns how many messages that was.
// Each purge names a subject and a sequence that the plan has seen, so an event
// stored since is safe.
func (p *Plan) Apply(ctx context.Context, b *bus.Bus, progress func(done, total int)) (uint64, error) {
	log := eventlog.Live{Bus: b}
	// The operator may have taken hours to answer.
	if err := check(ctx, log, p.request); err != nil {
		return 0, err
	}
	if holds, err := b.Events.Holds(ctx, p.end); err != nil {
		return 0, err
	} else if !holds {
		return 0, errors.New("the log was wiped, restored or pruned since it was read; nothing was removed; run prune again")
	}
	if cluster := p.request.Objects.Cluster; p.request.Retire && len(p.Kept) == 0 {
		return retire(ctx, b, cluster, p.end)
	}
	for cluster, until := range p.lastGone {
		if err := log.NotePruned(ctx, eventlog.Pruned{Cluster: cluster, Until: until}); err != nil {
			return 0, err
		}
	}
	var removed atomic.Uint64
	group, purging := errgroup.WithContext(ctx)
	group.SetLimit(purgesAtOnce)
	for i, cut := range p.Cuts {
		if purging.Err() != nil {
			break
		}
		progress(i+1, len(p.Cuts))
		group.Go(func() error {
			n, err := b.Events.Purge(purging, cut.EventSubject(), cut.below)
			removed.Add(n)
			return err
		})
	}
	err := group.Wait()
	if err == nil {
		err = ctx.Err()
	}
	return removed.Load(), err
}

// retire also forgets the cluster's UID and key, which frees its name.
func retire(ctx context.Context, b *bus.Bus, cluster string, end bus.Position) (uint64, error) {
	removed, err := b.Events.Purge(ctx, schema.Filter{Cluster: cluster}.EventSubject(), end.Seq+1)
	for _, key := range []string{roster.RecordKey(cluster), eventlog.PrunedKey(cluster)} {
		if err == nil {
			err = b.Clusters.Delete(ctx, key)
		}
	}
	return removed, err
}
