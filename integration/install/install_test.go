// Package install_test installs secretbus as the docs say, and runs it outside the checkout.
package install_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/testwait"
)

var cluster = &testenv.Cluster{}

func TestMain(m *testing.M) { testenv.Main(m, cluster) }

// shell runs a script in the checkout, with $DIR set.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	root, err := testenv.Root()
	testwait.Must(t, err)
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = root, append(os.Environ(), "DIR="+dir, "MAKEFLAGS="), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func TestGoInstallFromAClone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// A repository of the sources as they stand, so that uncommitted work is tested too.
	commit := shell(t, dir, `
		mkdir "$DIR/clone"
		cp -R go.mod go.sum cmd consumer internal producer schema "$DIR/clone"
		cd "$DIR/clone"
		unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
		export GIT_CONFIG_GLOBAL=/dev/null CGO_ENABLED=0
		git init --quiet && git add . && git -c user.name=test -c user.email=test@example.invalid commit --quiet --message test
		GOBIN="$DIR/stamped" go install -buildvcs=auto ./cmd/secretbus
		GOBIN="$DIR/unstamped" go install -buildvcs=false ./cmd/secretbus
		git rev-parse --short=12 HEAD
		cd .. && rm -rf clone`)
	program := filepath.Join(dir, "stamped", "secretbus")
	if got := version(t, program); !strings.HasSuffix(got, "-"+commit) {
		t.Errorf("version %q does not name commit %s", got, commit)
	}
	if got := version(t, filepath.Join(dir, "unstamped", "secretbus")); got != "devel" {
		t.Errorf("a build that knows no commit claims version %q", got)
	}
	wantMainJob(t, program)
}

func TestArchive(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	name := fmt.Sprintf("secretbus_v1.2.3_%s_%s", runtime.GOOS, runtime.GOARCH)
	sums := shell(t, dir, fmt.Sprintf(`
		make dist VERSION=v1.2.3 PLATFORMS=%s/%s DIST="$DIR" >&2
		cd "$DIR" && tar -xzf %s.tar.gz && cat SHA256SUMS`, runtime.GOOS, runtime.GOARCH, name))
	archive, err := os.ReadFile(filepath.Join(dir, name+".tar.gz"))
	testwait.Must(t, err)
	if want := fmt.Sprintf("%x  %s.tar.gz", sha256.Sum256(archive), name); sums != want {
		t.Errorf("SHA256SUMS holds %q, want %q", sums, want)
	}
	program := filepath.Join(dir, name, "secretbus")
	if got := version(t, program); got != "v1.2.3" {
		t.Errorf("version %q, want v1.2.3", got)
	}
	wantMainJob(t, program)
}

func version(t *testing.T, program string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, "version", "-o", "json").Output()
	testwait.Must(t, err)
	var build struct{ Version string }
	testwait.Must(t, json.Unmarshal(out, &build))
	return build.Version
}

// wantMainJob has `secretbus run`, with an empty home, roll a Deployment and clean up a Secret.
func wantMainJob(t *testing.T, program string) {
	t.Helper()
	ns, sh := cluster.Namespace(t), testenv.NewShell(t, "KUBECONFIG="+cluster.Kubeconfig)
	for _, name := range []string{"db", "registration", "credentials"} {
		ns.CreateSecret(name, testenv.Data{"value": "one"})
	}
	ns.CreateDeployment("web", []string{"db"})
	config := sh.WriteFile("secretbus.yaml", fmt.Sprintf(`
producer: {watch: [{kind: Secret, namespace: %[1]s}]}
restart: {namespaces: [%[1]s]}
cleanup:
  rules:
    - when: {kind: Secret, namespace: %[1]s, name: registration}
      after: 0s
      delete: [{kind: Secret, namespace: %[1]s, name: credentials}]
`, ns.Name))
	health, err := freeport.Addr()
	testwait.Must(t, err)
	bus, err := freeport.Addr()
	testwait.Must(t, err)
	p := sh.StartCommand(sh.Home.Command(program, "run", "--config", config, "--listen", health, "--nats-listen", bus))
	p.Addr = health
	testwait.Must(t, p.Ready(t.Context()))

	ns.UpdateSecret("db", testenv.Data{"value": "two"})
	ns.DeleteSecret("registration")
	testwait.Eventually(t, "the roll and the cleanup", func() error {
		if rolls, kept := ns.Deployment("web").Generation-1, ns.HasSecret("credentials"); rolls != 1 || kept {
			return fmt.Errorf("%d rolls; credentials kept: %t", rolls, kept)
		}
		return nil
	})
	sh.Stop(p)
}
