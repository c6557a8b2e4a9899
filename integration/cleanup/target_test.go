package cleanup_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

const protect = "secretbus.io/protect"

// awaitNextSecond waits until a creation time, which is cut to the second, falls after t.
func awaitNextSecond(t *testing.T, after time.Time) {
	t.Helper()
	testwait.Eventually(t, "the next second", func() error {
		if !time.Now().Truncate(time.Second).After(after) {
			return errors.New("not yet")
		}
		return nil
	})
}

func TestATargetMadeAfterTheDeregistrationIsSpared(t *testing.T) {
	f := newFleet(t)
	f.register("east")
	plant(f.east, "one", "two")
	f.produce()
	f.deregister("east")
	awaitNextSecond(t, f.awaitState("east", schema.StateGone).Time)
	f.east.DeleteSecret("two")
	plant(f.east, "two", "three")

	f.consume(east, rule(ownMember))
	targets := f.awaitResults("east", results{"one": "deleted", "two": "spared", "three": "spared"})
	f.wantText("the reason", targets["two"].Reason, "created after the deregistration")
	f.wantSecrets(east, "two", "three")
}

func TestATargetThatChangesUnderTheDeleteIsJudgedAgain(t *testing.T) {
	f := newFleet(t)
	f.enrol("replaced", "protected", "edited")
	proxy := east.Proxy(t, east.Config)
	f.produce()
	f.consumeVia("east", proxy.Kubeconfig, rule(perMember))

	for name, change := range map[string]func(){
		"replaced":  func() { f.east.DeleteSecret("replaced"); plant(f.east, "replaced") },
		"protected": func() { f.east.EditSecret("protected", annotated(protect, "true")) },
		"edited":    func() { f.east.EditSecret("edited", labelled("any", "thing")) },
	} {
		arrived, pass := holdDelete(proxy, name)
		f.deregister(name)
		testwait.Receive(t, "the delete of "+name, arrived)
		change()
		pass()
	}
	f.awaitResults("east", results{"replaced": "spared", "protected": "spared", "edited": "deleted"})
	f.wantSecrets(east, "replaced", "protected")
}

// tap notes whether any answer of the API server holds the planted value.
type tap struct {
	next http.RoundTripper
	seen *atomic.Bool
}

func (t tap) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Set("Accept-Encoding", "identity")
	response, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if holdsValue(string(body)) {
		t.seen.Store(true)
	}
	copied := *response
	copied.Body = io.NopCloser(bytes.NewReader(body))
	return &copied, err
}

func holdsValue(text string) bool {
	return strings.Contains(text, plantedValue) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(plantedValue)))
}

func TestMarksAndFinalizersAreHonouredAndNoValueIsRead(t *testing.T) {
	f := newFleet(t)
	f.register("a")
	of := labelled("of", "a")
	finalizers := []string{finalizer, metav1.FinalizerOrphanDependents}
	plantWith(f.east, "plain", of, annotated("note", "an-annotation"))
	plantWith(f.east, "by-label", of, labelled(protect, "true"))
	plantWith(f.east, "by-annotation", of, annotated(protect, "true"))
	plantWith(f.east, "finalized", of, func(s *corev1.Secret) { s.Finalizers = finalizers })
	plantWith(f.east, "of-another", labelled("of", "b"))

	var valueSent atomic.Bool
	config := rest.CopyConfig(f.east.Account(testenv.Rule("", "secrets", "list,delete")).Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return tap{next, &valueSent} })
	f.produce()
	consumer := f.consumeVia("east", east.Proxy(t, config).Kubeconfig, rule(`
      when: {cluster: hub, $MEMBER, namespace: $NS}
      delete: [{kind: secrets, namespace: $NS, selector: "of=${name}"}]`), "--log-level", "debug")
	f.deregister("a")

	f.awaitResults("east", results{"plain": "deleted", "by-label": "spared", "by-annotation": "spared", "finalized": "terminating"})
	f.awaitIdle("east")
	f.wantSecrets(east, "by-label", "by-annotation", "finalized", "of-another")
	left, err := east.Client.CoreV1().Secrets(f.ns).Get(t.Context(), "finalized", metav1.GetOptions{})
	testwait.Must(t, err)
	if left.DeletionTimestamp == nil || !slices.Equal(left.Finalizers, finalizers) {
		t.Errorf("deleted at %v, with the finalizers %q", left.DeletionTimestamp, left.Finalizers)
	}
	if valueSent.Load() {
		t.Error("the API server was asked for a Secret's value")
	}
	outcomes, err := json.Marshal(f.outcomes("east"))
	testwait.Must(t, err)
	if said := consumer.Stderr() + string(outcomes); holdsValue(said) || strings.Contains(said, "an-annotation") {
		t.Errorf("a value or an annotation got out:\n%s", said)
	}
}

func TestTargetsOfAnyKind(t *testing.T) {
	f := newFleet(t)
	f.register("a")
	badge := testenv.CRD{Group: "targets.test", Version: "v1", Kind: "Badge", ClusterScoped: true}
	testwait.Must(t, east.InstallCRD(t.Context(), badge))
	badges := east.Dynamic.Resource(badge.Resource())
	_, err := badges.Create(t.Context(), badge.Object("", f.ns+"-a"), metav1.CreateOptions{})
	testwait.Must(t, err)
	f.east.CreateDeployment("agent-a", nil)
	f.produce()
	f.consume(east, rule(`
      when: {cluster: hub, $MEMBER, namespace: $NS}
      delete:
        - {apiVersion: targets.test/v1, kind: badges, name: "${namespace}-${name}"}
        - {apiVersion: targets.test/v1, kind: Badge, name: "none-${name}"}
        - {apiVersion: targets.test/v2, kind: Badge, name: "unserved-${name}"}
        - {kind: deploy, namespace: $NS, name: "agent-${name}"}`))
	f.deregister("a")

	f.awaitResults("east", results{f.ns + "-a": "deleted", "none-a": "already-gone", "unserved-a": "failed", "agent-a": "deleted"})
	f.wantText("the dead letter", f.awaitLetter("east").Reason, "does not serve Badge at targets.test/v2")
	_, err = badges.Get(t.Context(), f.ns+"-a", metav1.GetOptions{})
	testwait.Must(t, testenv.Gone(err))
}

func TestANameStaysTextInASelector(t *testing.T) {
	f := newFleet(t)
	// A Role's name may hold commas.
	hub.NamespaceNamed(t, f.ns).Apply(`{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "a,b"}}`)
	plantWith(f.east, "a", labelled("of", "a"))
	f.kind = testenv.CRD{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "Role"}
	f.produce()
	f.consume(east, rule(`
      when: {cluster: hub, $MEMBER, namespace: $NS}
      delete: [{kind: Secret, namespace: $NS, selector: "of in (${name})"}]`))
	f.deregister("a,b")

	targets := f.awaitResults("east", results{"": "already-gone"})
	f.wantText("the reason", targets[""].Reason, "no label can hold")
	f.wantSecrets(east, "a")
}

func TestATargetThatALiveNamesakeSharesIsSpared(t *testing.T) {
	f := newFleet(t)
	f.enrol("a")
	other := hub.Namespace(t).Name
	namesakes := hub.Dynamic.Resource(f.kind.Resource()).Namespace(other)
	_, err := namesakes.Create(t.Context(), f.kind.Object(other, "a"), metav1.CreateOptions{})
	testwait.Must(t, err)
	f.produceVia(hub.Kubeconfig, `producer: {watch: [{$MEMBER, namespaces: [$NS, `+other+`]}]}`)
	f.consume(east, rule(`
      when: {cluster: hub, $MEMBER}
      delete: [{kind: Secret, namespace: $NS, name: "${name}"}]`))

	testwait.Must(t, namesakes.Delete(t.Context(), "a", metav1.DeleteOptions{}))
	targets := f.awaitResults("east", results{"a": "spared"})
	f.wantText("the reason", targets["a"].Reason, "also belongs to member.fleet.test/"+f.ns+"/a")
	f.wantSecrets(east, "a")

	f.deregister("a")
	f.awaitResults("east", results{"a": "deleted"})
}
