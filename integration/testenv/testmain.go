package testenv

import (
	"context"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/secretbus/secretbus/internal/testwait"
)

// Main is the body of a TestMain: it starts the clusters side by side, runs the
// tests and closes the clusters. If one cannot start, the package fails.
func Main(m *testing.M, clusters ...*Cluster) {
	var group errgroup.Group
	for _, c := range clusters {
		group.Go(func() error { return c.Start(context.Background()) })
	}
	code := 1
	if err := group.Wait(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
	}
	for _, c := range clusters {
		c.Close()
	}
	os.Exit(code)
}

// NewCluster starts a cluster for one test alone, as a test needs that stops
// the API server or restores etcd. It costs seconds of CPU.
func NewCluster(t testing.TB, apiServerFlags ...string) *Cluster {
	t.Helper()
	c := &Cluster{APIServerFlags: apiServerFlags}
	testwait.Must(t, c.Start(t.Context()))
	t.Cleanup(c.Close)
	return c
}
