// Package wire_test holds the published contract to what the real program
// writes, and reads that as outsiders do.
package wire_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
)

var cluster = &testenv.Cluster{}

func TestMain(m *testing.M) { testenv.Main(m, cluster) }

// world is a namespace and a bus of one test's own, with its streams made.
type world struct {
	*testenv.Namespace
	t     *testing.T
	nats  *natstest.Server
	shell *testenv.Shell
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{Namespace: cluster.Namespace(t), t: t, nats: natstest.New(t)}
	w.shell = testenv.NewShell(t, "NATS_URL="+w.nats.URL(), "KUBECONFIG="+cluster.Kubeconfig)
	w.shell.Output("init")
	return w
}

// produce watches the namespace's Secrets, as the cluster "prod".
func (w *world) produce() {
	w.t.Helper()
	config := w.shell.WriteFile("config.yaml", "producer: {watch: [{kind: Secret, namespace: "+w.Name+"}]}")
	w.shell.Serve("produce", "--cluster", "prod", "--config", config)
}

func inCheckout(t *testing.T, path string) string {
	t.Helper()
	root, err := testenv.Root()
	testwait.Must(t, err)
	return filepath.Join(root, path)
}

func readCheckout(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(inCheckout(t, path))
	testwait.Must(t, err)
	return string(text)
}
