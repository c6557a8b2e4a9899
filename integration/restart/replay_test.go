package restart_test

import (
	"sync/atomic"
	"testing"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/consumer/restart"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// replay hands an event to a new replay handler, and counts the targets reported.
func (r *rig) replay(e schema.Event, dryRun bool) int {
	r.t.Helper()
	var targets atomic.Int64
	config := restart.DefaultConfig()
	config.Namespaces = []string{r.Name}
	restarter, err := restart.New(r.js, cluster.Config, restart.Options{
		Config: config, DryRun: dryRun, Report: func(o schema.Outcome) { targets.Add(int64(len(o.Data.Targets))) },
	})
	testwait.Must(r.t, err)
	handler, err := restarter.Handler(r.t.Context())
	testwait.Must(r.t, err)
	testwait.Must(r.t, handler.Handle(r.t.Context(), consumer.Delivery{Event: e, Attempt: 1, Replay: true}))
	return int(targets.Load())
}

func TestAReplayDoesMissingWorkOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.secrets("db")
	r.deploy("web", "db")
	r.CreateDeployment("opts-in", []string{"db"}, annotated())
	r.produce()
	missed := r.change("db", "a")

	if n := r.replay(missed, true); n != 1 {
		t.Errorf("the dry replay reported %d workloads", n)
	}
	r.have(rolls{"web": 0})
	r.reported("web")
	if first, second := r.replay(missed, false), r.replay(missed, false); first != 1 || second != 0 {
		t.Errorf("the replays reported %d and %d workloads", first, second)
	}
	r.have(rolls{"web": 1})
	r.reported("web", schema.ResultRestarted)

	r.consume()
	handled := r.change("db", "a")
	r.settle()
	r.edit("opts-in", annotated("secretbus.io/restart", "auto"))
	if n := r.replay(handled, false) + r.replay(missed, false); n != 0 {
		t.Errorf("replaying what was handled reported %d workloads", n)
	}
	r.have(rolls{"web": 2, "opts-in": 0})
}
