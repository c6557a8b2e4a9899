package chart_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/schema"
)

func TestKeyAndPasswordsOutliveUpgradesAndUninstalls(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	read := func() [2]string {
		return [2]string{r.secretValue("secretbus-key", "key"), r.secretValue("secretbus-nats", "producer")}
	}
	r.install()
	first := read()
	r.must(r.try("upgrade", "logLevel: debug"))
	if read() != first {
		t.Fatal("an upgrade changed them")
	}
	r.must(r.helm("uninstall", "secretbus"))
	r.install()
	if read() != first {
		t.Fatal("installing again changed them")
	}

	cluster.NamespaceNamed(t, r.namespace).DeleteSecret("secretbus-key")
	wantRefusal(t, r.try("upgrade"), "holds no fingerprint key")
}

// A rolling update ends the old pods only once a new one is ready.
func TestKeyRotatesBesideTheOldProducer(t *testing.T) {
	t.Parallel()
	r, apps, bus := newRelease(t), cluster.Namespace(t), natstest.New(t)
	apps.CreateSecret("db", testenv.Data{"password": "one"})
	values := fmt.Sprintf("namespaces: [%s]\nnats: {url: %q}\nproducer: {replicas: 1}", apps.Name, bus.URL())
	r.install(values)
	r.start("", "producer")

	cluster.NamespaceNamed(t, r.namespace).CreateSecret("next", testenv.Data{"key": strings.Repeat("0123456789abcdef", 4)})
	r.must(r.try("upgrade", values, "fingerprintKey: {existingSecret: next, previousSecret: secretbus-key}"))
	r.start("", "producer")
	events := testenv.AwaitEvents(t, bus.JS, schema.Filter{Name: "db"}, schema.TypeObserved, schema.TypeObserved)
	if events[0].Data.KeyID == events[1].Data.KeyID {
		t.Error("the key has not changed")
	}
}

func TestRenderingWithNoClusterMakesUpNothing(t *testing.T) {
	t.Parallel()
	wantRefusal(t, offline(t).try("template"), "fingerprintKey.existingSecret")
	wantRefusal(t, offline(t).try("template", "fingerprintKey: {existingSecret: key}"), "natsServer.existingSecret")
	manifest := render(t)
	if render(t) != manifest {
		t.Error("two renderings differ")
	}
	if secrets := objects[corev1.Secret](t, manifest, "Secret"); len(secrets) > 0 {
		t.Errorf("Secret %s was rendered", secrets[0].Name)
	}
}

// NATS would let anyone in under it.
func TestEmptyPasswordIsRefused(t *testing.T) {
	t.Parallel()
	ns := cluster.Namespace(t)
	ns.CreateSecret("passwords", testenv.Data{"admin": ""})
	wantRefusal(t, release{t, ns.Name, cluster.Kubeconfig}.try("install", ownSecrets), "password of admin is empty")
}
