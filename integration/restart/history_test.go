package restart_test

import (
	"encoding/json"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestStartsRollNothingAndABacklogRollsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.secrets("db", "api")
	r.deploy("web", "db", "api")
	r.produce()
	r.change("db", "a")

	r.consume()
	r.pauseSecret("db", true)
	r.pauseSecret("db", false)
	r.expect(rolls{"web": 0})

	r.shell.Stop(r.consumer)
	for range 5 {
		r.change("db", "a")
		r.change("api", "a")
	}
	r.consume()
	r.expect(rolls{"web": 1})
	r.reported("web", schema.ResultRestarted, schema.ResultRestarted) // one for each Secret

	r.shell.Stop(r.producer)
	for range 10 {
		r.write("db", "a")
	}
	r.produce()
	r.expect(rolls{"web": 2})

	r.shell.Stop(r.producer)
	r.shell.Stop(r.consumer)
	r.start()
	r.expect(rolls{"web": 2})
}

func TestANewWorkloadRollsOnlyForLaterChanges(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.secrets("old", "busy")
	r.consume()
	r.produce()
	install := func(prefix string) {
		r.secrets(prefix + "first")
		r.deploy(prefix+"secret-first", prefix+"first")
		r.deploy(prefix+"workload-first", prefix+"second")
		r.secrets(prefix + "second")
	}
	install("")
	r.awaitEvent("Secret", "second", func(schema.Event) bool { return true })
	r.deploy("just-before", "busy")
	changed := r.write("busy", "a")
	r.deploy("just-after", "busy")
	want := rolls{"secret-first": 0, "workload-first": 0, "just-before": 1, "just-after": 0}
	if r.logged(changed).Time.Sub(r.Deployment("just-after").CreationTimestamp.Time) >= time.Second {
		// The producer lagged by more than the stated limit, so either answer is right.
		delete(want, "just-after")
	}
	r.awaitRolls(rolls{"just-before": 1})
	r.expect(want)

	r.deploy("before-unseen", "old")
	r.shell.Stop(r.producer)
	install("unseen-")
	r.write("old", "a")
	r.deploy("after-unseen", "old")
	r.outlast("after-unseen", 3*time.Second)
	r.produce()
	r.expect(rolls{"unseen-secret-first": 0, "unseen-workload-first": 0, "before-unseen": 1, "after-unseen": 0})
}

// outlast waits until a Deployment has an age, where that is the test's input.
func (r *rig) outlast(name string, age time.Duration) {
	time.Sleep(time.Until(r.Deployment(name).CreationTimestamp.Add(age)))
}

func TestFollowingASecretLaterRollsForNoOldChange(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.secrets("db")
	r.CreateDeployment("opts-in", []string{"db"}, annotated())
	r.CreateDeployment("gains-key", nil, usingKey("db", "b", false))
	r.start()
	r.change("db", "a")
	r.settle()

	r.shell.Stop(r.consumer)
	r.edit("opts-in", annotated("secretbus.io/restart", "auto"))
	r.edit("gains-key", usingKey("db", "a", false))
	r.consume()
	r.pauseSecret("db", true)
	r.pauseSecret("db", false)
	r.expect(rolls{"opts-in": 0, "gains-key": 0})
	r.change("db", "c")
	r.expect(rolls{"opts-in": 1, "gains-key": 0})
}

func TestDeletionAndReturn(t *testing.T) {
	t.Parallel()
	r := newRig(t, "deleteGrace: 100ms", "rules:",
		"- {name: r, when: {kind: Secret, namespace: NS, name: db, keys: [a]}, restart: [{kind: Deployment, name: ruled}]}")
	r.secrets("db")
	r.CreateDeployment("required", nil, usingKey("db", "a", false))
	r.CreateDeployment("optional", nil, usingKey("db", "a", true))
	r.CreateDeployment("ruled", []string{"db"})
	r.CreateDeployment("awaiting", nil, usingKey("late", "a", true))
	r.start()

	r.remove("db")
	r.expect(rolls{"required": 0, "optional": 1, "ruled": 1})
	r.reported("required", schema.ResultSpared)
	r.awaitKubeEvent("required", "RestartSkipped", "was deleted")
	r.logged(r.CreateSecret("db", data{"a": "0", "b": "0"}))
	r.expect(rolls{"required": 0, "optional": 2, "ruled": 2})

	r.logged(r.EditSecret("db", func(s *corev1.Secret) { delete(s.Data, "a") }))
	r.expect(rolls{"required": 0, "optional": 3, "ruled": 3})
	r.awaitKubeEvent("required", "RestartSkipped", `no key "a"`)
	r.change("db", "a")
	r.expect(rolls{"required": 1, "optional": 4, "ruled": 4})

	r.outlast("awaiting", 3*time.Second)
	r.logged(r.CreateSecret("late", data{"a": "0"}))
	r.expect(rolls{"awaiting": 1})
}

func TestAReplacementWithinTheGraceRollsOnlyForOtherData(t *testing.T) {
	t.Parallel()
	r := newRig(t, "deleteGrace: 1h")
	r.secrets("db")
	r.start()
	r.CreateDeployment("required", nil, usingKey("db", "a", false))
	r.CreateDeployment("optional", nil, usingKey("db", "a", true))

	for n, value := range []string{"0", "other"} {
		r.remove("db")
		r.awaitHeld(1, "deleteGrace")
		r.logged(r.CreateSecret("db", data{"a": value, "b": "0"}))
		r.expect(rolls{"required": int64(n), "optional": int64(n)})
	}
}

func TestAPauseHoldsOneRoll(t *testing.T) {
	t.Parallel()
	r := newRig(t, "retry: {attempts: 1}")
	r.secrets("db")
	r.deploy("web", "db")
	r.deploy("other", "db")
	r.start()

	r.pauseSecret("db", true)
	r.change("db", "a")
	r.change("db", "a")
	r.awaitHeld(1, "db is paused")
	r.have(rolls{"web": 0, "other": 0})
	r.pauseSecret("db", false)
	r.expect(rolls{"web": 1, "other": 1})

	r.edit("web", annotated("secretbus.io/restart", "auto", "secretbus.io/paused", "true"))
	r.edit("other", func(d *appsv1.Deployment) { d.Spec.Paused = true })
	r.change("db", "a")
	r.change("db", "b")
	r.awaitHeld(1, "is paused")
	r.have(rolls{"web": 1, "other": 1})
	r.edit("web", annotated("secretbus.io/restart", "auto"))
	r.awaitRolls(rolls{"web": 2, "other": 1})
	r.edit("other", func(d *appsv1.Deployment) { d.Spec.Paused = false })
	r.expect(rolls{"web": 2, "other": 2})
}

// publish stores an event as the producer of another cluster, or with another clock, would.
func (r *rig) publish(e schema.Event) {
	r.t.Helper()
	payload, err := json.Marshal(e)
	testwait.Must(r.t, err)
	_, err = r.js.PublishMsg(r.t.Context(), bus.NewMessage(e.Data.EventSubject(), payload))
	testwait.Must(r.t, err)
}

func (r *rig) updated(cluster, name string, at time.Time) schema.Event {
	return schema.NewEvent(schema.TypeUpdated, at, schema.Data{
		Object:  schema.Object{Cluster: cluster, APIVersion: "v1", Kind: "Secret", Namespace: r.Name, Name: name},
		Version: 2, State: schema.StatePresent, ChangedAt: at, KeysOmitted: true,
	})
}

func TestEachSourceGoesByItsOwnClockAndCluster(t *testing.T) {
	t.Parallel()
	r := newRig(t, "rules:",
		"- {name: r, when: {cluster: hub, kind: Secret, namespace: NS, name: db}, restart: [{kind: Deployment, name: agent}]}")
	r.deploy("web", "db", "api")
	r.CreateDeployment("agent", nil, annotated())
	r.consume()

	ahead := r.updated("default", "db", time.Now().Add(time.Hour))
	r.publish(ahead)
	r.expect(rolls{"web": 1, "agent": 0})
	r.publish(r.updated("default", "api", time.Now()))
	r.expect(rolls{"web": 2})

	stamps := r.stamps("web")
	r.publish(ahead)
	r.publish(r.updated("default", "db", ahead.Time))
	r.settle()
	r.publish(r.updated("default", "db", time.Now()))
	r.publish(r.updated("hub", "db", time.Now().Add(2*time.Hour)))
	r.expect(rolls{"web": 2, "agent": 1})
	if now := r.stamps("web"); now != stamps {
		t.Errorf("the stamps went from %s to %s", stamps, now)
	}
}
