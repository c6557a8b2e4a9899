package main

import (
	"context"
	"fmt"
	"time"
)

// Between writes the machine is left to finish the last one's Events and outcome.
const (
	singleGap = 10 * time.Millisecond
	fanoutGap = 1500 * time.Millisecond
)

// race makes the two sides' nth changes in turn, and returns what each took in milliseconds.
func (s *stage) race(ctx context.Context, rounds, changes int, gap time.Duration, nth func(side, int) change) (floor, product samples, _ error) {
	var took [2]samples
	for round := range rounds {
		for n := range changes {
			for turn := range 2 {
				who := side((round + n + turn) % 2)
				d, err := s.roll(ctx, nth(who, n))
				if err == nil {
					err = sleep(ctx, gap)
				}
				if err != nil {
					return nil, nil, err
				}
				took[who].add(milliseconds(d))
			}
		}
	}
	return took[floorSide], took[productSide], nil
}

func (b *bench) latency(ctx context.Context) error {
	s, err := b.newStage(ctx)
	if err != nil {
		return err
	}
	floor, product, err := s.race(ctx, 2, b.deployments()/2, singleGap, single)
	if err != nil {
		return err
	}
	b.ratio(fmt.Sprintf("Secret write to patch, median of %d", len(product)), "ms", product.median(), floor.median(), atMost(1.3))
	b.ratio("Secret write to patch, p99", "ms", product.quantile(0.99), floor.quantile(0.99), atMost(3))
	b.figure("the Secret write alone, median", "ms", s.writes.median(), target{})
	return nil
}

func (b *bench) fanout(ctx context.Context) error {
	s, err := b.newStage(ctx)
	if err != nil {
		return err
	}
	floor, product, err := s.race(ctx, 4, sharedSecrets, fanoutGap, b.common)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("Secret write to the last of %d patches, median of %d", len(b.common(productSide, 0).deployments), len(product))
	b.ratio(what, "ms", product.median(), floor.median(), atMost(1.5))
	return nil
}

func (b *bench) memory(ctx context.Context) error {
	s, err := b.newStage(ctx)
	if err != nil {
		return err
	}
	if _, _, err := s.race(ctx, 1, b.deployments()/2, 0, single); err != nil {
		return err
	}
	var peaks [3]float64
	for i, r := range []running{s.floor, {processes: s.product.processes[:1]}, {processes: s.product.processes[1:]}} {
		if peaks[i], err = r.peakMiB(); err != nil {
			return err
		}
	}
	b.ratio(fmt.Sprintf("peak of both, over a first start and %d changes", b.deployments()), "MiB", peaks[1]+peaks[2], peaks[0], below(1))
	b.figure("of which the producer", "MiB", peaks[1], target{})
	b.figure("of which the restart consumer", "MiB", peaks[2], target{})
	return nil
}
