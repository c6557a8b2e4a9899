// Package cleanup_test runs the cleanup consumer, as a process, on a hub and
// two managed clusters that share a bus.
package cleanup_test

import (
	"flag"
	"log"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
)

var (
	hub  = &testenv.Cluster{Name: "hub"}
	east = &testenv.Cluster{Name: "east"}
	west = &testenv.Cluster{Name: "west"}
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so newFleet decides how many run at once.
	if err := flag.Set("test.parallel", "64"); err != nil {
		log.Fatal(err)
	}
	testenv.Main(m, hub, east, west)
}
