// Bench measures secretbus beside the least one could write, on throwaway
// servers on loopback. It reads no kubeconfig, so it cannot reach another
// cluster. Run it with `make bench`; docs/performance.md explains the rows.
//
// It fails if a measurement cannot be made, not if a target is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	rowTimeout    = 10 * time.Minute
	fewestSecrets = 500
	mostSecrets   = 20_000
)

type row struct {
	name    string
	measure func(*bench, context.Context) error
}

// rows lists what shares one cluster first. The last of those makes it larger.
var rows = []row{
	{"latency", (*bench).latency},
	{"restart", (*bench).restart},
	{"fanout", (*bench).fanout},
	{"watches", (*bench).watches},
	{"memory", (*bench).memory},
	{"idle", (*bench).idle},
	{"calls", (*bench).calls},
	{"scale", (*bench).scale},
	{"values", (*bench).values},
	{"fallback", (*bench).fallback},
	{"publish", (*bench).publish},
	{"consume", (*bench).consume},
	{"recovery", (*bench).recovery},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	names := flag.String("rows", "", "comma-separated `rows` to measure (default all): "+rowNames())
	secrets := flag.Int("secrets", 10_000, "how many Secrets the cluster has; every other count is in proportion")
	flag.Parse()
	picked, err := pick(*names)
	switch {
	case err != nil:
		return err
	case *secrets < fewestSecrets || *secrets > mostSecrets:
		return fmt.Errorf("%d Secrets are out of range; give %d to %d", *secrets, fewestSecrets, mostSecrets)
	case runtime.GOOS != "linux":
		return errors.New("memory and CPU time are read from /proc, so this needs Linux")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	b, err := newBench(*secrets)
	if err != nil {
		return err
	}
	defer b.close()
	if err := b.describeMachine(); err != nil {
		return err
	}
	var failures []error
	for _, r := range picked {
		if err := b.run(ctx, r); err != nil {
			b.say("failed: %v", err)
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	b.print(os.Stdout)
	return errors.Join(failures...)
}

func pick(names string) ([]row, error) {
	if names == "" {
		return rows, nil
	}
	wanted := strings.Split(names, ",")
	for _, name := range wanted {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.name == name }) {
			return nil, fmt.Errorf("there is no row %q; pick from %s", name, rowNames())
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.Contains(wanted, r.name) }), nil
}

func rowNames() string {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	return strings.Join(names, ",")
}
