package producer_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/producer"
	"github.com/secretbus/secretbus/schema"
)

// onBothBuses runs a test on one NATS server, and on three with replicated
// streams. nodes is nil for the first.
func onBothBuses(t *testing.T, test func(r *rig, nodes *natstest.Cluster)) {
	t.Parallel()
	t.Run("one node", func(t *testing.T) { test(newRig(t), nil) })
	t.Run("three nodes", func(t *testing.T) {
		t.Parallel()
		nodes := natstest.NewCluster(t)
		r := &rig{t, cluster.Namespace(t), cluster.Config, nil, nodes.URL(), nodes.JS, bus.New(nodes.JS, zerolog.Nop())}
		r.must(r.bus.Await(t.Context(), len(nodes.Nodes)))
		test(r, nodes)
	})
}

// writer changes a few Secrets, and remembers the event that each write must give.
type writer struct {
	*rig
	writes int
	want   map[string][]string
}

func (w *writer) write(n int) {
	for range n {
		w.writes++
		name, value := "s"+strconv.Itoa(w.writes%3), data{"k": strconv.Itoa(w.writes)}
		switch past := w.want[name]; {
		case len(past) == 0 || past[len(past)-1] == "deleted":
			w.want[name] = append(past, "created "+w.ns.CreateSecret(name, value).ResourceVersion)
		case w.writes%7 == 0:
			w.ns.DeleteSecret(name)
			w.want[name] = append(past, "deleted")
		default:
			w.want[name] = append(past, "updated "+w.ns.UpdateSecret(name, value).ResourceVersion)
		}
	}
}

func (w *writer) check() {
	w.Helper()
	for name, want := range w.want {
		h := w.await(name, func(h history) error {
			if len(h) < len(want) {
				return fmt.Errorf("there are %d of %d: %s", len(h), len(want), h)
			}
			return nil
		})
		var got []string
		for i, e := range h {
			if got = append(got, h[i:i+1].String()); e.Type != schema.TypeDeleted {
				got[i] += " " + e.Data.ResourceVersion
			}
		}
		w.equal(name, got, want)
	}
}

func TestKilledAndFrozenReplicasLoseAndRepeatNothing(t *testing.T) {
	onBothBuses(t, func(r *rig, nodes *natstest.Cluster) {
		sb := r.shell()
		w := &writer{rig: r, want: map[string][]string{}}
		replicas := []*testenv.Process{sb.Serve("produce"), sb.Serve("produce")}
		for i := range replicas {
			w.write(15)
			// It dies with writes in flight, and the other needs no time to take over.
			replicas[i].Kill()
			w.write(15)
			w.check()
			replicas[i] = sb.Serve("produce")
		}

		w.write(5)
		replicas[0].Freeze()
		w.write(25)
		w.check()
		replicas[0].Thaw()
		replicas[1].Kill()
		w.write(10)
		w.check()

		if nodes != nil {
			leader, err := nodes.StreamLeader(r.Context(), schema.EventStream)
			r.must(err)
			w.write(5)
			leader.Stop()
			w.write(15)
			w.check()
		}
	})
}

func TestReplicasThatDisagreeStartNoFight(t *testing.T) {
	onBothBuses(t, func(r *rig, _ *natstest.Cluster) {
		r.ns.CreateSecret("a", data{"k": "1"}, label("team", "a"))
		r.ns.CreateSecret("b", data{"k": "1"}, label("team", "b"))
		wide := r.start(func(s *setup) { s.Config.SecretLabels = []string{"team"} })
		r.start(watching(r.selected("team=a")))
		rejected := r.start(watching(r.named("a"), r.named("b")), through(cluster.WithToken("expired")), unauthorizedAfter(time.Millisecond))
		// Two rounds of heartbeats outlast the time that replicas get to hear of each other.
		r.awaitIdle(3)
		r.awaitIdle(3)
		for _, name := range []string{"a", "b"} {
			r.ns.EditSecret(name, annotate("note", "x"))
			r.ns.UpdateSecret(name, data{"k": "2"})
			r.expect(name, "observed updated")
		}
		rejected.stop()
		r.awaitIdle(2)
		r.equal("the number of events", len(r.all()), 4)

		wide.stop()
		r.expect("b", "observed updated unwatched")
	})
}

func TestReplicasShareOneBaseline(t *testing.T) {
	onBothBuses(t, func(r *rig, _ *natstest.Cluster) {
		const secrets = 20
		for i := range secrets {
			r.ns.CreateSecret("s"+strconv.Itoa(i), data{"k": "1"})
		}
		for _, p := range []*replica{r.launch(), r.launch(), r.launch(watching(r.secrets(), producer.Watch{Kind: "cm", Namespace: r.ns.Name}))} {
			p.awaitReady()
		}
		r.equal("the log", r.all().String(), strings.Join(slices.Repeat([]string{"observed"}, secrets), " "))
		r.awaitRecord(func(record roster.Record) bool { return len(record.Baselines) == 2 })
	})
}
