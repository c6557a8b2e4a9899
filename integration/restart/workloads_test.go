package restart_test

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

type edit = func(*appsv1.Deployment)

// deploy creates a Deployment that has opted in and needs the whole of each Secret.
func (r *rig) deploy(name string, secrets ...string) { r.CreateDeployment(name, secrets) }

func annotated(pairs ...string) edit {
	return func(d *appsv1.Deployment) {
		d.Annotations = map[string]string{}
		for pair := range slices.Chunk(pairs, 2) {
			d.Annotations[pair[0]] = pair[1]
		}
	}
}

func usingKey(secret, key string, optional bool) edit {
	return func(d *appsv1.Deployment) {
		c := &d.Spec.Template.Spec.Containers[0]
		c.Env = append(c.Env, corev1.EnvVar{Name: key, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key, Optional: &optional,
		}}})
	}
}

// manifest is a workload that has opted in and mounts the Secret db.
func manifest(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf(`
apiVersion: %s
kind: %s
metadata: {name: %s, annotations: {secretbus.io/restart: auto}}
spec:
  %s
  selector: {matchLabels: {app: x}}
  template:
    metadata: {labels: {app: x}}
    spec:
      containers: [{name: app, image: app}]
      volumes: [{name: v, secret: {secretName: db}}]
`, apiVersion, kind, name, spec)
}

// edit changes a Deployment's spec or annotations.
func (r *rig) edit(name string, change edit) {
	r.t.Helper()
	d := r.Deployment(name)
	change(d)
	_, err := cluster.Client.AppsV1().Deployments(r.Name).Update(r.t.Context(), d, metav1.UpdateOptions{})
	testwait.Must(r.t, err)
	r.edits[name]++
}

// finishRollout does what the Deployment controller would.
func (r *rig) finishRollout(name string) {
	r.t.Helper()
	status := fmt.Appendf(nil, `{"status":{"observedGeneration":%d,"replicas":1,"updatedReplicas":1,"readyReplicas":1,"availableReplicas":1}}`, r.Deployment(name).Generation)
	_, err := cluster.Client.AppsV1().Deployments(r.Name).Patch(r.t.Context(), name, types.MergePatchType, status, metav1.PatchOptions{}, "status")
	testwait.Must(r.t, err)
}

// rolls counts the rolls of Deployments, by name.
type rolls map[string]int64

func (r *rig) rolls() rolls {
	r.t.Helper()
	list, err := cluster.Client.AppsV1().Deployments(r.Name).List(r.t.Context(), metav1.ListOptions{})
	testwait.Must(r.t, err)
	have := rolls{}
	for _, d := range list.Items {
		have[d.Name] = d.Generation - 1 - r.edits[d.Name]
	}
	return have
}

func (r *rig) rolled() (names []string) {
	for name, n := range r.rolls() {
		if n > 0 {
			names = append(names, name)
		}
	}
	return names
}

func (r *rig) compare(want rolls) error {
	have := r.rolls()
	for name, n := range want {
		if got, exists := have[name]; !exists || got != n {
			return fmt.Errorf("rolls are %v, want %v", have, want)
		}
	}
	return nil
}

func (r *rig) have(want rolls) {
	r.t.Helper()
	testwait.Must(r.t, r.compare(want))
}

func (r *rig) awaitRolls(want rolls) {
	r.t.Helper()
	testwait.Eventually(r.t, "rolls", func() error { return r.compare(want) })
}

// expect checks the rolls once the consumer is done.
func (r *rig) expect(want rolls) {
	r.t.Helper()
	r.settle()
	r.have(want)
}

func (r *rig) stamps(name string) string {
	return r.Deployment(name).Spec.Template.Annotations["secretbus.io/restarted-for"]
}

func (r *rig) outcomes() []schema.Outcome {
	r.t.Helper()
	outcomes, err := testenv.ReadOutcomes(r.t.Context(), r.js, schema.Filter{})
	testwait.Must(r.t, err)
	return outcomes
}

// reported checks all that outcomes have said of a workload.
func (r *rig) reported(name string, want ...schema.Result) {
	r.t.Helper()
	var have []schema.Result
	for _, o := range r.outcomes() {
		for _, target := range o.Data.Targets {
			if target.Name == name {
				have = append(have, target.Result)
			}
		}
	}
	if !slices.Equal(have, want) {
		r.t.Fatalf("%s is reported as %v, want %v", name, have, want)
	}
}

func (r *rig) kubeEvents(name string) []corev1.Event {
	r.t.Helper()
	list, err := cluster.Client.CoreV1().Events(r.Name).List(r.t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + name})
	testwait.Must(r.t, err)
	return list.Items
}

func (r *rig) awaitKubeEvent(name, reason, text string) {
	r.t.Helper()
	testwait.Eventually(r.t, "the Event "+reason+" on "+name, func() error {
		events := r.kubeEvents(name)
		if !slices.ContainsFunc(events, func(e corev1.Event) bool { return e.Reason == reason && strings.Contains(e.Message, text) }) {
			return fmt.Errorf("it has %v", events)
		}
		return nil
	})
}
