package cleanup_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

const ocmAgent = "open-cluster-management-agent"

var (
	verrazzanoKind = testenv.CRD{Group: "clusters.verrazzano.io", Version: "v1alpha1", Kind: "VerrazzanoManagedCluster"}
	ocmKind        = testenv.CRD{Group: "cluster.open-cluster-management.io", Version: "v1", Kind: "ManagedCluster", ClusterScoped: true}
	clusterAPIKind = testenv.CRD{Group: "cluster.x-k8s.io", Version: "v1beta2", Kind: "Cluster"}

	verrazzanoSecrets = []string{"verrazzano-cluster-agent", "verrazzano-cluster-registration"}
)

func (f *fleet) preset(name string) string {
	f.t.Helper()
	root, err := testenv.Root()
	testwait.Must(f.t, err)
	return filepath.Join(root, "deploy", "presets", name+".yaml")
}

// hurried returns a shipped file with its default waits cut short, and no other change.
func (f *fleet) hurried(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(f.preset(name))
	testwait.Must(f.t, err)
	return f.WriteFile(name+".yaml", strings.NewReplacer(
		"\nproducer:\n", "\nproducer:\n  unauthorizedAfter: 1s\n",
		"\n      when:", "\n      after: 1s\n      when:",
	).Replace(string(text)))
}

func (f *fleet) applyRBAC(on *testenv.Cluster, preset string) {
	f.t.Helper()
	manifest, err := os.ReadFile(f.preset("rbac/" + preset))
	testwait.Must(f.t, err)
	on.NamespaceNamed(f.t, "secretbus").Apply(string(manifest))
}

// signIn returns a preset's account, once the last right that it was given works.
func (f *fleet) signIn(on *testenv.Cluster, name, namespace string, right rbacv1.PolicyRule) string {
	f.t.Helper()
	account, err := on.Account(f.t.Context(), "secretbus", "secretbus-"+name)
	testwait.Must(f.t, err)
	testwait.Must(f.t, account.Await(f.t.Context(), true, "", testenv.Rule("", "namespaces", "get", "kube-system")))
	testwait.Must(f.t, account.Await(f.t.Context(), true, namespace, right))
	return account.Kubeconfig
}

// install serves a kind on the hub, and creates objects of it.
func (f *fleet) install(kind testenv.CRD, namespace string, names ...string) dynamic.ResourceInterface {
	f.t.Helper()
	testwait.Must(f.t, hub.InstallCRD(f.t.Context(), kind))
	objects := hub.Dynamic.Resource(kind.Resource()).Namespace(namespace)
	for _, name := range names {
		_, err := objects.Create(f.t.Context(), kind.Object(namespace, name), metav1.CreateOptions{})
		testwait.Must(f.t, err)
		f.t.Cleanup(func() { _ = objects.Delete(context.Background(), name, metav1.DeleteOptions{}) })
	}
	return objects
}

// borrow returns a namespace that a preset names, and empties it afterwards.
func (f *fleet) borrow(on *testenv.Cluster, name string) *testenv.Namespace {
	f.t.Cleanup(func() {
		ctx, opts, all := context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}
		testwait.Must(f.t, errors.Join(
			on.Client.CoreV1().Secrets(name).DeleteCollection(ctx, opts, all),
			on.Client.CoreV1().Events(name).DeleteCollection(ctx, opts, all),
			on.Client.AppsV1().Deployments(name).DeleteCollection(ctx, opts, all),
		))
	})
	return on.NamespaceNamed(f.t, name)
}

func watchRight(kind testenv.CRD, names ...string) rbacv1.PolicyRule {
	return testenv.Rule(kind.Group, kind.Resource().Resource, "watch", names...)
}

func (f *fleet) verrazzanoConsumer(on *testenv.Cluster, config, cluster string) {
	f.t.Helper()
	plant(f.borrow(on, "verrazzano-system"), append([]string{"other"}, verrazzanoSecrets...)...)
	f.applyRBAC(on, "verrazzano-managed")
	kubeconfig := f.signIn(on, "verrazzano-managed", "verrazzano-system", testenv.Rule("", "secrets", "delete", verrazzanoSecrets...))
	f.Serve("consume", "cleanup", "--config", config, "--cluster", cluster, "--kubeconfig", kubeconfig)
}

func (f *fleet) awaitVerrazzanoCleanup(on *testenv.Cluster, cluster string) {
	f.t.Helper()
	f.awaitResults(cluster, results{verrazzanoSecrets[0]: "deleted", verrazzanoSecrets[1]: "deleted"})
	f.wantSecretsIn(on, "verrazzano-system", "other")
}

// This one runs its files byte for byte, and so sits out the default wait.
func TestPresetVerrazzanoWithAProducerOnTheHub(t *testing.T) {
	f := newSlowFleet(t)
	f.kind, f.ns = verrazzanoKind, hub.NamespaceNamed(t, "verrazzano-mc").Name
	f.install(f.kind, f.ns, "east")
	f.edit("east", `"finalizers":["`+finalizer+`"]`)
	f.applyRBAC(hub, "verrazzano-hub")
	f.Serve("produce", "--config", f.preset("verrazzano-hub"), "--kubeconfig", f.signIn(hub, "verrazzano-hub", f.ns, watchRight(f.kind)))
	f.verrazzanoConsumer(east, f.preset("verrazzano-managed"), "east")

	f.deregister("east")
	f.awaitVerrazzanoCleanup(east, "east")
	f.edit("east", `"finalizers":null`)
}

func TestPresetVerrazzanoWithAProducerOnTheManagedCluster(t *testing.T) {
	f := newFleet(t)
	f.kind, f.ns = verrazzanoKind, hub.NamespaceNamed(t, "verrazzano-mc").Name
	f.install(f.kind, f.ns)
	hub.NamespaceNamed(t, f.ns).Apply(`{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "verrazzano-cluster-managed1"}}`)
	f.applyRBAC(hub, "verrazzano-agent")
	agent, err := hub.Account(t.Context(), f.ns, "verrazzano-cluster-managed1")
	testwait.Must(t, err)
	testwait.Must(t, agent.Await(t.Context(), true, f.ns, watchRight(f.kind, "managed1")))

	config, proxy := f.hurried("verrazzano-agent"), hub.Proxy(t, agent.Config)

	// The cluster was deregistered before secretbus first ran.
	f.verrazzanoConsumer(west, config, "managed1")
	f.Serve("produce", "--config", config, "--cluster", "hub", "--kubeconfig", proxy.Kubeconfig)
	f.awaitState("managed1", schema.StateAbsent)
	f.awaitVerrazzanoCleanup(west, "managed1")

	// It registers again, and this time the agent's token dies before any deletion is seen.
	f.install(f.kind, f.ns, "managed1")
	f.awaitState("managed1", schema.StatePresent)
	f.awaitIdle("managed1")
	plant(west.NamespaceNamed(t, "verrazzano-system"), verrazzanoSecrets...)
	proxy.Fail(http.StatusUnauthorized)
	denied := f.awaitState("managed1", schema.StateUnauthorized)
	f.awaitIdle("managed1")
	f.awaitVerrazzanoCleanup(west, "managed1")
	if o := f.outcomes("managed1"); o[len(o)-1].Data.Event != denied.Ref() {
		t.Errorf("the last outcome is not for event %s: %+v", denied.ID, o)
	}
}

func TestPresetOCMCleanup(t *testing.T) {
	f := newFleet(t)
	f.kind, f.ns = ocmKind, ""
	f.install(f.kind, "", "east", "west")
	plant(f.borrow(east, ocmAgent), "bootstrap-hub-kubeconfig", "hub-kubeconfig-secret", "other")
	f.applyRBAC(hub, "ocm-hub")
	f.applyRBAC(east, "ocm-managed")
	f.Serve("produce", "--config", f.preset("ocm-hub"), "--kubeconfig", f.signIn(hub, "ocm-hub", "", watchRight(f.kind)))
	f.Serve("consume", "cleanup", "--config", f.hurried("ocm-managed"), "--cluster", "east",
		"--kubeconfig", f.signIn(east, "ocm-managed", ocmAgent, testenv.Rule("", "secrets", "delete", "hub-kubeconfig-secret")))

	f.deregister("east")
	f.awaitResults("east", results{"bootstrap-hub-kubeconfig": "deleted", "hub-kubeconfig-secret": "deleted"})
	f.wantSecretsIn(east, ocmAgent, "other")
}

func TestPresetClusterAPI(t *testing.T) {
	f := newFleet(t)
	f.kind = clusterAPIKind
	names := []string{"deleted", "moved", "unseen", "live"}
	f.install(f.kind, f.ns, names...)
	copies := f.borrow(hub, "cluster-copies")
	for _, name := range names {
		plantWith(copies, name, labelled("cluster.x-k8s.io/cluster-name", name))
	}
	f.applyRBAC(hub, "cluster-api")
	produce := []string{"produce", "--config", f.preset("cluster-api"), "--kubeconfig", f.signIn(hub, "cluster-api-producer", "", watchRight(f.kind))}
	producer := f.Serve(produce...)
	f.Serve("consume", "cleanup", "--config", f.hurried("cluster-api"),
		"--kubeconfig", f.signIn(hub, "cluster-api-cleanup", copies.Name, testenv.Rule("", "secrets", "delete")))

	f.Stop(producer)
	f.deregister("unseen")
	f.Serve(produce...)
	f.edit("moved", `"annotations":{"clusterctl.cluster.x-k8s.io/delete-for-move":""}`)
	f.deregister("moved", "deleted")

	f.awaitResults("default", results{"deleted": "deleted"})
	testwait.Eventually(t, "the other two to be held", func() error {
		held := strings.Join(reasons(f.awaitHeld("default", 2, "")), "\n")
		if !strings.Contains(held, "was moved") || !strings.Contains(held, "inferred") {
			return errors.New(held)
		}
		return nil
	})
	f.wantSecretsIn(hub, copies.Name, "moved", "unseen", "live")
}
