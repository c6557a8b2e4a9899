package workload

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/secretbus/secretbus/schema"
)

func summarize(t *testing.T, object runtime.Object, manifest string) *Workload {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(manifest), object); err != nil {
		t.Fatal(err)
	}
	w, err := Summarize(object, true)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// annotated references the Secret db and the ConfigMap db. R/ stands for Reloader's domain.
func annotated(t *testing.T, own, template string) *Workload {
	t.Helper()
	return summarize(t, &appsv1.Deployment{}, strings.ReplaceAll(fmt.Sprintf(`
metadata: {annotations: {%s}}
spec:
  template:
    metadata: {annotations: {%s}}
    spec: {containers: [{envFrom: [{secretRef: {name: db}}, {configMapRef: {name: db}}]}]}`, own, template), "R/", reloaderDomain))
}

func TestEveryKindOfReference(t *testing.T) {
	w := summarize(t, &appsv1.Deployment{}, `
metadata: {annotations: {secretbus.io/restart: auto}}
spec:
  template:
    spec:
      imagePullSecrets: [{name: pull}]
      initContainers:
      - env: [{valueFrom: {secretKeyRef: {name: env, key: a}}}, {valueFrom: {configMapKeyRef: {name: env, key: c}}}]
      containers:
      - env: [{value: x}, {valueFrom: {secretKeyRef: {name: env, key: b, optional: true}}}]
        envFrom: [{secretRef: {name: from, optional: true}}, {configMapRef: {name: from}}]
      volumes:
      - secret: {secretName: volume, items: [{key: a}]}
      - configMap: {name: volume}
      - projected: {sources: [{secret: {name: projected}}, {configMap: {name: projected, optional: true, items: [{key: a}]}}]}`)
	a, c := []string{"a"}, []string{"c"}
	want := map[Source]Use{
		{false, "env"}:       {Keys: []string{"a", "b"}, Required: true, RequiredKeys: a},
		{true, "env"}:        {Keys: c, Required: true, RequiredKeys: c},
		{false, "from"}:      {Whole: true},
		{true, "from"}:       {Whole: true, Required: true},
		{false, "volume"}:    {Keys: a, Required: true, RequiredKeys: a},
		{true, "volume"}:     {Whole: true, Required: true},
		{false, "projected"}: {Whole: true, Required: true},
		{true, "projected"}:  {Keys: a},
	}
	got := map[Source]Use{}
	for _, s := range w.Sources() {
		if use, follows := w.Follows(s, schema.Marks{}); follows {
			got[s] = use
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestWhatAnnotationsFollow(t *testing.T) {
	sources := []struct {
		label string
		Source
	}{{"db", Source{Name: "db"}}, {"db2", Source{Name: "db2"}}, {"cm", Source{true, "db"}}}
	ignore, match := schema.Marks{ReloaderIgnore: true}, schema.Marks{ReloaderMatch: true}
	for _, c := range []struct {
		own, template string
		marks         schema.Marks
		follows       string
		problem       string
	}{
		{},
		{own: `secretbus.io/restart: auto`, marks: ignore, follows: "db cm"},
		{own: `secretbus.io/restart: " db2 ,"`, follows: "db2"},
		{own: `secretbus.io/restart: "configmap/db,secret/db"`, follows: "db cm"},
		{own: `secretbus.io/restart: "auto,db2"`, follows: "db db2 cm"},
		{own: `secretbus.io/restart: "db,Auto"`, follows: "db", problem: `"Auto" is not a name`},
		{own: `secretbus.io/restart: ""`, problem: "is empty"},
		{own: `secretbus.io/restart: "true"`, problem: "no switch"},
		{own: `secretbus.io/restart: "enabled"`, problem: "write auto, or secret/enabled if"},
		{own: `secretbus.io/restart: "secret/enabled"`},
		{own: `secretbus.io/paused: "yes"`, problem: "pauses nothing"},
		{template: `secretbus.io/restart: auto`, problem: "on the pod template"},
		{own: `secretbus.io/restart: db`, template: `secretbus.io/restarted-for: "[1"`, follows: "db", problem: "cannot be read"},

		{own: `R/auto: "T"`, follows: "db cm"},
		{own: `R/auto: "false"`},
		{own: `R/auto: "yes"`, problem: "not a boolean"},
		{own: `R/auto: "true"`, marks: ignore},
		{own: `secret.R/auto: "1"`, follows: "db"},
		{own: `configmap.R/auto: "true"`, follows: "cm"},
		{own: `R/auto: "true", secrets.exclude.R/reload: "x, db"`, follows: "cm"},
		{own: `R/auto: "true", configmaps.exclude.R/reload: db, secrets.exclude.R/reload: "d."`, follows: "db"},
		{own: `secret.R/reload: "x, db"`, follows: "db"},
		{own: `secret.R/reload: "d|b2"`},
		{own: `secret.R/reload: "db.*", secrets.exclude.R/reload: db`, follows: "db2"},
		{own: `secret.R/reload: "db.*"`, marks: ignore},
		{own: `configmap.R/reload: "db.*"`, follows: "cm"},
		{own: `secret.R/reload: "d)|(x,db2"`, follows: "db2", problem: "not a regular expression"},
		{own: `R/search: "true"`},
		{own: `R/search: "true"`, marks: match, follows: "db cm"},
		{template: `R/auto: "true", R/last-reloaded-from: x`, follows: "db cm"},
		{own: `secret.R/reload: db2`, template: `R/auto: "true"`, follows: "db2"},
		{own: `R/rollout-strategy: restart`, problem: "not honoured"},
		{own: `deployment.R/pause-period: soon`, problem: "not a duration"},
	} {
		w := annotated(t, c.own, c.template)
		var follows []string
		for _, s := range sources {
			if _, ok := w.Follows(s.Source, c.marks); ok {
				follows = append(follows, s.label)
			}
		}
		problems := strings.Join(w.Problems, "; ")
		if strings.Join(follows, " ") != c.follows || !strings.Contains(problems, c.problem) || (c.problem == "") != (problems == "") {
			t.Errorf("%+v: follows %v, with the problems %q", c, follows, problems)
		}
	}
}

func TestWhenARolloutIsFinished(t *testing.T) {
	const head = "{apiVersion: x/v1, kind: X, metadata: {generation: 2}, "
	for _, c := range []struct {
		kind     Kind
		manifest string
		finished bool
	}{
		{Deployment, "status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1}}", true},
		{Deployment, "status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}}", false},
		{Deployment, "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 1}}", false},
		{Deployment, "spec: {replicas: 0}, status: {observedGeneration: 2}}", true},
		{StatefulSet, "spec: {replicas: 3}, status: {observedGeneration: 2, updatedReplicas: 1, readyReplicas: 3}}", false},
		{StatefulSet, "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {observedGeneration: 2, updatedReplicas: 1, readyReplicas: 3}}", true},
		{DaemonSet, "status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}}", false},
		{DaemonSet, "status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2}}", true},
		{Rollout, `status: {observedGeneration: "1", phase: Healthy}}`, false},
		{Rollout, `status: {observedGeneration: "2", phase: Healthy}}`, true},
	} {
		if w := summarize(t, c.kind.newObject(), head+c.manifest); w.Finished != c.finished {
			t.Errorf("%s %s: finished is %t", c.kind, c.manifest, w.Finished)
		}
	}
}

func TestARolloutWithNoTemplateIsReported(t *testing.T) {
	for _, spec := range []string{"{workloadRef: {name: web}}", "{template: 1}", "{template: {spec: {containers: x}}}"} {
		w := summarize(t, &unstructured.Unstructured{}, "{apiVersion: x/v1, kind: X, metadata: {annotations: {secretbus.io/restart: auto}}, spec: "+spec+"}")
		if !w.Inert || len(w.Problems) != 1 {
			t.Errorf("%s: inert is %t, with the problems %q", spec, w.Inert, w.Problems)
		}
	}
}

func TestStampsAreBoundedNeverGoBackAndReadBack(t *testing.T) {
	at := func(n int) time.Time { return time.Unix(int64(n), 1000).UTC() }
	r := Record{Last: at(0)}
	for i := range 2 * MaxStamps {
		r.Stamps = r.Stamped(map[string]Stamp{fmt.Sprint(i): {At: at(i), Gone: i%2 == 0}})
	}
	r.Stamps = r.Stamped(map[string]Stamp{"199": {At: at(1)}, "slow-clock": {At: at(1)}})
	if _, kept := r.Stamps["100"]; len(r.Stamps) != MaxStamps || kept || !r.Stamps["199"].At.Equal(at(199)) || !r.Stamps["slow-clock"].At.Equal(at(1)) {
		t.Errorf("stamps are %v", r.Stamps)
	}
	annotations, err := r.annotations()
	if err != nil {
		t.Fatal(err)
	}
	if back := readRecord(annotations, t.Errorf); !reflect.DeepEqual(back, r) {
		t.Errorf("read back %v, want %v", back, r)
	}
}
