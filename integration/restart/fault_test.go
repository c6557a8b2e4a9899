package restart_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func isPatch(r testenv.Request) bool { return r.Method == http.MethodPatch }

func patchOf(name string) func(testenv.Request) bool {
	return func(r testenv.Request) bool { return isPatch(r) && strings.HasSuffix(r.Path, "/"+name) }
}

// holdRequests keeps matching requests waiting until release is called.
func holdRequests(proxy *testenv.APIProxy, match func(testenv.Request) bool) (release func()) {
	released := make(chan struct{})
	proxy.Intercept(func(ctx context.Context, r testenv.Request) int {
		if match(r) {
			select {
			case <-released:
			case <-ctx.Done():
			}
		}
		return 0
	})
	return func() { close(released) }
}

func refuse(proxy *testenv.APIProxy, match func(testenv.Request) bool) {
	proxy.Intercept(func(_ context.Context, r testenv.Request) int {
		if match(r) {
			return http.StatusForbidden
		}
		return 0
	})
}

func awaitRequests(t *testing.T, proxy *testenv.APIProxy, n int, match func(testenv.Request) bool) {
	t.Helper()
	testwait.Eventually(t, "requests", func() error {
		if have := proxy.Count(match); have < n {
			return fmt.Errorf("%d of %d have come", have, n)
		}
		return nil
	})
}

func (r *rig) awaitLetter(text string) (letter ledger.Letter) {
	r.t.Helper()
	r.await("a dead letter", func(s ledger.Summary) bool {
		if len(s.Letters) == 1 {
			letter = s.Letters[0]
		}
		return strings.Contains(letter.Reason, text)
	})
	return letter
}

func TestAKillBetweenPatchAndAckRollsOnceAndLosesNoOutcome(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.secrets("db")
	r.deploy("web", "db")
	r.deploy("slow", "db")
	proxy := cluster.Proxy(t, cluster.Config)
	r.start("--kubeconfig", proxy.Kubeconfig)

	holdRequests(proxy, patchOf("slow"))
	event := r.change("db", "a")
	r.awaitRolls(rolls{"web": 1})
	r.consumer.Kill()

	r.consume()
	r.expect(rolls{"web": 1, "slow": 1})
	r.reported("web", schema.ResultRestarted)
	r.awaitKubeEvent("web", "Restarted", event.ID)
}

func TestARefusedPatchIsRetriedAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, "retry: {attempts: 3, initial: 10ms}")
	r.secrets("db")
	want := rolls{"stubborn": 0}
	r.deploy("stubborn", "db")
	for i := range 19 {
		r.deploy(fmt.Sprint("web-", i), "db")
		want[fmt.Sprint("web-", i)] = 1
	}
	proxy := cluster.Proxy(t, cluster.Config)
	r.start("--kubeconfig", proxy.Kubeconfig)
	refuse(proxy, patchOf("stubborn"))

	r.change("db", "a")
	letter := r.awaitLetter("stubborn")
	r.have(want)
	if all, refused := proxy.Count(isPatch), proxy.Count(patchOf("stubborn")); all != 22 || refused != 3 {
		t.Errorf("%d patches, %d of them refused; want 22 and 3", all, refused)
	}

	proxy.Heal()
	testwait.Must(t, ledger.New(r.bus, "default", "restart").RetryLetter(t.Context(), letter))
	want["stubborn"] = 1
	r.expect(want)
	r.reported("stubborn", schema.ResultFailed, schema.ResultRestarted)
	r.reported("web-0", schema.ResultRestarted)

	// A refusal must not take a paused workload's roll to the dead letters.
	r.edit("web-0", func(d *appsv1.Deployment) { d.Spec.Paused = true })
	refuse(proxy, patchOf("stubborn"))
	r.change("db", "a")
	awaitRequests(t, proxy, 10, patchOf("stubborn"))
	r.awaitHeld(1, "web-0 is paused")
	r.edit("web-0", func(d *appsv1.Deployment) { d.Spec.Paused = false })
	r.awaitLetter("stubborn")
	r.have(rolls{"web-0": 2, "stubborn": 1})
}

func TestAnAPIServerThatIsAwayMakesNoDeadLetter(t *testing.T) {
	t.Parallel()
	r := newRig(t, "retry: {attempts: 1, initial: 10ms, max: 100ms}")
	r.secrets("db", "api")
	r.deploy("web", "db")
	proxy := cluster.Proxy(t, cluster.Config)
	r.start("--kubeconfig", proxy.Kubeconfig)

	proxy.Fail(http.StatusServiceUnavailable)
	r.deploy("unseen", "api")
	r.change("db", "a")
	awaitRequests(t, proxy, 3, isPatch)
	r.awaitHeld(1, "cannot watch")
	r.change("api", "a")
	r.awaitHeld(2, "cannot watch")
	proxy.Heal()
	r.expect(rolls{"web": 1, "unseen": 1})
}

func TestACacheThatLagsLosesNoRoll(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.secrets("db")
	r.CreateDeployment("opts-in", []string{"db"}, annotated())
	r.CreateDeployment("opts-in-after", []string{"db"}, annotated())
	link := testproxy.New(t, strings.Trim(strings.TrimPrefix(cluster.Config.Host, "https://"), "/"))
	kubeconfig, err := cluster.WriteKubeconfig(cluster.Via(link.Addr()))
	testwait.Must(t, err)
	r.start("--kubeconfig", kubeconfig)

	link.Stall()
	r.deploy("new", "db")
	r.edit("opts-in", annotated("secretbus.io/restart", "auto"))
	r.change("db", "a")
	r.edit("opts-in-after", annotated("secretbus.io/restart", "auto"))
	r.deploy("newer", "db")
	r.expect(rolls{"new": 0, "opts-in": 0})

	testwait.Must(t, link.Heal())
	r.awaitRolls(rolls{"new": 1, "opts-in": 1})
	r.expect(rolls{"new": 1, "opts-in": 1, "opts-in-after": 0, "newer": 0})
}

func TestThePatchIsGuarded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.secrets("db", "api")
	names := []string{"busy", "edited", "replaced", "deleted"}
	for _, name := range names {
		r.deploy(name, "db")
	}
	r.Apply(manifest("apps/v1", "StatefulSet", "paused", ""))
	r.deploy("both", "db", "api")
	proxy := cluster.Proxy(t, cluster.Config)
	r.start("--kubeconfig", proxy.Kubeconfig)

	release := holdRequests(proxy, isPatch)
	r.change("db", "a")
	awaitRequests(t, proxy, len(names)+2, isPatch)
	r.change("api", "a")
	r.finishRollout("busy")
	r.edit("edited", func(d *appsv1.Deployment) {
		d.Spec.Template.Annotations = map[string]string{"theirs": "kept", "secretbus.io/restarted-for": `{"secret/x/y":"2020-01-02T03:04:05Z"}`}
	})
	for _, name := range []string{"replaced", "deleted"} {
		testwait.Must(t, cluster.Client.AppsV1().Deployments(r.Name).Delete(t.Context(), name, metav1.DeleteOptions{}))
	}
	r.deploy("replaced", "db")
	_, err := cluster.Client.AppsV1().StatefulSets(r.Name).Patch(t.Context(), "paused", types.MergePatchType,
		[]byte(`{"metadata":{"annotations":{"secretbus.io/paused":"true"}}}`), metav1.PatchOptions{})
	testwait.Must(t, err)
	release()

	r.awaitHeld(1, "paused is paused")
	r.have(rolls{"busy": 1, "edited": 1, "replaced": 0, "both": 2})
	r.reported("paused")
	if n := proxy.Count(patchOf("busy")); n != 1 {
		t.Errorf("a status update made it %d patches", n)
	}
	if stamps := r.stamps("edited"); !strings.Contains(stamps, "secret/x/y") || r.Deployment("edited").Spec.Template.Annotations["theirs"] != "kept" {
		t.Errorf("another's write was lost: %s", stamps)
	}
	if stamps := r.stamps("both"); !strings.Contains(stamps, "/db") || !strings.Contains(stamps, "/api") {
		t.Errorf("a source's stamp was lost: %s", stamps)
	}
}
