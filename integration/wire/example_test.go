package wire_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/testwait"
)

// buildOutside copies the example into a module of its own, where nothing
// internal can be imported. It keeps the checkout's pins, to need no network.
func buildOutside(t *testing.T) (program string) {
	t.Helper()
	const module = "github.com/secretbus/secretbus"
	dir := t.TempDir()
	testwait.Must(t, os.CopyFS(dir, os.DirFS(inCheckout(t, "examples/subscriber"))))
	for _, name := range []string{"go.mod", "go.sum"} {
		testwait.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(readCheckout(t, name)), 0o600))
	}
	goTool := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	goTool("mod", "edit", "-module=example.com/subscriber", "-require="+module+"@v0.0.0", "-replace="+module+"="+inCheckout(t, "."))
	goTool("build", "-buildvcs=false", "-o", "subscriber", ".")
	if deps := goTool("list", "-buildvcs=false", "-deps", "."); strings.Contains(deps, "k8s.io/") || strings.Contains(deps, "nats-server") {
		t.Errorf("a subscriber links Kubernetes or the NATS server:\n%s", deps)
	}
	return filepath.Join(dir, "subscriber")
}

func TestTheExampleServiceWorksFromAnotherModule(t *testing.T) {
	t.Parallel()
	program := buildOutside(t)
	w := newWorld(t)
	start := func() *testenv.Process {
		addr, err := freeport.Addr()
		testwait.Must(t, err)
		p := w.shell.StartCommand(w.shell.Home.Command(program, "--listen", addr, "--kind", "Secret"))
		p.Addr = addr
		testwait.Must(t, p.Ready(t.Context()))
		return p
	}
	// prints waits for the lines, and then stops the service and counts them.
	prints := func(p *testenv.Process, lines ...string) {
		t.Helper()
		testwait.Eventually(t, "the service's output", func() error {
			for _, line := range lines {
				if !strings.Contains(p.Stdout(), `"cluster":"prod","object":"secret/`+w.Name+`/db",`+line) {
					return fmt.Errorf("no %s in:\n%s", line, p.Stdout())
				}
			}
			return nil
		})
		w.shell.Stop(p)
		if strings.Count(p.Stdout(), "\n") != len(lines) {
			t.Fatalf("want %d lines, got:\n%s", len(lines), p.Stdout())
		}
	}

	w.CreateSecret("db", testenv.Data{"password": "one"})
	w.produce()
	first := start()
	for _, path := range []string{"/healthz", "/metrics"} {
		_, err := first.Get(t.Context(), path)
		testwait.Must(t, err)
	}
	prints(first, `"version":1,"state":"present"}`)

	w.UpdateSecret("db", testenv.Data{"password": "two"})
	w.DeleteSecret("db")
	prints(start(), `"version":2,"state":"present","changed":["password"]}`, `"version":3,"state":"gone"`)
}
