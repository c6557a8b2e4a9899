package main

import (
	"context"
	"errors"
	"fmt"
)

// cost is what starts have taken.
type cost struct{ seconds, mib samples }

// add records programs that have just become ready.
func (c *cost) add(r running, err error) error {
	if err != nil {
		return err
	}
	peak, err := r.peakMiB()
	c.seconds.add(r.ready.Seconds())
	c.mib.add(peak)
	return err
}

// addAndStop is add for programs that must leave no lease or heartbeat behind.
func (c *cost) addAndStop(ctx context.Context, s *site, commands ...string) error {
	r, err := s.start(ctx, commands...)
	if err := c.add(r, err); err != nil {
		return err
	}
	return r.stop(ctx)
}

func (b *bench) restart(ctx context.Context) error {
	c, err := b.usualCluster(ctx)
	if err != nil {
		return err
	}
	return b.compareRestarts(ctx, c, 5, atMost(1.5))
}

// compareRestarts starts the producer and the restart consumer on a log that is up to date.
func (b *bench) compareRestarts(ctx context.Context, c *cluster, rounds int, ready target) error {
	s, err := b.newSite(ctx, c.Kubeconfig)
	if err != nil {
		return err
	}
	var first, again, floor cost
	if err := first.addAndStop(ctx, s, "produce", "consume restart"); err != nil {
		return err
	}
	if err := s.expectEvents(ctx, c.secrets); err != nil {
		return err
	}
	err = b.alternate(rounds,
		func() error { return floor.add(s.startFloor(ctx)) },
		func() error { return again.addAndStop(ctx, s, "produce", "consume restart") })
	if err != nil {
		return err
	}
	info, err := s.Events.Info(ctx)
	if err != nil {
		return err
	}
	b.ratio(fmt.Sprintf("restart until both are ready, median of %d", rounds), "s", again.seconds.median(), floor.seconds.median(), ready)
	b.ratio("peak of both by then", "MiB", again.mib.median(), floor.mib.median(), below(1))
	b.figure("published by those restarts", "events", float64(info.State.LastSeq)-float64(c.secrets), atMost(0))
	return nil
}

// fallback is restart on a server that cannot stream lists.
func (b *bench) fallback(ctx context.Context) error {
	b.dropShared()
	c, err := b.startCluster(ctx, secretBytes, "--feature-gates=WatchList=false")
	if err != nil {
		return err
	}
	b.later(c.Close)
	if err := b.createDeployments(ctx, c); err != nil {
		return err
	}
	if err := b.compareRestarts(ctx, c, 5, atMost(1.5)); err != nil {
		return err
	}
	refused, err := c.metric(ctx, "apiserver_request_total", `resource="secrets"`, `verb="WATCH"`, `code="422"`)
	if err == nil && refused == 0 {
		err = errors.New("the API server refused no streaming list, so this was not the fallback")
	}
	return err
}

// producerCost starts the producer alone on an empty log, and then again.
func (b *bench) producerCost(ctx context.Context, c *cluster, rounds, restarts int) (first, again cost, err error) {
	b.say("starting the producer on %d Secrets of %d KiB", c.secrets, c.secretBytes>>10)
	err = b.alternate(rounds, func() error {
		s, err := b.newSite(ctx, c.Kubeconfig)
		if err != nil {
			return err
		}
		if err := first.addAndStop(ctx, s, "produce"); err != nil {
			return err
		}
		for range restarts {
			if err := again.addAndStop(ctx, s, "produce"); err != nil {
				return err
			}
		}
		return s.expectEvents(ctx, c.secrets)
	})
	return first, again, err
}

func (b *bench) floorCost(ctx context.Context, c *cluster) (floor cost, err error) {
	err = b.alternate(3, func() error {
		s, err := b.newSite(ctx, c.Kubeconfig)
		if err != nil {
			return err
		}
		return floor.add(s.startFloor(ctx))
	})
	return floor, err
}

func peakOf(first, again cost) float64 { return max(first.mib.median(), again.mib.median()) }

func (b *bench) scale(ctx context.Context) error {
	c, err := b.usualCluster(ctx)
	if err != nil {
		return err
	}
	defer b.dropShared()
	first, again, err := b.producerCost(ctx, c, 3, 1)
	if err != nil {
		return err
	}
	floor, err := b.floorCost(ctx, c)
	if err != nil {
		return err
	}
	if err := b.seed(ctx, c, 10*b.secrets); err != nil {
		return err
	}
	largeFirst, largeAgain, err := b.producerCost(ctx, c, 1, 3)
	if err != nil {
		return err
	}
	largeFloor, err := b.floorCost(ctx, c)
	if err != nil {
		return err
	}
	sizes := fmt.Sprintf("%d Secrets against %d: ", c.secrets, b.secrets)
	b.ratio(sizes+"first start", "s", largeFirst.seconds.median(), first.seconds.median(), atMost(10))
	b.ratio(sizes+"restart", "s", largeAgain.seconds.median(), again.seconds.median(), atMost(10))
	b.ratio(sizes+"producer's peak", "MiB", peakOf(largeFirst, largeAgain), peakOf(first, again), atMost(10))
	b.figure("that peak in the first start", "MiB", largeFirst.mib.median(), below(250))
	b.figure("that peak in the restart", "MiB", largeAgain.mib.median(), below(250))
	b.ratio(sizes+"the floor's start", "s", largeFloor.seconds.median(), floor.seconds.median(), target{})
	b.ratio(sizes+"the floor's peak", "MiB", largeFloor.mib.median(), floor.mib.median(), target{})
	return nil
}

func (b *bench) values(ctx context.Context) error {
	b.dropShared()
	var peaks []float64
	for _, size := range []int{secretBytes, 16 * secretBytes} {
		c, err := b.startCluster(ctx, size)
		if err != nil {
			return err
		}
		first, again, err := b.producerCost(ctx, c, 1, 1)
		if c.Close(); err != nil {
			return err
		}
		peaks = append(peaks, peakOf(first, again))
	}
	b.ratio("producer's peak, Secrets of 64 KiB against 4 KiB", "MiB", peaks[1], peaks[0], atMost(1.2))
	return nil
}
