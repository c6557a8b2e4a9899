// Package logcli_test runs the commands that read and move the log, as a user does.
package logcli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/testwait"
)

var (
	cluster = &testenv.Cluster{}
	db, tls = logtest.Secret("db"), logtest.Secret("tls")
)

func TestMain(m *testing.M) { testenv.Main(m, cluster) }

// newShell is a shell with an empty log of its own.
func newShell(t *testing.T) (*testenv.Shell, logtest.Log) {
	t.Helper()
	log := logtest.New(t)
	return testenv.NewShell(t, "NATS_URL="+log.URL, "KUBECONFIG="+cluster.Kubeconfig, "TZ=UTC"), log
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func wantIn(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func wantFailure(t *testing.T, got testenv.Result, parts ...string) {
	t.Helper()
	if got.Code != 1 {
		t.Errorf("exit code %d, want 1", got.Code)
	}
	wantIn(t, got.Stdout+got.Stderr, parts...)
}

func awaitText(t *testing.T, read func() string, part string) {
	t.Helper()
	testwait.Eventually(t, fmt.Sprintf("%q", part), func() error {
		if got := read(); !strings.Contains(got, part) {
			return fmt.Errorf("got %q", got)
		}
		return nil
	})
}
