package cleanup_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

const (
	everyState = "states: [terminating, gone, absent, unauthorized]"
	watchEast  = `producer: {unauthorizedAfter: %s, watch: [{$MEMBER, namespace: $NS, name: east}]}`
)

func TestAHubThatCannotBeSeenIsNoDeregistration(t *testing.T) {
	f := newFleet(t)
	f.enrol("east")
	proxy := hub.Proxy(t, hub.Config)
	f.produceVia(proxy.Kubeconfig, fmt.Sprintf(watchEast, "1h"))
	f.consume(east, rule(perMember, everyState))

	for _, fault := range []struct {
		status int
		state  roster.WatchState
	}{
		{http.StatusForbidden, roster.WatchForbidden},
		{http.StatusInternalServerError, roster.WatchUnreachable},
		{http.StatusNotFound, roster.WatchNotInstalled},
		{http.StatusUnauthorized, roster.WatchUnauthorized},
	} {
		proxy.Fail(fault.status)
		f.awaitWatch(fault.state)
		f.awaitIdle("east")
		f.wantSecrets(east, "east")
	}

	unanswered, answer := make(chan struct{}, 1), make(chan struct{})
	proxy.Intercept(func(ctx context.Context, _ testenv.Request) int {
		select {
		case unanswered <- struct{}{}:
		default:
		}
		select {
		case <-answer:
		case <-ctx.Done():
		}
		return 0
	})
	testwait.Receive(t, "a request that gets no answer", unanswered)
	f.awaitIdle("east")
	close(answer)
	f.edit("east", `"labels":{"barrier":"yes"}`)
	testenv.AwaitEvents(t, f.nats.JS, f.filter("east"), schema.TypeObserved, schema.TypeUpdated)
	f.awaitIdle("east")
	f.wantSecrets(east, "east")
}

func TestAMissingCRDIsNotAbsence(t *testing.T) {
	f := newFleet(t)
	f.kind.Group = f.ns + ".test"
	plant(f.east, "east")
	plant(f.west, "east")
	f.produceVia(hub.Kubeconfig, fmt.Sprintf(watchEast, "1h"))
	f.consume(east, rule(perMember, everyState))
	f.consume(west, rule(perMember))
	f.awaitWatch(roster.WatchNotInstalled)
	f.awaitIdle("east")
	f.wantSecrets(east, "east")

	// With the CRD there, the object really is absent, and east has opted in.
	testwait.Must(t, hub.InstallCRD(t.Context(), f.kind))
	f.awaitResults("east", results{"east": "deleted"})
	f.awaitIdle("west")
	f.wantSecrets(west, "east")
}

func TestLeavingASelectorIsNoDeregistration(t *testing.T) {
	f := newFleet(t)
	f.enrol("a", "b")
	f.edit("a", `"labels":{"env":"prod"}`)
	f.edit("b", `"labels":{"env":"prod"}`)
	f.produceVia(hub.Kubeconfig, `producer: {watch: [{$MEMBER, namespace: $NS, selector: env=prod}]}`)
	f.consume(east, rule(perMember, everyState))

	f.edit("a", `"labels":null`)
	f.awaitState("a", schema.StateUnwatched)
	f.deregister("b")
	f.awaitResults("east", results{"b": "deleted"})
	f.awaitIdle("east")
	f.wantSecrets(east, "a")
}

func TestUnauthorizedIsOptInAndEndsWithAccess(t *testing.T) {
	f := newFleet(t)
	f.enrol("east")
	plant(f.west, "east")
	proxy := hub.Proxy(t, hub.Config)
	f.produceVia(proxy.Kubeconfig, fmt.Sprintf(watchEast, "1s"))
	f.consume(west, rule(perMember))
	patient := f.consume(east, rule(perMember, everyState, "after: 1h"))

	proxy.Fail(http.StatusUnauthorized)
	f.awaitHeld("east", 1, "unauthorized for 1h")
	f.Stop(patient)
	proxy.Heal()
	f.awaitState("east", schema.StatePresent)
	f.consume(east, rule(perMember, everyState))
	f.awaitIdle("east")
	f.wantSecrets(east, "east")

	proxy.Fail(http.StatusUnauthorized)
	f.awaitResults("east", results{"east": "deleted"})
	f.awaitIdle("west")
	f.wantSecrets(west, "east")
}

func TestAHeartbeatThatOutlivesItsProducerIsNoEvidence(t *testing.T) {
	f := newFleet(t)
	f.enrol("back", "gone")
	producer := f.produce()
	f.Stop(f.consume(east, rule(perMember)))
	f.Output("consumers", "pause", "cleanup", "--cluster", "east")
	f.consume(east, rule(perMember))
	f.deregister("back", "gone")
	f.awaitState("back", schema.StateGone)
	f.awaitState("gone", schema.StateGone)

	producer.Kill()
	f.register("back")
	f.Output("consumers", "resume", "cleanup", "--cluster", "east")
	f.awaitHeld("east", 2, "no live producer")
	f.wantSecrets(east, "back", "gone")

	f.produce()
	f.awaitResults("east", results{"gone": "deleted"})
	f.awaitIdle("east")
	f.wantSecrets(east, "back")
}

func TestAnOldEventDeletesNothing(t *testing.T) {
	f := newFleet(t)
	f.enrol("again", "missed")
	f.produce()
	f.deregister("again", "missed")
	f.awaitState("missed", schema.StateGone)
	old := f.awaitState("again", schema.StateGone)
	f.register("again")
	f.awaitState("again", schema.StatePresent)

	// The replay's range ends on the deletion, and the log does not.
	replay := []string{"replay", "--to", "cleanup", "--cluster", "east", "--kubeconfig", east.Kubeconfig,
		"--config", f.config("east", rule(perMember))}
	f.wantText("a dry replay", f.Output(replay...), "missed")
	f.wantSecrets(east, "again", "missed")
	f.Output(append(replay, "--apply", "--name", "again", "--until", old.Time.Add(time.Nanosecond).Format(time.RFC3339Nano))...)
	f.wantSecrets(east, "again", "missed")
	if o := f.outcomes("east"); len(o) > 0 {
		t.Errorf("outcomes were stored: %+v", o)
	}
	f.Output(append(replay, "--apply")...)
	f.wantSecrets(east, "again")

	f.consume(east, rule(perMember))
	f.awaitIdle("east")
	f.wantSecrets(east, "again")
}

func TestRegisteringAgainStopsACleanupHalfway(t *testing.T) {
	f := newFleet(t)
	f.register("east")
	plant(f.east, "one", "two", "three")
	proxy := east.Proxy(t, east.Config)
	arrived, pass := holdDelete(proxy, "one")
	f.produce()
	f.consumeVia("east", proxy.Kubeconfig, rule(ownMember))
	f.deregister("east")

	testwait.Receive(t, "the first delete", arrived)
	f.register("east")
	f.awaitState("east", schema.StatePresent)
	pass()
	f.awaitResults("east", results{"one": "deleted"})
	f.awaitIdle("east")
	f.wantSecrets(east, "two", "three")
}

func TestAPausedOrMovedObjectIsHeld(t *testing.T) {
	f := newFleet(t)
	f.enrol("moved", "paused")
	f.produce()
	f.consume(east, rule(perMember, "states: [terminating]"))

	f.edit("moved", `"annotations":{"clusterctl.cluster.x-k8s.io/delete-for-move":""}`)
	f.edit("paused", `"annotations":{"secretbus.io/paused":"true"},"finalizers":["`+finalizer+`"]`)
	f.deregister("moved", "paused")
	f.awaitHeld("east", 2, "paused, or was moved")
	f.wantSecrets(east, "moved", "paused")

	f.edit("paused", `"annotations":null`)
	f.awaitResults("east", results{"paused": "deleted"})
	moved := f.awaitHeld("east", 1, "moved")
	f.Output("held", "drop", "--cluster", "east", moved[0].ID())
	f.awaitIdle("east")
	f.wantSecrets(east, "moved")
}
