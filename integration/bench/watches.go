package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/demand"
	"github.com/secretbus/secretbus/schema"
)

const (
	declareEvery   = 10 * time.Millisecond
	releaseTimeout = 15 * time.Second
)

func (b *bench) watches(ctx context.Context) error {
	c, err := b.usualCluster(ctx)
	if err != nil {
		return err
	}
	total := b.secrets / 10
	return b.alternate(1,
		func() error { return b.watchByName(ctx, c, total, 1, "declared one by one, 100 a second") },
		func() error { return b.watchByName(ctx, c, 1, total, "in one declaration") })
}

func (b *bench) watchByName(ctx context.Context, c *cluster, owners, each int, how string) error {
	s, err := b.newSite(ctx, c.Kubeconfig)
	if err != nil {
		return err
	}
	if _, err := s.writeFile("secretbus.yaml", "producer: {onDemand: [{kind: Secret, namespace: "+namespace+"}]}\n"); err != nil {
		return err
	}
	producer, err := s.start(ctx, "produce --config secretbus.yaml")
	if err != nil {
		return err
	}
	open := func() (float64, error) {
		return c.metric(ctx, "apiserver_longrunning_requests", `resource="secrets"`, `verb="WATCH"`, `scope="resource"`)
	}
	live, err := s.declare(ctx, owners, each)
	if err != nil {
		return err
	}
	if n, err := open(); err != nil {
		return err
	} else if n == 0 {
		return fmt.Errorf("the API server shows none of the %d watches", len(live))
	}
	what := fmt.Sprintf("%d %s: ", len(live), how)
	b.figure(what+"live, median", "ms", live.median(), target{})
	b.figure(what+"live, slowest", "ms", live.quantile(1), atMost(1000))

	for owner := range owners {
		if err := s.Watches.Delete(ctx, demand.Key("default", fmt.Sprint(owner))); err != nil {
			return err
		}
	}
	left, deadline := 0.0, time.Now().Add(releaseTimeout)
	err = poll(ctx, "the watches to end", 250*time.Millisecond, func() (_ bool, err error) {
		left, err = open()
		return left == 0 || time.Now().After(deadline), err
	})
	if err != nil {
		return err
	}
	peak, err := producer.peakMiB()
	if err != nil {
		return err
	}
	b.figure(what+"producer's peak", "MiB", peak, target{})
	b.figure(what+"left after release", "watches", left, atMost(0))
	return producer.stop(ctx)
}

// declare returns, for each watch, the milliseconds from sending its
// declaration until its object's first event has been read from the log.
func (s *site) declare(ctx context.Context, owners, each int) (live samples, _ error) {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	group, reading := errgroup.WithContext(reading)
	seen := map[string]time.Time{}
	group.Go(func() error {
		return s.Events.Follow(reading, bus.Query{}, func(m bus.Message) error {
			e, err := schema.Decode(m.Subject, m.Data)
			if err != nil {
				return err
			}
			if e.Type != schema.TypeObserved {
				return fmt.Errorf("%s is %s, not observed", e.Data.Name, e.Type)
			}
			if seen[e.Data.Name] = time.Now(); len(seen) == owners*each {
				stop()
			}
			return nil
		})
	})
	declared := map[string]time.Time{}
	began := time.Now()
	for owner := range owners {
		_ = sleep(ctx, time.Until(began.Add(time.Duration(owner)*declareEvery))) // The write reports an end.
		var d demand.Declaration
		for i := range each {
			name := secretName(owner*each + i)
			d.Watches, declared[name] = append(d.Watches, demand.Request{Kind: "Secret", Namespace: namespace, Name: name}), time.Now()
		}
		d.Owner = fmt.Sprint(owner)
		if err := d.Store(ctx, s.Bus, "default"); err != nil {
			return nil, err
		}
	}
	if err := group.Wait(); len(seen) < len(declared) {
		return nil, err
	}
	for name, at := range declared {
		live.add(milliseconds(seen[name].Sub(at)))
	}
	return live, nil
}
