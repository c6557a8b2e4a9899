package restart_test

import (
	"strings"
	"testing"

	"github.com/secretbus/secretbus/schema"
)

func TestANewFingerprintKeyRollsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.secrets("db", "calm")
	r.deploy("whole", "db")
	r.deploy("calm", "calm")
	r.CreateDeployment("key-a", nil, usingKey("db", "a", false))
	r.CreateDeployment("key-b", nil, usingKey("db", "b", false))
	key := func(name string) string { return r.shell.WriteFile(name, strings.Repeat(name, 64)) }
	r.producer = r.shell.Serve("produce", "--key-file", key("a"))
	r.consume()
	keyID := r.change("db", "a").Data.KeyID
	want := rolls{"whole": 1, "key-a": 1, "key-b": 0, "calm": 0}
	r.expect(want)

	rekey := func(flags ...string) {
		t.Helper()
		r.producer = r.shell.Serve(append([]string{"produce"}, flags...)...)
		rekeyed := func(e schema.Event) bool { return e.Data.KeyID != keyID }
		r.awaitEvent("Secret", "calm", rekeyed)
		keyID = r.awaitEvent("Secret", "db", rekeyed).Data.KeyID
		r.expect(want)
	}
	r.shell.Stop(r.producer)
	rekey("--key-file", key("b"), "--previous-key-file", key("a"))
	r.shell.Stop(r.producer)
	rekey("--key-file", key("c"), "--rebaseline", keyID)

	// A change made during a rotation rolls its own users, and no others.
	r.shell.Stop(r.producer)
	r.write("db", "b")
	want["whole"], want["key-b"] = 2, 1
	rekey("--key-file", key("d"), "--previous-key-file", key("c"))
}

func TestReloaderModeWatchesConfigMapsByDefault(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// With no watch configured, the producer sees every test's namespace.
	r.shell.Setenv("SECRETBUS_CONFIG", r.shell.WriteFile("default-watch.yaml",
		"restart: {reloaderAnnotations: true, cooldown: 0s, namespaces: ["+r.Name+"]}"))
	r.secrets("db")
	r.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: one}}")
	r.CreateDeployment("web", nil, annotated("configmap.reloader.stakater.com/reload", "settings", "secret.reloader.stakater.com/reload", "db"))
	r.shell.Serve("run")

	r.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: two}}")
	r.awaitRolls(rolls{"web": 1})
	r.write("db", "a")
	r.awaitRolls(rolls{"web": 2})
}
