package cleanup_test

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestADeletedCRDTripsTheBreakerOnEveryCluster(t *testing.T) {
	f := newFleet(t)
	f.kind.Group = f.ns + ".test"
	testwait.Must(t, hub.InstallCRD(t.Context(), f.kind))
	f.register("east", "west", "north", "south")
	plant(f.east, "one", "two", "three")
	plant(f.west, "one", "two", "three")
	f.produce()
	testwait.Must(t, hub.DeleteCRD(t.Context(), f.kind))
	for _, name := range []string{"east", "west", "north", "south"} {
		f.awaitState(name, schema.StateGone)
	}
	f.consume(east, rule(ownMember))
	consumer := f.consume(west, rule(ownMember))

	// Each rule picks one object of the four.
	held := f.awaitHeld("east", 1, "breaker")
	f.awaitHeld("west", 1, "breaker")
	f.Stop(consumer)
	f.consume(west, rule(ownMember))

	f.awaitWatch(roster.WatchNotInstalled)
	f.Output("held", "release", "--cluster", "east", held[0].ID())
	f.awaitResults("east", results{"one": "deleted", "two": "deleted", "three": "deleted"})
	f.awaitHeld("west", 1, "breaker")
	f.wantSecrets(west, "one", "two", "three")
}

func TestTheBreakerHoldsTheFirstOfABurst(t *testing.T) {
	f := newFleet(t)
	f.enrol("a", "b", "c", "d", "later")
	f.produce()
	consumer := f.consume(east, rule(perMember, "after: 1h"))
	f.deregister("a")
	f.awaitHeld("east", 1, "gone for 1h")
	f.deregister("b", "c", "d")
	held := f.awaitHeld("east", 4, "gone for 1h")
	f.Stop(consumer)

	// The hour has passed.
	f.consume(east, rule(perMember))
	for _, h := range held {
		f.Output("held", "release", "--cluster", "east", h.ID())
	}
	f.awaitHeld("east", 4, "more than 3 Member objects left cluster hub within 10m")
	f.wantSecrets(east, "a", "b", "c", "d", "later")

	f.Output("held", "release", "--cluster", "east", "--all")
	f.awaitResults("east", results{"a": "deleted", "b": "deleted", "c": "deleted", "d": "deleted"})

	// The release started the count again.
	f.deregister("later")
	f.awaitState("later", schema.StateGone)
	f.awaitIdle("east")
	f.wantSecrets(east)
}

func TestTheBreakerOutlastsItsEvents(t *testing.T) {
	f := newFleet(t)
	f.enrol("a")
	f.register("b", "c", "d")
	f.edit("a", `"finalizers":["`+finalizer+`"]`)
	f.produce()
	f.deregister("a", "b", "c", "d")
	f.awaitState("a", schema.StateTerminating)
	var others []schema.Event
	for _, name := range []string{"b", "c", "d"} {
		others = append(others, f.awaitState(name, schema.StateGone))
	}
	config := rule(`
      when: {cluster: hub, $MEMBER, namespace: $NS, name: a}
      delete: [{kind: Secret, namespace: $NS, name: a}]`, "states: [terminating]")
	consumer := f.consume(east, config)
	f.awaitHeld("east", 1, "breaker")
	f.Stop(consumer)

	stream, err := f.nats.JS.Stream(t.Context(), schema.EventStream)
	testwait.Must(t, err)
	for _, e := range others {
		testwait.Must(t, stream.Purge(t.Context(), jetstream.WithPurgeSubject(e.Data.EventSubject())))
	}
	// A newer event has the cleanup judged again, on a log that shows no burst.
	f.edit("a", `"finalizers":null`)
	gone := f.awaitState("a", schema.StateGone)
	f.consume(east, config)
	testwait.Eventually(t, "the newer event to be held", func() error {
		if held := f.awaitHeld("east", 1, "breaker"); held[0].Event.ID != gone.ID {
			return errors.New("the older one still is")
		}
		return nil
	})
	f.wantSecrets(east, "a")
}

func TestABulkReleaseLeavesOutPausedAndMovedObjects(t *testing.T) {
	f := newFleet(t)
	names := []string{"a", "b", "moved", "paused"}
	f.enrol(names...)
	f.edit("moved", `"annotations":{"clusterctl.cluster.x-k8s.io/delete-for-move":""}`)
	f.edit("paused", `"annotations":{"secretbus.io/paused":"true"}`)
	f.produce()
	f.deregister(names...)
	for _, name := range names {
		f.awaitState(name, schema.StateGone)
	}
	f.consume(east, rule(perMember))
	f.awaitHeld("east", 4, "breaker")

	release := f.Run("held", "release", "--all")
	f.wantText("the note", release.Stderr, `/moved"): it is paused, or was moved`)
	f.awaitResults("east", results{"a": "deleted", "b": "deleted"})
	f.awaitHeld("east", 2, "paused, or was moved")

	f.Output("held", "release", f.ns+"/paused")
	f.awaitResults("east", results{"a": "deleted", "b": "deleted", "paused": "deleted"})
	f.awaitHeld("east", 1, "paused, or was moved")
	f.wantSecrets(east, "moved")
}

func TestARestoredHubTripsTheBreaker(t *testing.T) {
	f := newSlowFleet(t)
	ctx, restored := t.Context(), testenv.NewCluster(t)
	testwait.Must(t, restored.InstallCRD(ctx, f.kind))
	f.ns = "default"
	register := func(name string) {
		testwait.Eventually(t, name+" to register", func() error {
			_, err := restored.Dynamic.Resource(f.kind.Resource()).Namespace(f.ns).Create(ctx, f.kind.Object(f.ns, name), metav1.CreateOptions{})
			return err
		})
	}
	register("old")
	backup, err := restored.SnapshotEtcd(ctx)
	testwait.Must(t, err)
	lost := []string{"a", "b", "c", "d"}
	for _, name := range lost {
		register(name)
	}
	plant(f.east, "old", "a", "b", "c", "d")
	f.produceVia(restored.Kubeconfig, watchMembers)
	// The wait lets the whole burst reach the log, however slow the machine.
	config := `
      when: {cluster: hub, $MEMBER, namespace: $NS}
      delete: [{kind: Secret, namespace: ` + f.east.Name + `, name: "${name}"}]`
	patient := f.consume(east, rule(config, "after: 1h"))

	testwait.Must(t, restored.RestoreEtcd(ctx, backup))
	waiting := f.awaitHeld("east", len(lost), "gone for 1h")
	f.Stop(patient)
	f.consume(east, rule(config))
	for _, h := range waiting {
		f.Output("held", "release", h.ID())
	}
	f.awaitHeld("east", len(lost), "breaker")
	f.wantSecretsIn(east, f.east.Name, "old", "a", "b", "c", "d")

	register("a")
	f.awaitHeld("east", len(lost)-1, "breaker")
	f.Output("held", "release", "--all")
	f.awaitResults("east", results{"b": "deleted", "c": "deleted", "d": "deleted"})
	f.wantSecretsIn(east, f.east.Name, "old", "a")
}
