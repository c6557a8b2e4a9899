package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// launcherScript stands between envtest and a server. It records the process
// id, which envtest keeps to itself, spares the server a start just to print
// its flags, and trades memory for CPU.
const launcherScript = `#!/bin/sh
[ "$1" = --help ] && exit 0
echo $$ >"$0.pid"
exec env -i GOGC=400 "$0.real" "$@"
`

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) writeLauncher(name string) (string, error) {
	tool, err := Tool(name)
	if err != nil {
		return "", err
	}
	if err := os.Symlink(tool, c.path(name+".real")); err != nil {
		return "", err
	}
	// A child forked during the write would hold the file open, and running it
	// would then fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return c.path(name), os.WriteFile(c.path(name), []byte(launcherScript), 0o700)
}

// kill ends a server at once: asked politely, an API server waits a minute for
// its watches.
func (c *Cluster) kill(name string, stop func() error) {
	text, err := os.ReadFile(c.path(name + ".pid"))
	if err != nil {
		return // not running
	}
	if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	// This waits for the exit, and fails only if that has already happened.
	_ = stop()
	_ = os.Remove(c.path(name + ".pid"))
}

func (c *Cluster) withLog(err error) error {
	return fmt.Errorf("%w\n%s", err, lastLines(readFile(c.log.Name()), 30))
}

func setFlags(args *envtest.Arguments, flags ...string) {
	for _, flag := range flags {
		name, value, hasValue := strings.Cut(strings.TrimLeft(flag, "-"), "=")
		if !hasValue {
			value = "true"
		}
		args.Set(name, value)
	}
}
