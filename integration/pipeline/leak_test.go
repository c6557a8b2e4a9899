package pipeline_test

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// disguises lists the forms in which a value would be recognised.
func disguises(value string) [][]byte {
	forms := [][]byte{[]byte(value), []byte(hex.EncodeToString([]byte(value)))}
	// Inside a longer text, base64 starts at any of three offsets.
	for offset := range 3 {
		forms = append(forms, []byte(base64.StdEncoding.EncodeToString([]byte(value[offset:]))[:24]))
	}
	for _, text := range [][]byte{[]byte(value), []byte(base64.StdEncoding.EncodeToString([]byte(value)))} {
		a, b, c, d := md5.Sum(text), sha1.Sum(text), sha256.Sum256(text), sha512.Sum512(text)
		// A prefix, so that a shortened hash is found too.
		for _, sum := range [][]byte{a[:9], b[:9], c[:9], d[:9]} {
			forms = append(forms, sum, []byte(hex.EncodeToString(sum[:6])),
				[]byte(base64.StdEncoding.EncodeToString(sum)), []byte(base64.URLEncoding.EncodeToString(sum)))
		}
	}
	return forms
}

func TestNoValueLeavesTheProducer(t *testing.T) {
	s := newSite(t)
	const (
		first      = "first-planted-value-Zq7xW2kP"
		second     = "second-planted-value-Hn4vB8cL"
		annotation = "planted-annotation-Tg5mJ3sD"
		label      = "planted-label-Rk9yF6wQ"
		setting    = "planted-setting-Xe2uN7hV"
	)
	marked := func(secret *corev1.Secret) {
		secret.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: annotation}
		secret.Labels = map[string]string{"unlisted": label}
	}
	for _, name := range []string{"db", "registration", "credentials"} {
		s.ns.CreateSecret(name, testenv.Data{"password": first}, marked)
	}
	s.ns.CreateDeployment("api", []string{"db"})
	run, js := s.runEmbedded("--log-level", "debug")
	s.ns.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {url: " + setting + "}}")
	s.ns.UpdateSecret("db", testenv.Data{"password": second})
	s.ns.DeleteSecret("registration")
	s.awaitRolls("api", 1)
	s.awaitGone("credentials")
	testenv.AwaitEvents(t, js, schema.Filter{Name: "settings"}, schema.TypeCreated)
	testenv.AwaitEvents(t, js, schema.Filter{Name: "credentials"}, schema.TypeObserved, schema.TypeDeleted)

	asJSON := func(object any, err error) string {
		testwait.Must(t, err)
		text, err := json.Marshal(object)
		testwait.Must(t, err)
		return string(text)
	}
	kubeEvents := func() string {
		return asJSON(cluster.Client.CoreV1().Events(s.ns.Name).List(t.Context(), metav1.ListOptions{}))
	}
	awaitText(t, kubeEvents, "Deployment")
	metrics, err := run.Get(t.Context(), "/metrics")
	testwait.Must(t, err)
	s.Stop(run)
	var files []byte
	testwait.Must(t, filepath.WalkDir(s.stateDir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files = append(files, content...)
		return err
	}))

	for place, c := range map[string]struct{ text, control string }{
		"the stream's files": {string(files), `"changed":["password"]`},
		"the log":            {run.Stderr() + run.Stdout(), `"level":"debug"`},
		"the metrics":        {metrics, "secretbus_"},
		"the workload":       {asJSON(s.ns.Deployment("api"), nil), "secretbus.io/restarted-for"},
		"Kubernetes Events":  {kubeEvents(), "db"},
	} {
		if !bytes.Contains([]byte(c.text), []byte(c.control)) {
			t.Errorf("%s: no %s, so the search proves nothing", place, c.control)
		}
		for _, value := range []string{first, second, annotation, label, setting} {
			for _, form := range disguises(value) {
				if bytes.Contains([]byte(c.text), form) {
					t.Errorf("%s: found %s as %q", place, value, form)
				}
			}
		}
	}
}
