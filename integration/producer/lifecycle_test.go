package producer_test

import (
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/schema"
)

func TestEachTransitionIsOneEvent(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"user": "a", "password": "1", "old": "x"})
	p := r.start()
	r.equal("the log when ready", r.all().String(), "observed")
	baseline := r.all().last()
	r.equal("a baseline has no changedAt", baseline.ChangedAt.IsZero(), true)

	r.ns.EditSecret("db", annotate("note", "no change"))
	r.ns.EditSecret("db", label("unlisted", "x"))
	written := r.ns.UpdateSecret("db", data{"user": "a", "password": "2", "new": "y"})
	h := r.expect("db", "observed updated")
	d, at := h.last(), h[1].Time
	r.equal("changed", d.Changed, []string{"new", "old", "password"})
	r.equal("the resource version", d.ResourceVersion, written.ResourceVersion)
	r.equal("changedAt", d.ChangedAt, at)
	r.equal("the removal", d.Removed["old"], at)
	r.equal("the changed key's time", d.Keys["password"].ChangedAt, at)
	r.equal("the untouched key", d.Keys["user"], baseline.Keys["user"])
	r.equal("the labels", len(d.Labels), 0)

	r.ns.EditSecret("db", func(s *corev1.Secret) { s.Finalizers = []string{"example.com/hold"} })
	r.ns.DeleteSecret("db")
	r.ns.EditSecret("db", func(s *corev1.Secret) { s.Finalizers = nil })
	h = r.expect("db", "observed updated deleting deleted")
	r.equal("deleting has its timestamp", h[2].Data.DeletionTimestamp.IsZero(), false)
	r.equal("the deleted event's keys", h.last().Keys, d.Keys)

	r.ns.CreateSecret("db", data{"user": "a", "password": "2", "new": "y"})
	again := r.expect("db", "observed updated deleting deleted created").last()
	r.equal("changedAt after a replacement with equal content", again.ChangedAt, at)
	r.equal("the keys after it", again.Keys, d.Keys)

	r.ns.CreateSecret("fresh", data{"k": "v"})
	fresh := r.expect("fresh", "created")
	r.equal("a creation's changedAt", fresh.last().ChangedAt, fresh[0].Time)

	p.stop()
	producers, err := roster.Producers(t.Context(), r.bus, clusterName)
	r.must(err)
	r.equal("heartbeats after a clean stop", len(producers), 0)
}

func TestABurstKeepsEveryTransition(t *testing.T) {
	r := newRig(t)
	r.start()
	r.ns.CreateSecret("db", data{"k": "0"})
	for i := range 40 {
		r.ns.UpdateSecret("db", data{"k": strconv.Itoa((i + 1) % 2)})
	}
	r.ns.DeleteSecret("db")
	r.expect("db", "created"+strings.Repeat(" updated", 40)+" deleted")
}

func TestLabelsPauseAndMarks(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "v"})
	r.start(func(s *setup) { s.Config.SecretLabels = []string{"team"} })
	want := "observed"
	for _, step := range []struct {
		edit   func(*corev1.Secret)
		paused bool
		marks  schema.Marks
	}{
		{edit: func(s *corev1.Secret) { s.Labels = map[string]string{"team": "a", "other": "b"} }},
		{edit: annotate("secretbus.io/paused", "true"), paused: true},
		{edit: annotate("secretbus.io/paused", "false")},
		{edit: annotate("cluster.x-k8s.io/paused", ""), paused: true},
		{edit: annotate("reloader.stakater.com/ignore", "true"), marks: schema.Marks{ReloaderIgnore: true}},
		{edit: annotate("reloader.stakater.com/match", "true"), marks: schema.Marks{ReloaderMatch: true}},
		{edit: annotate("clusterctl.cluster.x-k8s.io/delete-for-move", ""), paused: true},
	} {
		r.ns.EditSecret("db", step.edit)
		want += " updated"
		d := r.expect("db", want).last()
		r.equal("labels", d.Labels, map[string]string{"team": "a"})
		r.equal("paused", d.Paused, step.paused)
		r.equal("marks", d.Marks, step.marks)
		r.equal("no content changed", len(d.Changed) == 0 && d.ChangedAt.IsZero(), true)
	}
	r.ns.DeleteSecret("db")
	gone := r.expect("db", want+" deleted").last()
	r.equal("the move's mark is on the deleted event", gone.Paused, true)
	r.equal("its labels", gone.Labels, map[string]string{"team": "a"})
}
