// Command smoke tests docker-compose.yaml as a user would use it. It starts a
// copy of the stack under a name and on ports of its own, and removes it again.
//
//	smoke VERSION
//
// With PROFILE=ha in the environment, it tests that profile.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "smoke:", err)
		os.Exit(1)
	}
	fmt.Println("The smoke test passed.")
}

type step struct {
	title string
	run   func(context.Context) error
}

func run() (err error) {
	if len(os.Args) != 2 {
		return errors.New("usage: smoke VERSION")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	s, err := newStack(os.Args[1])
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.down()) }()

	t := &trial{stack: s}
	steps := []step{
		{"Start the stack", s.up},
		{"Ports are on 127.0.0.1, and no container runs as root", s.checkConfinement},
		{"Apply the example", t.applyExample},
		{"Rotate a Secret: its Deployment rolls", t.rotate},
		{"Deregister a cluster: its credentials go, and no others", t.deregister},
		{"Kill the containers, change the cluster, start them: nothing is lost or repeated", t.outage},
	}
	if os.Getenv("PROFILE") == "ha" {
		steps = append(steps, step{"Kill a NATS node and a producer: a rotation still rolls", t.failOver})
	}
	for _, step := range steps {
		started := time.Now()
		if err := step.run(ctx); err != nil {
			if logs, logErr := s.compose(ctx, "logs", "--no-color", "--tail", "20"); logErr == nil {
				fmt.Fprintln(os.Stderr, logs)
			}
			return fmt.Errorf("%s: %w", step.title, err)
		}
		fmt.Printf("ok %5.1fs  %s\n", time.Since(started).Seconds(), step.title)
	}
	return nil
}
