package testenv_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
)

// The tests that restart this cluster are not parallel, so they run alone.
var cluster = &testenv.Cluster{}

func TestMain(m *testing.M) { testenv.Main(m, cluster) }

func secretsAs(t *testing.T, kubeconfig, namespace string) corev1.SecretInterface {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	testwait.Must(t, err)
	return kubernetes.NewForConfigOrDie(config).CoreV1().Secrets(namespace)
}

func TestEtcdCanBeCompactedAndRestored(t *testing.T) {
	ns := cluster.Namespace(t)
	account := ns.Account(testenv.Rule("", "secrets", "get"))
	old := ns.CreateSecret("db", testenv.Data{"k": "one"})
	ns.UpdateSecret("db", testenv.Data{"k": "two"})
	ns.UpdateSecret("db", testenv.Data{"k": "three"})
	testwait.Must(t, cluster.CompactEtcd(t.Context()))
	testwait.Must(t, cluster.CompactEtcd(t.Context()))

	snapshot, err := cluster.SnapshotEtcd(t.Context())
	testwait.Must(t, err)
	ns.DeleteSecret("db")
	testwait.Must(t, cluster.RestoreEtcd(t.Context(), snapshot))

	secret, err := secretsAs(t, account.Kubeconfig, ns.Name).Get(t.Context(), "db", metav1.GetOptions{})
	testwait.Must(t, err)
	if got := string(secret.Data["k"]); got != "three" {
		t.Errorf("restored value is %q, want three", got)
	}
	_, err = secretsAs(t, cluster.Kubeconfig, ns.Name).List(t.Context(), metav1.ListOptions{
		ResourceVersion: old.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact,
	})
	if !apierrors.IsResourceExpired(err) {
		t.Fatalf("list before the compaction point: got %v, want expired", err)
	}
}

func TestAccountHasOnlyTheRightsItWasGranted(t *testing.T) {
	t.Parallel()
	ns, other := cluster.Namespace(t), cluster.Namespace(t)
	ns.CreateSecret("db", nil)
	other.CreateSecret("db", nil)
	account := ns.Account(testenv.Rule("", "secrets", "get", "db"))
	get := func(namespace, name string) error {
		_, err := secretsAs(t, account.Kubeconfig, namespace).Get(t.Context(), name, metav1.GetOptions{})
		return err
	}

	testwait.Must(t, get(ns.Name, "db"))
	if err := get(ns.Name, "another"); !apierrors.IsForbidden(err) {
		t.Errorf("another name: got %v, want forbidden", err)
	}
	grant, err := account.Grant(t.Context(), "", testenv.Rule("", "secrets", "get"))
	testwait.Must(t, err)
	testwait.Must(t, get(other.Name, "db"))
	testwait.Must(t, grant.Revoke(t.Context()))
	if err := get(other.Name, "db"); !apierrors.IsForbidden(err) {
		t.Errorf("after Revoke: got %v, want forbidden", err)
	}
}

func TestCustomKindsComeAndGo(t *testing.T) {
	t.Parallel()
	ns := cluster.Namespace(t)
	crd := testenv.CRD{Group: "example.com", Version: "v1", Kind: "Widget", ClusterScoped: true, Status: true}
	testwait.Must(t, cluster.InstallCRD(t.Context(), crd))
	ns.Apply(`
---
# An empty document is skipped.
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 3}}
---
{apiVersion: v1, kind: Secret, metadata: {name: applied}}
`)
	widgets := cluster.Dynamic.Resource(crd.Resource())
	widget, err := widgets.Get(t.Context(), "w", metav1.GetOptions{})
	testwait.Must(t, err)
	_, err = widgets.UpdateStatus(t.Context(), widget, metav1.UpdateOptions{})
	testwait.Must(t, err)
	if !ns.HasSecret("applied") {
		t.Error("the Secret did not go to the default namespace")
	}

	testwait.Must(t, cluster.DeleteCRD(t.Context(), crd))
	_, err = widgets.Get(t.Context(), "w", metav1.GetOptions{})
	testwait.Must(t, testenv.Gone(err))
}

func TestDeploymentIsAcceptedAndLeftAlone(t *testing.T) {
	t.Parallel()
	ns := cluster.Namespace(t)
	ns.CreateDeployment("app", []string{"db"})
	if got := ns.Deployment("app").Generation; got != 1 {
		t.Errorf("generation is %d, want 1", got)
	}
}

func TestAPIProxyStreamsWatchesAndInjectsFailures(t *testing.T) {
	t.Parallel()
	ns := cluster.Namespace(t)
	proxy := cluster.Proxy(t, cluster.Config)
	secrets := secretsAs(t, proxy.Kubeconfig, ns.Name)
	w, err := secrets.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	testwait.Must(t, err)
	defer w.Stop()
	ns.CreateSecret("db", nil)
	if event := testwait.Receive(t, "a watch event", w.ResultChan()); event.Type != watch.Added {
		t.Fatalf("got %v, want an addition", event)
	}

	for status, is := range map[int]func(error) bool{
		http.StatusUnauthorized:       apierrors.IsUnauthorized,
		http.StatusForbidden:          apierrors.IsForbidden,
		http.StatusServiceUnavailable: apierrors.IsServiceUnavailable,
	} {
		proxy.Fail(status)
		if _, err := secrets.Get(t.Context(), "db", metav1.GetOptions{}); !is(err) {
			t.Errorf("with status %d: got %v", status, err)
		}
	}
	testwait.Eventually(t, "the watch to be cut", func() error {
		if proxy.OpenWatches() != 0 {
			return errors.New("still open")
		}
		return nil
	})
	proxy.Heal()
	_, err = secrets.Get(t.Context(), "db", metav1.GetOptions{})
	testwait.Must(t, err)
	if got := proxy.Count(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/db") }); got != 4 {
		t.Errorf("counted %d reads, want 4", got)
	}
}

func TestAPIServerIsReachableThroughATCPProxy(t *testing.T) {
	t.Parallel()
	proxy := testproxy.New(t, cluster.Addr())
	kubeconfig, err := cluster.WriteKubeconfig(cluster.Via(proxy.Addr()))
	testwait.Must(t, err)
	_, err = secretsAs(t, kubeconfig, "default").List(t.Context(), metav1.ListOptions{})
	testwait.Must(t, err)
	if proxy.Accepted() == 0 {
		t.Error("the request went round the proxy")
	}
}
