// Demo shows secretbus at work on a throwaway API server, and checks each thing
// that it shows. It reads no kubeconfig, so it cannot reach another cluster.
// Run it with `make demo`.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() { os.Exit(run()) }

func run() int {
	// PIPE too: `make demo | head` must also clean up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	began := time.Now()

	d := &demo{}
	err := d.play(ctx)
	log := d.log()
	d.close()
	switch {
	case ctx.Err() != nil:
		fmt.Println("\nInterrupted. The servers and their files are gone.")
		return 130
	case err != nil:
		fmt.Fprintf(os.Stderr, "\nThe demo failed: %v\n%s", err, log)
		return 1
	}
	fmt.Printf("\nThe demo passed in %.0f s. The servers and their files are gone.\n", time.Since(began).Seconds())
	return 0
}

func (d *demo) play(ctx context.Context) error {
	for i, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Start a throwaway kube-apiserver and etcd", d.setUp},
		{"Run secretbus: what exists is a baseline, and nothing rolls", d.baseline},
		{"Rotate a Secret: one event, one roll", d.rotate},
		{"Change it while secretbus is stopped: the change is caught", d.catchUp},
		{"Deregister a cluster from the hub: its credentials are deleted", d.deregister},
		{"Read the log: what changed and what was done, with no value in it", d.history},
	} {
		fmt.Printf("\n%d. %s\n", i+1, step.title)
		if err := step.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

func say(format string, args ...any) { fmt.Printf("   "+format+"\n", args...) }

// checked reports something that was read back from a server.
func checked(format string, args ...any) { say("ok: "+format, args...) }
