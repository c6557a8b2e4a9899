// Command chaos changes a real cluster at random while it breaks secretbus and
// its servers, then checks that every promise held. See docs/faults.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type options struct {
	seed                  uint64
	changes, faults, rate int
	timeout               time.Duration
	keep                  bool
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 0, "fixes the changes and the faults (default a random one)")
	flag.IntVar(&o.changes, "changes", 10_000, "how many changes to make")
	flag.IntVar(&o.faults, "faults", 200, "how many faults to inject")
	flag.IntVar(&o.rate, "rate", 20, "changes a second, on average")
	flag.DurationVar(&o.timeout, "timeout", 30*time.Minute, "give up after this long")
	flag.BoolVar(&o.keep, "keep", false, "keep the logs of a run that passes too")
	flag.Parse()
	if flag.NArg() > 0 || o.changes < 1 || o.faults < 0 || o.rate < 1 || o.timeout <= 0 {
		fmt.Fprintln(os.Stderr, "chaos: -changes, -rate and -timeout must be above 0, -faults 0 or more, and there are no arguments")
		os.Exit(2)
	}
	if o.seed == 0 {
		o.seed = 1 + rand.Uint64N(1_000_000)
	}
	if err := runAndKeep(o); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

// runAndKeep leaves the run's directory behind if it failed.
func runAndKeep(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, errors.New("the run took longer than -timeout"))
	defer cancel()
	dir, err := os.MkdirTemp("", "secretbus-chaos-")
	if err != nil {
		return err
	}
	if err := execute(ctx, o, dir); err != nil {
		return fmt.Errorf("%w\n\nThe logs, the NATS stores and the evidence are in %s\nRepeat it with: make chaos SEED=%d CHANGES=%d FAULTS=%d CHAOSFLAGS=-rate=%d",
			err, dir, o.seed, o.changes, o.faults, o.rate)
	}
	if o.keep {
		fmt.Println("The logs are in", dir)
		return nil
	}
	return os.RemoveAll(dir)
}
