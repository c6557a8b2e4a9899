package chart_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

var registryKind = kubeschema.GroupVersionKind{Group: "chart.test", Version: "v1", Kind: "Registry"}

const registryCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: registries.chart.test}
spec:
  group: chart.test
  scope: Namespaced
  names: {kind: Registry, plural: registries}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

// It acts on every namespace, so it does not run beside the others.
func TestOneInstallGivesAWorkingSystem(t *testing.T) {
	r, apps := newRelease(t), cluster.Namespace(t)
	apps.CreateSecret("db", testenv.Data{"password": "one"})
	apps.CreateSecret("east", testenv.Data{"joined": "yes"})
	apps.CreateSecret("east-credentials", testenv.Data{"token": "one"})
	apps.CreateDeployment("web", []string{"db"})
	r.install(fmt.Sprintf(`
config:
  cluster: Prod.eu/$(x)
  cleanup:
    rules:
      - when: {kind: Secret, namespace: %s, name: east}
        after: 0s
        delete: [{kind: Secret, namespace: "${namespace}", name: "${name}-credentials"}]
`, apps.Name))
	addr, natsPod := r.startNATS()
	processes := r.start(addr, "producer", "restart", "cleanup")
	if len(processes) != 4 {
		t.Errorf("%d pods, want two producers and two consumers", len(processes))
	}

	apps.UpdateSecret("db", testenv.Data{"password": "two"})
	awaitRoll(t, apps, "web")
	apps.DeleteSecret("east")
	awaitGone(t, apps, "east-credentials")
	testenv.AwaitEvents(t, r.admin(addr), schema.Filter{Cluster: "Prod.eu/$(x)", Namespace: apps.Name, Name: "db"},
		schema.TypeObserved, schema.TypeUpdated)
	if status := natsPod.shell.Wait(natsPod.exec("secretbus", "status")); status.Code != 0 {
		t.Errorf("status in the NATS pod: exit code %d\n%s%s", status.Code, status.Stdout, status.Stderr)
	}
	wantNothingDenied(t, processes)
}

func TestNamespacedReleaseNeedsNoClusterRights(t *testing.T) {
	t.Parallel()
	home, apps := cluster.Namespace(t), cluster.Namespace(t)
	everything := testenv.Rule("*", "*", "*")
	installer := home.Account(everything)
	_, err := installer.Grant(t.Context(), apps.Name, everything)
	testwait.Must(t, err)
	testwait.Must(t, cluster.Apply(t.Context(), "", registryCRD))
	apps.Apply("{apiVersion: chart.test/v1, kind: Registry, metadata: {name: east}}")
	apps.CreateSecret("copy", testenv.Data{"token": "one"}, func(s *corev1.Secret) { s.Labels = map[string]string{"for": "east"} })
	apps.CreateSecret("db", testenv.Data{"password": "one"})
	apps.CreateDeployment("web", []string{"db"})
	// NATS would read these as a number, a comment or a list, were they not quoted.
	home.CreateSecret("passwords", testenv.Data{"admin": "12k9", "producer": "a#b", "restart": "[x", "cleanup": "$y z", "subscriber": "true"})

	r := release{t, home.Name, installer.Kubeconfig}
	r.install(fmt.Sprintf(`
namespaces: [%[1]s]
natsServer: {existingSecret: passwords}
producer: {replicas: 1}
config:
  producer:
    watch:
      - {kind: secrets, namespace: %[1]s, name: db}
      - {apiVersion: chart.test/v1, kind: Registry, namespace: %[1]s}
  cleanup:
    rules:
      - when: {apiVersion: chart.test/v1, kind: Registry}
        after: 0s
        delete: [{kind: Secret, namespace: "${namespace}", selector: "for=${name}"}]
`, apps.Name))
	addr, _ := r.startNATS()
	consumers, producer := r.start(addr, "restart", "cleanup"), r.start(addr, "producer")[0]
	apps.UpdateSecret("db", testenv.Data{"password": "two"})
	awaitRoll(t, apps, "web")

	// A delete that nobody saw has to be confirmed, which takes another verb.
	testwait.Must(t, producer.Stop(t.Context()))
	registries, err := cluster.Resource(registryKind, apps.Name)
	testwait.Must(t, err)
	testwait.Must(t, registries.Delete(t.Context(), "east", metav1.DeleteOptions{}))
	r.start(addr, "producer")
	awaitGone(t, apps, "copy")
	wantNothingDenied(t, consumers)
}

func TestOnlyCleanupReadsTheHubsBus(t *testing.T) {
	t.Parallel()
	home, agent, fleet := cluster.Namespace(t), cluster.Namespace(t), cluster.Namespace(t)
	local := natstest.New(t, natstest.WithClient(nats.UserInfo("spoke", "local-password")),
		natstest.WithServer(func(o *server.Options) { o.Username, o.Password = "spoke", "local-password" }))
	hub := natstest.New(t, natstest.WithClient(nats.Token("hub-token")),
		natstest.WithServer(func(o *server.Options) { o.Authorization = "hub-token" }))
	home.CreateSecret("logins", testenv.Data{"local": "local-password", "hub": "hub-token"})
	fleet.CreateSecret("spoke", testenv.Data{"joined": "yes"})
	agent.CreateSecret("hub-kubeconfig", testenv.Data{"kubeconfig": "one"})
	agent.CreateSecret("bootstrap", testenv.Data{"kubeconfig": "one"})
	agent.CreateDeployment("agent", []string{"bootstrap"})
	agent.CreateSecret("helm-record", testenv.Data{"release": "x"}, func(s *corev1.Secret) { s.Type = "helm.sh/release.v1" })

	r := release{t, home.Name, cluster.Kubeconfig}
	r.install(fmt.Sprintf(`
namespaces: [%[1]s]
nats: {url: "nats://%[3]s", user: spoke, password: {secret: logins, key: local}}
producer: {replicas: 1}
cleanup:
  nats: {url: "nats://%[4]s", token: {secret: logins, key: hub}}
config:
  cluster: spoke
  cleanup:
    rules:
      - when: {cluster: hub, kind: Secret, namespace: %[2]s, name: "${cluster}"}
        after: 0s
        delete: [{kind: Secret, namespace: %[1]s, name: hub-kubeconfig}]
`, agent.Name, fleet.Name, local.Addr(), hub.Addr()))
	sh := testenv.NewShell(t, "KUBECONFIG="+cluster.Kubeconfig, "NATS_URL=nats://"+hub.Addr(), "SECRETBUS_NATS_TOKEN=hub-token")
	sh.Serve("produce", "--cluster", "hub", "--config", sh.WriteFile("hub.yaml", "producer: {watch: [{kind: Secret, namespace: "+fleet.Name+"}]}"))
	r.start("", "producer", "restart", "cleanup")
	if events := testenv.Events(t, local.JS, schema.Filter{}); len(events) != 2 {
		t.Errorf("the baseline has %d events, want the namespace's two Secrets and not Helm's record", len(events))
	}

	fleet.DeleteSecret("spoke")
	awaitGone(t, agent, "hub-kubeconfig")
	hub.Stop()
	agent.UpdateSecret("bootstrap", testenv.Data{"kubeconfig": "two"})
	awaitRoll(t, agent, "agent")
}

func (r release) admin(addr string) jetstream.JetStream {
	r.t.Helper()
	nc, err := nats.Connect(addr, nats.UserInfo("admin", r.secretValue("secretbus-nats", "admin")), nats.Timeout(testwait.Deadline))
	testwait.Must(r.t, err)
	r.t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	testwait.Must(r.t, err)
	return js
}

func awaitRoll(t *testing.T, ns *testenv.Namespace, name string) {
	t.Helper()
	testwait.Eventually(t, "the roll, and its Kubernetes Event", func() error {
		if got := ns.Deployment(name).Generation - 1; got != 1 {
			return fmt.Errorf("%d rolls, want 1", got)
		}
		events, err := cluster.Client.CoreV1().Events(ns.Name).List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + name})
		if err == nil && len(events.Items) == 0 {
			return errors.New("no Event")
		}
		return err
	})
}

func awaitGone(t *testing.T, ns *testenv.Namespace, secret string) {
	t.Helper()
	testwait.Eventually(t, secret+" to be deleted", func() error {
		if ns.HasSecret(secret) {
			return errors.New("it still exists")
		}
		return nil
	})
}

func wantNothingDenied(t *testing.T, processes []*testenv.Process) {
	t.Helper()
	for _, p := range processes {
		for line := range strings.Lines(strings.ToLower(p.Stderr())) {
			if strings.Contains(line, "forbidden") || strings.Contains(line, "permissions violation") {
				t.Errorf("%s was denied something: %s", p, line)
			}
		}
	}
}
