package restart_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestARollIsOnePatchWithAnEventAndAnOutcome(t *testing.T) {
	t.Parallel()
	r := newRig(t, "fieldManager: rotator")
	r.secrets("db")
	web := manifest("apps/v1", "Deployment", "web", "")
	r.Apply(web)
	proxy := cluster.Proxy(t, cluster.Config)
	r.start("--kubeconfig", proxy.Kubeconfig)
	before := len(proxy.Requests())

	event := r.change("db", "a")
	r.expect(rolls{"web": 1})
	r.awaitKubeEvent("web", "Restarted", event.ID)

	var calls []string
	for _, request := range proxy.Requests()[before:] {
		if !strings.HasPrefix(request.Path, "/apis/argoproj.io") {
			calls = append(calls, request.Method+" "+request.Path[strings.LastIndex(request.Path, "/")+1:])
		}
	}
	if want := []string{"PATCH web", "POST events"}; !slices.Equal(calls, want) {
		t.Errorf("calls are %v, want %v", calls, want)
	}
	r.reported("web", schema.ResultRestarted)
	if o := r.outcomes()[0].Data; o.Event != event.Ref() || o.Consumer != "restart" || o.DryRun {
		t.Errorf("the outcome is %+v, for the event %+v", o, event.Ref())
	}
	if !slices.ContainsFunc(r.Deployment("web").ManagedFields, func(f metav1.ManagedFieldsEntry) bool { return f.Manager == "rotator" }) {
		t.Error("the field manager was not used")
	}

	r.Apply(web)
	r.expect(rolls{"web": 1})
}

func TestOnlyTheUsersOfAChangeRoll(t *testing.T) {
	t.Parallel()
	r := newRig(t, "rules:",
		"- {name: on-a, when: {kind: secrets, namespace: NS, name: db, keys: [a]}, restart: [{kind: deploy, name: ruled}, {kind: Deployment, name: nobody}]}")
	r.secrets("db", "other")
	configMap := func(value string) {
		r.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {a: " + value + "}}")
	}
	configMap("one")
	r.deploy("whole", "db")
	r.deploy("elsewhere", "other")
	r.CreateDeployment("key-a", nil, usingKey("db", "a", false))
	r.CreateDeployment("key-b", nil, usingKey("db", "b", false))
	r.CreateDeployment("named", nil, annotated("secretbus.io/restart", "other, db"))
	r.CreateDeployment("config", nil, annotated("secretbus.io/restart", "configmap/db"))
	r.CreateDeployment("ruled", nil, annotated())
	r.CreateDeployment("not-opted", []string{"db"}, annotated())
	r.CreateDeployment("reloader", []string{"db"}, annotated("reloader.stakater.com/auto", "true"))
	r.CreateDeployment("malformed", []string{"db"}, annotated("secretbus.io/restart", "Not A Name"))
	r.start()
	r.awaitKubeEvent("malformed", "InvalidAnnotation", "Not A Name")

	r.EditSecret("db", func(s *corev1.Secret) {
		s.Labels, s.Annotations = map[string]string{"team": "a"}, map[string]string{"note": "a"}
	})
	r.change("db", "a")
	want := rolls{"whole": 1, "key-a": 1, "named": 1, "ruled": 1, "key-b": 0, "elsewhere": 0, "config": 0, "not-opted": 0, "reloader": 0, "malformed": 0}
	r.expect(want)
	r.reported("nobody", schema.ResultSpared)

	r.change("db", "b")
	want["whole"], want["named"], want["key-b"] = 2, 2, 1
	r.expect(want)

	configMap("two")
	r.awaitEvent("ConfigMap", "db", func(e schema.Event) bool { return e.Type == schema.TypeUpdated })
	want["config"] = 1
	r.expect(want)
}

func TestEveryKindRolls(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.secrets("db")
	r.Apply(manifest("apps/v1", "StatefulSet", "set", ""))
	r.Apply(manifest("apps/v1", "DaemonSet", "daemon", ""))
	r.Apply(manifest("apps/v1", "StatefulSet", "manual-set", "updateStrategy: {type: OnDelete}"))
	r.Apply(manifest("apps/v1", "DaemonSet", "manual-daemon", "updateStrategy: {type: OnDelete}"))
	r.start()

	// The CRD comes after the start.
	argo := testenv.CRD{Group: "argoproj.io", Version: "v1alpha1", Kind: "Rollout", Status: true}
	testwait.Must(t, cluster.InstallCRD(t.Context(), argo))
	r.Apply(manifest(argo.APIVersion(), argo.Kind, "canary", ""))
	r.change("db", "a")

	for name, resource := range map[string]string{"set": "statefulsets", "daemon": "daemonsets", "canary": "rollouts"} {
		kind := argo.Resource()
		if resource != kind.Resource {
			kind.Group, kind.Version, kind.Resource = "apps", "v1", resource
		}
		r.awaitKubeEvent(name, "Restarted", "")
		r.reported(name, schema.ResultRestarted)
		object, err := cluster.Dynamic.Resource(kind).Namespace(r.Name).Get(t.Context(), name, metav1.GetOptions{})
		testwait.Must(t, err)
		if object.GetGeneration() != 2 {
			t.Errorf("%s is at generation %d, want 2", name, object.GetGeneration())
		}
	}
	r.reported("manual-set", schema.ResultNeedsPodDeletion)
	r.reported("manual-daemon", schema.ResultNeedsPodDeletion)
	r.awaitKubeEvent("manual-set", "NeedsPodDeletion", "delete the pods")
}

func TestRolesAreEnoughAndAForbiddenKindStopsNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, "namespaces: [NS, forbidden]", "retry: {attempts: 1}", "rules:",
		"- {name: hidden, when: {kind: Secret, namespace: NS, name: other}, restart: [{kind: StatefulSet, name: set}]}")
	r.secrets("db", "other")
	r.deploy("web", "db")
	account := r.Account(testenv.Rule("apps", "deployments", "get,list,watch,patch"))
	r.start("--kubeconfig", account.Kubeconfig)

	r.change("db", "a")
	r.expect(rolls{"web": 1})
	for _, scope := range []string{"statefulsets in namespace " + r.Name, "deployments in namespace forbidden"} {
		if !strings.Contains(r.consumer.Stderr(), "cannot watch "+scope) {
			t.Errorf("nothing is logged of %s", scope)
		}
	}
	r.change("other", "a")
	r.awaitLetter("forbidden")
	r.reported("set", schema.ResultFailed)
}

func TestManyWorkloadsArePatchedAtOnce(t *testing.T) {
	t.Parallel()
	const many = 20
	r := newRig(t)
	r.secrets("db")
	want := rolls{}
	for i := range many {
		r.deploy(fmt.Sprint("web-", i), "db")
		want[fmt.Sprint("web-", i)] = 1
	}
	proxy := cluster.Proxy(t, cluster.Config)
	r.start("--kubeconfig", proxy.Kubeconfig)
	release := holdRequests(proxy, isPatch)
	r.change("db", "a")
	awaitRequests(t, proxy, many, isPatch)
	release()
	r.expect(want)
}

func TestADryRunReportsAndDisturbsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.secrets("db")
	r.deploy("web", "db")
	proxy := cluster.Proxy(t, cluster.Config)
	r.shell.Serve("run", "--dry-run", "--kubeconfig", proxy.Kubeconfig)

	r.change("db", "a")
	r.expect(rolls{"web": 0})
	r.reported("web", schema.ResultRestarted)

	r.consume()
	r.change("db", "a")
	r.expect(rolls{"web": 1})
	var said []string
	for _, o := range r.outcomes() {
		said = append(said, fmt.Sprint(o.Data.Consumer, " ", o.Data.DryRun))
	}
	slices.Sort(said)
	if want := []string{"restart false", "restart-dry-run true", "restart-dry-run true"}; !slices.Equal(said, want) {
		t.Errorf("outcomes are %q, want %q", said, want)
	}
	if n := proxy.Count(func(r testenv.Request) bool { return r.Method != http.MethodGet }); n > 0 {
		t.Errorf("the dry run made %d writes", n)
	}
}

func TestReloaderAnnotations(t *testing.T) {
	t.Parallel()
	r := newRig(t, "reloaderAnnotations: true")
	r.secrets("db")
	r.deploy("native", "db")
	r.CreateDeployment("auto", []string{"db"}, annotated("reloader.stakater.com/auto", "true"))
	r.CreateDeployment("pattern", nil, annotated("secret.reloader.stakater.com/reload", "x, d."))
	r.CreateDeployment("search", []string{"db"}, annotated("reloader.stakater.com/search", "true"))
	r.CreateDeployment("excluded", []string{"db"}, annotated("reloader.stakater.com/auto", "true", "secrets.exclude.reloader.stakater.com/reload", "db"))
	r.CreateDeployment("unhonoured", nil, annotated("reloader.stakater.com/rollout-strategy", "restart"))
	r.start()
	r.awaitKubeEvent("unhonoured", "InvalidAnnotation", "rollout-strategy")
	mark := func(name string) {
		r.logged(r.EditSecret("db", func(s *corev1.Secret) { s.Annotations = map[string]string{"reloader.stakater.com/" + name: "true"} }))
	}

	r.change("db", "a")
	r.expect(rolls{"native": 1, "auto": 1, "pattern": 1, "search": 0, "excluded": 0})
	mark("ignore")
	r.change("db", "a")
	r.expect(rolls{"native": 2, "auto": 1, "pattern": 1, "search": 0})
	mark("match")
	r.expect(rolls{"native": 2, "auto": 1, "pattern": 1, "search": 0})
	r.change("db", "a")
	r.expect(rolls{"native": 3, "auto": 2, "pattern": 2, "search": 1, "excluded": 0})

	r.CreateDeployment("slow", []string{"db"}, annotated("reloader.stakater.com/auto", "true", "deployment.reloader.stakater.com/pause-period", "1h"))
	r.change("db", "a")
	r.awaitRolls(rolls{"slow": 1, "auto": 3})
	r.change("db", "a")
	r.awaitHeld(1, "slow is in its cooldown")
	r.have(rolls{"slow": 1, "auto": 4})
}
