package restart_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/secretbus/secretbus/schema"
)

func TestAChangeStraightAfterAnInstallRolls(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start()
	want := rolls{}
	for i := range 6 {
		name := fmt.Sprint("app-", i)
		r.secrets(name)
		r.CreateDeployment(name, nil, usingKey(name, "a", i%2 == 0))
		r.write(name, "a")
		want[name] = 1
	}
	r.awaitRolls(want)
	r.expect(want)
}

// awaitCache returns once the consumer knows of every Deployment so far. Its
// barrier is the report of a mistyped annotation on a later one.
func (r *rig) awaitCache() {
	r.t.Helper()
	r.CreateDeployment("mistyped", nil, annotated("secretbus.io/restart", "true"))
	r.awaitKubeEvent("mistyped", "InvalidAnnotation", `"true" is no switch; write auto`)
}

func TestAnOptionalSecretRollsASecondAfterItsWorkload(t *testing.T) {
	t.Parallel()
	r := newRig(t, "deleteGrace: 0s")
	r.secrets("again")
	r.start()
	r.remove("again")
	r.settle()
	r.CreateDeployment("new", nil, usingKey("new", "a", true))
	r.CreateDeployment("again", nil, usingKey("again", "a", true))
	r.CreateDeployment("other-key", nil, usingKey("again", "c", true))
	r.CreateDeployment("required", nil, usingKey("again", "a", false))
	r.awaitCache()

	time.Sleep(time.Second) // the test's input
	r.logged(r.CreateSecret("new", data{"a": "0"}))
	// To the log, this is the content that it had all along.
	r.logged(r.CreateSecret("again", data{"a": "0", "b": "0"}))
	want := rolls{"new": 1, "again": 1, "other-key": 0, "required": 0}
	r.expect(want)
	r.reported("again", schema.ResultRestarted)

	r.pauseSecret("again", true)
	r.pauseSecret("again", false)
	r.expect(want)
}

func TestADeletionRollsNoWorkloadThatHadNoKeyOfIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, "deleteGrace: 0s")
	r.secrets("db")
	r.CreateDeployment("held", nil, usingKey("db", "a", true))
	r.CreateDeployment("never-held", nil, usingKey("db", "c", true))
	r.start()

	r.remove("db")
	r.expect(rolls{"held": 1, "never-held": 0})
	r.logged(r.CreateSecret("db", data{"a": "0", "c": "0"}))
	r.expect(rolls{"held": 2, "never-held": 1})
}
