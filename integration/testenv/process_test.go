package testenv

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/testwait"
)

func TestProcessInheritsNoSettings(t *testing.T) {
	t.Setenv("SECRETBUS_CLUSTER", "inherited")
	t.Setenv("NATS_URL", "inherited")
	t.Setenv("KUBECONFIG", "inherited")
	sh := NewShell(t, "GIVEN=yes")

	got := sh.Wait(sh.StartCommand(sh.Home.Command("/bin/sh", "-c", "env; echo oops >&2; exit 3")))
	if strings.Contains(got.Stdout, "=inherited") || !strings.Contains(got.Stdout, "GIVEN=yes") ||
		!strings.Contains(got.Stdout, "HOME="+sh.Home.Dir) || got.Stderr != "oops\n" || got.Code != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestReadyGivesUpWithTheReasonWhenTheProcessExits(t *testing.T) {
	t.Parallel()
	sh := NewShell(t)
	p := sh.StartCommand(sh.Home.Command("/bin/sh", "-c", "printf 'bad %s' flag >&2; exit 2"))
	if err := p.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "bad flag") {
		t.Errorf("got %v, want the process's own message", err)
	}
}

func TestKillEndsAFrozenProcessAndItsChildren(t *testing.T) {
	t.Parallel()
	sh := NewShell(t)
	cmd := sh.Home.Command("/bin/sh", "-c", "sleep 600 & echo started >&2; wait")
	ended := watchHolders(t, cmd)
	p := sh.StartCommand(cmd)
	testwait.Eventually(t, "the child to start", func() error {
		if p.Stderr() == "" {
			return errors.New("no output")
		}
		return nil
	})
	p.Freeze()
	p.Kill()
	ended()
}

// watchHolders makes a pipe the standard output of cmd. The function it returns
// waits until every process that has inherited the pipe has ended.
func watchHolders(t *testing.T, cmd *exec.Cmd) func() {
	t.Helper()
	r, w, err := os.Pipe()
	testwait.Must(t, err)
	cmd.Stdout = w
	return func() {
		t.Helper()
		defer r.Close()
		testwait.Must(t, w.Close())
		done := make(chan error, 1)
		go func() {
			_, err := io.Copy(io.Discard, r)
			done <- err
		}()
		testwait.Must(t, testwait.Receive(t, "the processes to end", done))
	}
}

// The test binary stands in for a parent that dies with no cleanup. This runs
// before TestMain, so it starts no cluster.
func init() {
	dir := os.Getenv("TESTENV_DYING_PARENT")
	if dir == "" {
		return
	}
	child := exec.Command("sleep", "600")
	child.Stdout = os.Stdout
	if _, err := startProcess(child, dir); err != nil {
		panic(err)
	}
	os.Exit(0)
}

func TestChildDiesWithItsParent(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	testwait.Must(t, err)
	sh := NewShell(t, "TESTENV_DYING_PARENT="+t.TempDir())
	cmd := sh.Home.Command(self)
	ended := watchHolders(t, cmd)
	if got := sh.Wait(sh.StartCommand(cmd)); got.Code != 0 {
		t.Fatalf("got %+v", got)
	}
	ended()
}
