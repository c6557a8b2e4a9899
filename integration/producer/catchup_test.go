package producer_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// fiveSecrets makes the objects that changeAll works on.
func (r *rig) fiveSecrets() {
	for _, name := range []string{"same", "reverted", "changed", "deleted", "replaced"} {
		r.ns.CreateSecret(name, data{"k": "1"})
	}
}

func (r *rig) changeAll() {
	r.ns.EditSecret("same", annotate("note", "x"))
	r.ns.UpdateSecret("reverted", data{"k": "2"})
	r.ns.UpdateSecret("reverted", data{"k": "1"})
	r.ns.UpdateSecret("changed", data{"k": "2"})
	r.ns.UpdateSecret("changed", data{"k": "3"})
	r.ns.DeleteSecret("deleted")
	r.ns.DeleteSecret("replaced")
	r.ns.CreateSecret("replaced", data{"k": "1"})
	r.ns.CreateSecret("created", data{"k": "1"})
	r.ns.CreateSecret("fleeting", data{"k": "1"})
	r.ns.DeleteSecret("fleeting")
}

func (r *rig) expectNetChanges() {
	r.Helper()
	r.expect("changed", "observed updated")
	r.expect("deleted", "observed deleted?")
	r.equal("a late creation has changedAt", r.expect("created", "created").last().ChangedAt.IsZero(), false)
	h := r.expect("replaced", "observed deleted? created")
	r.equal("replacedBy", h[1].Data.ReplacedBy, h.last().UID)
	r.equal("equal content is no change", h.last().ChangedAt.IsZero(), true)
	r.equal("the number of events", len(r.all()), 10)
}

func TestDowntimeGivesTheNetChanges(t *testing.T) {
	r := newRig(t)
	r.fiveSecrets()
	r.start().stop()
	r.start().stop()
	r.equal("events after a restart with no change", len(r.all()), 5)
	r.changeAll()
	r.start()
	r.equal("events when ready", len(r.all()), 10)
	r.expectNetChanges()
}

func TestARelistGivesTheNetChanges(t *testing.T) {
	for _, status := range []int{http.StatusGone, http.StatusInternalServerError, http.StatusForbidden, http.StatusNotFound} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			r := newRig(t)
			r.fiveSecrets()
			api := cluster.Proxy(t, cluster.Config)
			r.start(through(api.Config))
			api.Fail(status)
			r.awaitRoster("the watch to fail", func(ps []roster.Producer) bool { return len(ps) == 1 && ps[0].Watches[0].Reason != "" })
			r.changeAll()
			r.equal("events while the API server fails", len(r.all()), 5)
			api.Heal()
			r.awaitWatch(roster.WatchSynced)
			r.expectNetChanges()
		})
	}
}

func TestServersThatCannotStreamLists(t *testing.T) {
	r := newRig(t)
	r.fiveSecrets()
	api := cluster.Proxy(t, cluster.Config)
	api.Intercept(func(_ context.Context, req testenv.Request) int {
		if req.Query.Has("sendInitialEvents") {
			return http.StatusUnprocessableEntity
		}
		return 0
	})
	r.start(through(api.Config)).stop()
	r.changeAll()
	r.start(through(api.Config))
	r.expectNetChanges()
	r.ns.UpdateSecret("same", data{"k": "live"})
	r.expect("same", "observed updated")
	r.equal("lists that allow a stale answer", api.Count(func(req testenv.Request) bool {
		return !req.IsWatch() && req.Query.Get("resourceVersion") != ""
	}), 0)
	r.equal("paged lists", api.Count(func(req testenv.Request) bool { return req.Query.Get("limit") == "250" }), 2)
}

func TestAnInferredDeleteNeedsTheServersWord(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	r.start().stop()
	r.ns.DeleteSecret("db")

	var refused atomic.Int32
	api := cluster.Proxy(t, cluster.Config)
	api.Intercept(func(_ context.Context, req testenv.Request) int {
		if !strings.Contains(req.Query.Get("fieldSelector"), "metadata.name=db") {
			return 0
		}
		// A 404 to a list says that the kind is missing, not the object.
		return []int{http.StatusServiceUnavailable, http.StatusNotFound}[refused.Add(1)%2]
	})
	r.launch(through(api.Config))
	testwait.Eventually(t, "three attempts to confirm", func() error {
		if n := refused.Load(); n < 3 {
			return fmt.Errorf("there were %d", n)
		}
		return nil
	})
	r.equal("the log", r.all().String(), "observed")
	r.awaitWatch(roster.WatchSyncing)
	api.Heal()
	r.expect("db", "observed deleted?")
}

func (r *rig) limitStream(messages int64) {
	r.Helper()
	r.must(r.bus.Prepare(r.Context()))
	info, err := r.bus.Events.Info(r.Context())
	r.must(err)
	info.Config.MaxMsgs = messages
	_, err = r.js.UpdateStream(r.Context(), info.Config)
	r.must(err)
}

func TestAnInterruptedBaselineCreatesNothing(t *testing.T) {
	r := newRig(t)
	r.fiveSecrets()
	r.limitStream(2)
	p := r.launch()
	r.awaitRoster("the full stream to be reported", func(ps []roster.Producer) bool {
		return len(ps) == 1 && strings.Contains(ps[0].Problem, "secretbus prune") && ps[0].Backlog == 3
	})
	p.stop()
	r.limitStream(-1)
	r.start()
	r.equal("the log", r.all().String(), "observed observed observed observed observed")
}

func TestAChangeFoundLateIsDatedByItsWrite(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	r.ns.CreateSecret("shrunk", data{"k": "1", "old": "1"})
	r.start().stop()
	before := time.Now()
	r.ns.UpdateSecret("db", data{"k": "2"})
	r.ns.UpdateSecret("shrunk", data{"k": "1"})
	nextSecond := time.Now().Truncate(time.Second).Add(time.Second)
	<-time.After(time.Until(nextSecond))
	r.start()
	if at := r.expect("db", "observed updated").last().ChangedAt; at.Before(before) || !at.Before(nextSecond) {
		t.Errorf("changedAt is %s, want it between %s and %s", at, before, nextSecond)
	}
	h := r.expect("shrunk", "observed updated")
	r.equal("the time of a removal, which managed fields do not record", h.last().ChangedAt, h[1].Time)
}

func TestJunkDoesNotStopAnObjectsEvents(t *testing.T) {
	r := newRig(t)
	junk := func(name, text string) {
		o := schema.Object{Cluster: clusterName, APIVersion: "v1", Kind: "Secret", Namespace: r.ns.Name, Name: name}
		_, err := r.js.Publish(t.Context(), o.EventSubject(), []byte(text), jetstream.WithExpectStream(schema.EventStream))
		r.must(err)
	}
	r.must(r.bus.Prepare(t.Context()))
	r.ns.CreateSecret("db", data{"k": "1"})
	junk("db", "")
	p := r.start()
	junk("db", "{not json")
	r.ns.UpdateSecret("db", data{"k": "2"})
	r.expect("db", "observed updated")
	junk("new", `{"specversion":"1.0"}`)
	r.ns.CreateSecret("new", data{"k": "1"})
	r.expect("new", "created")
	p.stop()

	junk("db", `{"type":"io.secretbus.later.v9"}`)
	junk("new", "x")
	r.ns.DeleteSecret("new")
	r.start()
	r.expect("new", "created deleted?")
	r.ns.UpdateSecret("db", data{"k": "3"})
	r.equal("the version", r.expect("db", "observed updated updated").last().Version, uint64(3))
}
