package cleanup_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// In configurations, $NS is the test's namespace on every cluster, and $MEMBER
// the kind of the hub's objects.
const (
	watchMembers = `producer: {watch: [{$MEMBER, namespace: $NS}]}`

	// perMember deletes, for any member that leaves, the Secret of its name.
	perMember = `
      when: {cluster: hub, $MEMBER, namespace: $NS}
      delete: [{kind: Secret, namespace: $NS, name: "${name}"}]`

	// ownMember deletes three Secrets when the consumer's own cluster leaves.
	ownMember = `
      when: {cluster: hub, $MEMBER, namespace: $NS, name: "${cluster}"}
      delete:
        - {kind: Secret, namespace: $NS, name: one}
        - {kind: Secret, namespace: $NS, name: two}
        - {kind: Secret, namespace: $NS, name: three}`

	plantedValue = "planted-credential"
	finalizer    = "fleet.test/hold"
)

var (
	memberKind     = testenv.CRD{Group: "fleet.test", Version: "v1", Kind: "Member"}
	installMembers = sync.OnceValue(func() error { return hub.InstallCRD(context.Background(), memberKind) })
)

// rule is a configuration with one rule, "leave", which fires at once unless
// its further lines say otherwise.
func rule(body string, lines ...string) string {
	if !strings.Contains(strings.Join(lines, ""), "after:") {
		lines = append(lines, "after: 0s")
	}
	return `
cleanup:
  retry: {attempts: 3, initial: 50ms, max: 200ms}
  breaker: {max: 3, window: 10m}
  rules:
    - name: leave` + body + "\n      " + strings.Join(lines, "\n      ") + "\n"
}

// fleet is one test's bus, and its namespace on each of the three clusters.
type fleet struct {
	*testenv.Shell
	t          *testing.T
	nats       *natstest.Server
	bus        *bus.Bus
	kind       testenv.CRD
	ns         string
	east, west *testenv.Namespace
}

// turns limits the short tests that run at once.
var turns = make(chan struct{}, 8)

func newFleet(t *testing.T) *fleet {
	t.Helper()
	t.Parallel()
	turns <- struct{}{}
	t.Cleanup(func() { <-turns })
	return startFleet(t)
}

// newSlowFleet is for a test that takes long, and so must not queue.
func newSlowFleet(t *testing.T) *fleet {
	t.Helper()
	t.Parallel()
	return startFleet(t)
}

func startFleet(t *testing.T) *fleet {
	t.Helper()
	testwait.Must(t, installMembers())
	f := &fleet{t: t, nats: natstest.New(t), kind: memberKind, ns: hub.Namespace(t).Name}
	f.Shell = testenv.NewShell(t, "NATS_URL="+f.nats.URL())
	f.bus = bus.New(f.nats.JS, zerolog.Nop())
	f.east, f.west = east.NamespaceNamed(t, f.ns), west.NamespaceNamed(t, f.ns)
	return f
}

func (f *fleet) config(name, text string) string {
	member := "apiVersion: " + f.kind.APIVersion() + ", kind: " + f.kind.Kind
	return f.WriteFile(name+".yaml", strings.NewReplacer("$NS", f.ns, "$MEMBER", member).Replace(text))
}

// produce starts the hub's producer.
func (f *fleet) produce() *testenv.Process {
	f.t.Helper()
	return f.produceVia(hub.Kubeconfig, watchMembers)
}

func (f *fleet) produceVia(kubeconfig, config string) *testenv.Process {
	f.t.Helper()
	return f.Serve("produce", "--cluster", "hub", "--kubeconfig", kubeconfig, "--config", f.config("hub", config))
}

// consume starts a managed cluster's consumer.
func (f *fleet) consume(on *testenv.Cluster, config string, flags ...string) *testenv.Process {
	f.t.Helper()
	return f.consumeVia(on.Name, on.Kubeconfig, config, flags...)
}

func (f *fleet) consumeVia(cluster, kubeconfig, config string, flags ...string) *testenv.Process {
	f.t.Helper()
	args := []string{"consume", "cleanup", "--cluster", cluster, "--kubeconfig", kubeconfig, "--config", f.config(cluster, config)}
	return f.Serve(append(args, flags...)...)
}

func (f *fleet) members() dynamic.ResourceInterface {
	return hub.Dynamic.Resource(f.kind.Resource()).Namespace(f.ns)
}

func (f *fleet) register(names ...string) {
	f.t.Helper()
	for _, name := range names {
		_, err := f.members().Create(f.t.Context(), f.kind.Object(f.ns, name), metav1.CreateOptions{})
		testwait.Must(f.t, err)
	}
}

func (f *fleet) deregister(names ...string) {
	f.t.Helper()
	for _, name := range names {
		testwait.Must(f.t, f.members().Delete(f.t.Context(), name, metav1.DeleteOptions{}))
	}
}

// edit merges JSON into a member's metadata.
func (f *fleet) edit(name, metadata string) {
	f.t.Helper()
	_, err := f.members().Patch(f.t.Context(), name, types.MergePatchType, []byte(`{"metadata":{`+metadata+`}}`), metav1.PatchOptions{})
	testwait.Must(f.t, err)
}

// enrol registers members, and gives each a Secret of its name on east.
func (f *fleet) enrol(names ...string) {
	f.t.Helper()
	f.register(names...)
	plant(f.east, names...)
}

func (f *fleet) filter(name string) schema.Filter { return schema.Filter{Cluster: "hub", Name: name} }

func plant(ns *testenv.Namespace, names ...string) {
	for _, name := range names {
		plantWith(ns, name)
	}
}

func plantWith(ns *testenv.Namespace, name string, edits ...func(*corev1.Secret)) *corev1.Secret {
	return ns.CreateSecret(name, testenv.Data{"token": plantedValue}, edits...)
}

func labelled(key, value string) func(*corev1.Secret) {
	return func(s *corev1.Secret) { metav1.SetMetaDataLabel(&s.ObjectMeta, key, value) }
}

func annotated(key, value string) func(*corev1.Secret) {
	return func(s *corev1.Secret) { metav1.SetMetaDataAnnotation(&s.ObjectMeta, key, value) }
}
