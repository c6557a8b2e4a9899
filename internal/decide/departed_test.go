package decide

import (
	"testing"

	"github.com/secretbus/secretbus/schema"
)

// A replica that starts while a peer works off a backlog finds an object whose
// predecessor the log has yet to bury, and sees it deleted before the log has.
func TestACreationKnownFromItsDeletionHasTheVersionOfItsLastWrite(t *testing.T) {
	o := schema.Object{Cluster: "c", APIVersion: "v1", Kind: "Secret", Namespace: "ns", Name: "db"}
	sc := Scene{Now: Now(), Cover: Synced, Viewed: true, Whole: true, Steady: true}
	earlier, later := &Snapshot{UID: "earlier"}, &Snapshot{UID: "later"}
	var track Track
	track.Load(&Logged{Snapshot: earlier, RV: "10", State: schema.StatePresent, Version: 1})
	track.See(&Sighting{Snapshot: later, RV: "30", How: Listed}, true, false)
	track.See(&Sighting{Snapshot: later, RV: "40", How: Deleted}, true, false)
	if step := track.Plan(o, sc).Publish; step != nil {
		t.Fatalf("%s is published with no evidence that the earlier object went", step.Type)
	}
	track.Follow(&Logged{Snapshot: earlier, RV: "20", State: schema.StateGone, Version: 2}, sc.Now)

	for _, want := range []struct {
		event schema.Type
		rv    string
	}{{schema.TypeCreated, "30"}, {schema.TypeDeleted, "40"}} {
		step := track.Plan(o, sc).Publish
		if step == nil {
			t.Fatalf("no step, want %v", want)
		}
		if step.Type != want.event || step.RV != want.rv {
			t.Fatalf("got %s at %s, want %v", step.Type, step.RV, want)
		}
		track.Stored(step)
	}
}
