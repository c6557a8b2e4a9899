// Package pipeline_test runs the whole program as a user would.
package pipeline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
)

var cluster = &testenv.Cluster{}

func TestMain(m *testing.M) { testenv.Main(m, cluster) }

// site is one namespace, and a user whose secretbus is held to it.
type site struct {
	*testenv.Shell
	t        *testing.T
	ns       *testenv.Namespace
	stateDir string
}

const siteConfig = `
producer:
  watch: [{kind: secrets, namespace: NS}, {kind: ConfigMap, namespace: NS}]
restart:
  namespaces: [NS]
  cooldown: 0s
cleanup:
  retry: {attempts: 2, initial: 10ms}
  rules:
    - name: leave
      when: {kind: Secret, namespace: NS, name: registration}
      after: 0s
      inferred: hold
      delete: [{kind: Secret, namespace: NS, name: credentials}]
`

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{Shell: testenv.NewShell(t, "KUBECONFIG="+cluster.Kubeconfig), t: t, ns: cluster.Namespace(t)}
	s.stateDir = filepath.Join(s.Home.Dir, "state")
	s.Setenv("SECRETBUS_STATE_DIR", s.stateDir)
	s.Setenv("SECRETBUS_CONFIG", s.WriteFile("bus.yaml", strings.ReplaceAll(siteConfig, "NS", s.ns.Name)))
	return s
}

// runEmbedded starts `run` on a port of the test's own, and connects to it.
func (s *site) runEmbedded(args ...string) (*testenv.Process, jetstream.JetStream) {
	addr, err := freeport.Addr()
	testwait.Must(s.t, err)
	p := s.Serve(append([]string{"run", "--nats-listen", addr}, args...)...)
	return p, natstest.NewClient(s.t, "nats://"+addr)
}

func (s *site) awaitRolls(name string, rolls int64) {
	s.t.Helper()
	testwait.Eventually(s.t, "a roll of "+name, func() error {
		if got := s.ns.Deployment(name).Generation - 1; got != rolls {
			return fmt.Errorf("it has rolled %d times, want %d", got, rolls)
		}
		return nil
	})
}

func (s *site) awaitGone(name string) {
	s.t.Helper()
	testwait.Eventually(s.t, "the deletion of "+name, func() error {
		if s.ns.HasSecret(name) {
			return os.ErrExist
		}
		return nil
	})
}

// awaitText waits until read returns text with want in it.
func awaitText(t *testing.T, read func() string, want string) {
	t.Helper()
	testwait.Eventually(t, want, func() error {
		if text := read(); !strings.Contains(text, want) {
			return fmt.Errorf("got %s", text)
		}
		return nil
	})
}
