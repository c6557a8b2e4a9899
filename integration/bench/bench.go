package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/secretbus/secretbus/integration/testenv"
)

const (
	pollEvery     = 5 * time.Millisecond
	progressEvery = 15 * time.Second
)

// bench is one run.
type bench struct {
	report
	secrets int
	dir     string
	floor   string // the program's path
	// shared is the cluster of the usual size, started by the first row that needs it.
	shared *cluster
	// cleanups end what the current row has started.
	cleanups []func()
}

func newBench(secrets int) (_ *bench, err error) {
	b := &bench{report: report{began: time.Now(), row: "setup"}, secrets: secrets}
	b.say("building the programs")
	if _, err := testenv.Binary(); err != nil {
		return nil, err
	}
	if b.floor, err = testenv.Build("./integration/bench/floor"); err != nil {
		return nil, err
	}
	b.dir, err = os.MkdirTemp("", "secretbus-bench-")
	return b, err
}

func (b *bench) close() {
	b.dropShared()
	_ = os.RemoveAll(b.dir)
}

func (b *bench) dropShared() {
	if b.shared != nil {
		b.shared.Close()
		b.shared = nil
	}
}

func (b *bench) run(ctx context.Context, r row) error {
	ctx, cancel := context.WithTimeout(ctx, rowTimeout)
	b.row = r.name
	b.say("starting")
	var progress sync.WaitGroup
	defer progress.Wait()
	defer cancel()
	progress.Go(func() {
		for sleep(ctx, progressEvery) == nil {
			b.say("still running")
		}
	})
	return b.scoped(func() error { return r.measure(b, ctx) })
}

// scoped ends whatever fn starts, so that it does not weigh on what follows.
func (b *bench) scoped(fn func() error) error {
	outer := b.cleanups
	b.cleanups = nil
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		b.cleanups = outer
	}()
	return fn()
}

func (b *bench) later(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

// alternate runs the contenders in turn, round after round, and lets a
// different one go first each time.
func (b *bench) alternate(rounds int, contenders ...func() error) error {
	for round := range rounds {
		for i := range contenders {
			if err := b.scoped(contenders[(round+i)%len(contenders)]); err != nil {
				return err
			}
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// poll asks at a steady pace, since a backoff would blur what is being timed.
func poll(ctx context.Context, what string, every time.Duration, done func() (bool, error)) error {
	for {
		ok, err := done()
		if err == nil && !ok {
			err = sleep(ctx, every)
		}
		if err != nil {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
		if ok {
			return nil
		}
	}
}
