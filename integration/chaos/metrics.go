package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/secretbus/secretbus/integration/chaos/check"
	"github.com/secretbus/secretbus/internal/testwait"
)

const (
	scrapeTimeout = 2 * time.Second
	sampleEvery   = time.Second
)

// gauge reads the first series of a metric.
func (a *actor) gauge(ctx context.Context, name string) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	page, err := a.current().Get(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			fields := strings.Fields(line)
			return strconv.ParseFloat(fields[len(fields)-1], 64)
		}
	}
	return 0, fmt.Errorf("%s has no metric %s", a.name, name)
}

// active reports whether the process says that it holds a consumer's lease.
func (a *actor) active(ctx context.Context) bool {
	value, err := a.gauge(ctx, "secretbus_consumer_active")
	return err == nil && value == 1
}

func (a *actor) awaitActive(ctx context.Context) error {
	return testwait.Until(ctx, a.name+" to take the lease", func() error {
		if !a.active(ctx) {
			return fmt.Errorf("%s is not active", a.name)
		}
		return nil
	})
}

// goroutines returns the median of a few readings, each taken while a consumer
// holds its lease: one that stands by has fewer.
func (a *actor) goroutines(ctx context.Context) (int, error) {
	const readings = 5
	var counts []int
	err := testwait.Until(ctx, "the goroutines of "+a.name, func() error {
		if a.role != producers && !a.active(ctx) {
			return errors.New("it is not active")
		}
		value, err := a.gauge(ctx, "go_goroutines")
		if err != nil {
			return err
		}
		if counts = append(counts, int(value)); len(counts) < readings {
			return errors.New("too few readings")
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	slices.Sort(counts)
	return counts[readings/2], nil
}

// sampleHeap records the live heap until ctx ends. The collector's goal follows
// that, and unlike the heap in use it does not swing between collections.
func (a *actor) sampleHeap(ctx context.Context, s *check.Survivor) {
	for sleep(ctx, sampleEvery) == nil {
		// A frozen process gives no sample.
		goal, err := a.gauge(ctx, "go_memstats_next_gc_bytes")
		if err != nil {
			continue
		}
		if percent, err := a.gauge(ctx, "go_gc_gogc_percent"); err == nil {
			s.Heap = append(s.Heap, goal/(1+percent/100))
		}
	}
}
