package cleanup_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func unannotated(d *appsv1.Deployment) { d.Annotations = nil }

// awaitRolls waits for so many rolls, and for the Kubernetes Event of each.
func awaitRolls(t *testing.T, ns *testenv.Namespace, name string, want int) {
	t.Helper()
	testwait.Eventually(t, fmt.Sprintf("%d rolls of %s", want, name), func() error {
		events, err := west.Client.CoreV1().Events(ns.Name).List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + name})
		if err != nil {
			return err
		}
		if rolls := int(ns.Deployment(name).Generation) - 1; rolls != want || len(events.Items) != want {
			return fmt.Errorf("%d rolls and %d Events", rolls, len(events.Items))
		}
		return nil
	})
}

func TestPresetOCMRebootstrap(t *testing.T) {
	f := newFleet(t)
	ns := f.borrow(west, ocmAgent)
	plant(ns, "bootstrap-hub-kubeconfig", "hub-kubeconfig-secret")
	ns.CreateDeployment("klusterlet-agent", []string{"bootstrap-hub-kubeconfig", "hub-kubeconfig-secret"}, unannotated)
	f.applyRBAC(west, "ocm-rebootstrap")
	local := testenv.NewShell(t)
	local.Serve("run", "--config", f.preset("ocm-rebootstrap"), "--nats-listen", "127.0.0.1:0",
		"--kubeconfig", f.signIn(west, "ocm-rebootstrap", ocmAgent, testenv.Rule("", "events", "create")))

	ns.UpdateSecret("hub-kubeconfig-secret", testenv.Data{"token": "renewed"})
	ns.UpdateSecret("bootstrap-hub-kubeconfig", testenv.Data{"token": "another hub's"})
	awaitRolls(t, ns, "klusterlet-agent", 1)
	ns.DeleteSecret("bootstrap-hub-kubeconfig")
	awaitRolls(t, ns, "klusterlet-agent", 2)
	if log := local.Output("replay", "-o", "json"); strings.Contains(log, "hub-kubeconfig-secret") {
		t.Errorf("the agent's own Secret is watched:\n%s", log)
	}
}

func TestPresetAzureCloudProvider(t *testing.T) {
	f := newFleet(t)
	const secret, manager = "azure-cloud-provider", "cloud-controller-manager"
	ns := f.borrow(west, "kube-system")
	ns.CreateSecret(secret, testenv.Data{"cloud-config": "one", "other": "one"})
	ns.CreateDeployment(manager, nil, unannotated)
	f.applyRBAC(west, secret)
	f.Serve("run", "--config", f.preset(secret), "--kubeconfig", f.signIn(west, secret, ns.Name, testenv.Rule("", "events", "create")))

	ns.UpdateSecret(secret, testenv.Data{"cloud-config": "one", "other": "two"})
	testenv.AwaitEvents(t, f.nats.JS, schema.Filter{Name: secret}, schema.TypeObserved, schema.TypeUpdated)
	f.awaitDone("default", "restart")
	awaitRolls(t, ns, manager, 0)

	ns.UpdateSecret(secret, testenv.Data{"cloud-config": "two", "other": "two"})
	awaitRolls(t, ns, manager, 1)
}
