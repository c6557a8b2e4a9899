package cleanup_test

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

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
