// Package chart_test installs the Helm chart on a real API server, and runs
// what it describes.
package chart_test

import (
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
)

var cluster = &testenv.Cluster{}

func TestMain(m *testing.M) { testenv.Main(m, cluster) }

// ownSecrets are the values that a rendering with no cluster needs.
const ownSecrets = "fingerprintKey: {existingSecret: key}\nnatsServer: {existingSecret: passwords}\n"

func inCheckout(t *testing.T, path string) string {
	t.Helper()
	root, err := testenv.Root()
	testwait.Must(t, err)
	return filepath.Join(root, path)
}

// release is the chart, under the name secretbus, in one namespace.
type release struct {
	t                     *testing.T
	namespace, kubeconfig string
}

func newRelease(t *testing.T) release {
	return release{t, cluster.Namespace(t).Name, cluster.Kubeconfig}
}

func (r release) helm(args ...string) testenv.Result {
	r.t.Helper()
	helm, err := testenv.Tool("helm")
	if err != nil {
		r.t.Fatal("helm is missing: run `make bin/helm`")
	}
	sh := testenv.NewShell(r.t, "KUBECONFIG="+r.kubeconfig, "HELM_NAMESPACE="+r.namespace)
	return sh.Wait(sh.StartCommand(sh.Home.Command(helm, args...)))
}

// try runs install, upgrade or template. Each of values is the text of a file; later ones win.
func (r release) try(verb string, values ...string) testenv.Result {
	r.t.Helper()
	args := []string{verb, "secretbus", inCheckout(r.t, "deploy/chart")}
	for _, text := range append([]string{"image: {repository: example.invalid/secretbus, tag: test}"}, values...) {
		args = append(args, "--values", testenv.NewShell(r.t).WriteFile("values.yaml", text))
	}
	return r.helm(args...)
}

func (r release) must(result testenv.Result) string {
	r.t.Helper()
	if result.Code != 0 {
		r.t.Fatalf("helm: exit code %d: %s%s", result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

func (r release) install(values ...string) {
	r.t.Helper()
	r.must(r.try("install", values...))
}

// offline is a release that only renders.
func offline(t *testing.T) release { return release{t: t, namespace: "sys"} }

func render(t *testing.T, values ...string) string {
	t.Helper()
	r := offline(t)
	return r.must(r.try("template", append([]string{ownSecrets}, values...)...))
}

func wantRefusal(t *testing.T, result testenv.Result, want string) {
	t.Helper()
	if result.Code == 0 || !strings.Contains(result.Stderr, want) {
		t.Errorf("exit code %d, and %q; want a refusal with %q", result.Code, result.Stderr, want)
	}
}

// objects decodes the documents whose kind ends in the given one.
func objects[T any](t *testing.T, manifest, kind string) (all []T) {
	t.Helper()
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 4096); ; {
		var doc json.RawMessage
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		var head metav1.TypeMeta
		if json.Unmarshal(doc, &head) == nil && strings.HasSuffix(head.Kind, kind) {
			var object T
			testwait.Must(t, json.Unmarshal(doc, &object))
			all = append(all, object)
		}
	}
}
