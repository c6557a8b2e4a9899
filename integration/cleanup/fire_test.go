package cleanup_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestOnlyTheClusterThatLeftIsCleanedUp(t *testing.T) {
	f := newFleet(t)
	f.register("east", "west")
	plant(f.east, "one", "two", "bystander")
	plant(f.west, "one", "two", "three")
	f.produce()
	consumer := f.consume(east, rule(ownMember))
	f.consume(west, rule(ownMember))

	f.awaitIdle("east")
	f.wantSecrets(east, "one", "two", "bystander")

	f.deregister("east")
	gone := f.awaitState("east", schema.StateGone)
	targets := f.awaitResults("east", results{"one": "deleted", "two": "deleted", "three": "already-gone"})
	f.awaitIdle("east")
	f.awaitIdle("west")
	f.wantSecrets(east, "bystander")
	f.wantSecrets(west, "one", "two", "three")

	want := schema.Target{APIVersion: "v1", Kind: "Secret", Namespace: f.ns, Name: "one", Rule: "leave", Result: "deleted"}
	if targets["one"] != want {
		t.Errorf("got %+v, want %+v", targets["one"], want)
	}
	if o := f.outcomes("east"); len(o) != 1 || o[0].Data.Event != gone.Ref() || o[0].Data.Consumer != "cleanup" || o[0].Data.DryRun {
		t.Errorf("want one outcome for event %s, got %+v", gone.ID, o)
	}
	metrics, _ := consumer.Get(t.Context(), "/metrics")
	f.wantText("/metrics", metrics, `secretbus_cleanup_targets_total{consumer="cleanup",result="deleted"} 2`)

	// With every target gone already, a cleanup succeeds too.
	for _, name := range []string{"one", "two", "three"} {
		f.west.DeleteSecret(name)
	}
	f.deregister("west")
	f.awaitResults("west", results{"one": "already-gone", "two": "already-gone", "three": "already-gone"})
	f.awaitIdle("west")
}

func TestTerminatingIsOptInAndOneCleanup(t *testing.T) {
	f := newFleet(t)
	f.enrol("a")
	plant(f.west, "a")
	f.edit("a", `"finalizers":["`+finalizer+`"]`)
	f.produce()
	f.consume(east, rule(perMember, "states: [terminating, gone]"))
	f.consume(west, rule(perMember))

	f.deregister("a")
	f.awaitResults("east", results{"a": "deleted"})
	f.awaitIdle("west")
	f.wantSecrets(west, "a")

	f.edit("a", `"finalizers":null`)
	f.awaitResults("west", results{"a": "deleted"})
	f.awaitIdle("east")
	if o := f.outcomes("east"); len(o) != 1 {
		t.Errorf("deleting, then deleted, gave %d outcomes", len(o))
	}
}

func TestAfterCountsFromWhenTheStateBegan(t *testing.T) {
	f := newFleet(t)
	f.enrol("a")
	f.edit("a", `"finalizers":["`+finalizer+`"]`)
	f.produce()
	f.consume(east, rule(perMember, "states: [terminating]", "after: 4s"))
	f.deregister("a")
	deleting := f.awaitState("a", schema.StateTerminating)

	// Were each update to start the wait again, it would never end.
	for i := 0; f.east.HasSecret("a"); i++ {
		if time.Since(deleting.Time) > testwait.Deadline {
			t.Fatal("updates put the cleanup off for good")
		}
		f.edit("a", fmt.Sprintf(`"labels":{"step":"%d"}`, i))
		time.Sleep(500 * time.Millisecond)
	}
	f.awaitResults("east", results{"a": "deleted"})
	if waited := f.outcomes("east")[0].Time.Sub(deleting.Time); waited < 4*time.Second {
		t.Errorf("deleted after %s", waited)
	}
}

func TestADryRunDeletesNothingAndDisturbsNoOne(t *testing.T) {
	f := newFleet(t)
	f.enrol("a")
	f.produce()
	f.consume(east, rule(perMember), "--dry-run")
	f.deregister("a")
	f.awaitResults("east", results{"a": "deleted"})
	f.wantSecrets(east, "a")
	if o := f.outcomes("east")[0].Data; !o.DryRun || o.Consumer != "cleanup-dry-run" {
		t.Errorf("the outcome is not marked: %+v", o)
	}

	// The real consumer first starts after the deletion.
	f.consume(east, rule(perMember))
	f.awaitIdle("east")
	f.wantSecrets(east)
}

func TestWhenPicksByLabel(t *testing.T) {
	f := newFleet(t)
	f.enrol("prod", "test", "relabelled")
	f.edit("prod", `"labels":{"env":"prod"}`)
	f.edit("relabelled", `"labels":{"env":"prod"}`)
	f.produce()
	f.consume(east, rule(`
      when: {cluster: hub, $MEMBER, selector: env=prod}
      delete: [{kind: Secret, namespace: "${namespace}", name: "${name}"}]`))

	f.edit("relabelled", `"labels":{"env":"test"}`)
	f.deregister("test", "prod")
	f.awaitResults("east", results{"prod": "deleted"})
	f.awaitIdle("east")
	f.wantSecrets(east, "test", "relabelled")
}

func TestWhenPicksSecretsByAListedLabel(t *testing.T) {
	f := newFleet(t)
	config := rule(`
      when: {kind: Secret, namespace: $NS, selector: team=a}
      delete: [{kind: Secret, namespace: $NS, name: "${name}-copy"}]`)
	refused := f.Run("run", "--kubeconfig", east.Kubeconfig, "--config", f.config("unlisted", config))
	f.wantText("the refusal", refused.Stderr, "add it to producer.secretLabels")

	plantWith(f.east, "a", labelled("team", "a"))
	plantWith(f.east, "b", labelled("team", "b"))
	plant(f.east, "a-copy", "b-copy")
	config += "producer: {secretLabels: [team], watch: [{kind: Secret, namespace: $NS}]}"
	f.Serve("produce", "--cluster", "east", "--kubeconfig", east.Kubeconfig, "--config", f.config("listed", config))
	f.consume(east, config)
	f.east.DeleteSecret("b")
	testenv.AwaitEvents(t, f.nats.JS, schema.Filter{Name: "b"}, schema.TypeObserved, schema.TypeDeleted)
	f.east.DeleteSecret("a")
	f.awaitResults("east", results{"a-copy": "deleted"})
	f.awaitIdle("east")
	f.wantSecrets(east, "b-copy")
}
