package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/secretbus/secretbus/internal/freeport"
)

// Home is a user's machine in small: a home directory, which is also the
// working directory, and an environment that inherits only PATH. Processes of
// one Home share their state, the fingerprint key included.
type Home struct {
	// Dir is $HOME. The XDG directories are in their usual places under it.
	Dir string
	// Env holds NAME=value entries for later processes. The last of a name wins.
	Env []string

	output string
}

// NewHome sets up a Home inside dir, which the caller removes.
func NewHome(dir string, env ...string) (*Home, error) {
	h := &Home{Dir: filepath.Join(dir, "home"), output: filepath.Join(dir, "output")}
	tmp := filepath.Join(dir, "tmp")
	for _, path := range []string{h.Dir, h.output, tmp} {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return nil, err
		}
	}
	h.Env = append([]string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + h.Dir,
		"TMPDIR=" + tmp,
		"XDG_CACHE_HOME=" + filepath.Join(h.Dir, ".cache"),
		"XDG_CONFIG_HOME=" + filepath.Join(h.Dir, ".config"),
		"XDG_DATA_HOME=" + filepath.Join(h.Dir, ".local", "share"),
		"XDG_STATE_HOME=" + filepath.Join(h.Dir, ".local", "state"),
		"TZ=UTC",
		// A program with the race detector otherwise sleeps a second at exit.
		"GORACE=atexit_sleep_ms=0",
	}, env...)
	return h, nil
}

// Command prepares any program to run in this Home. Set its Stdin or Stdout if
// need be, and pass it to Start.
func (h *Home) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = h.Dir, slices.Clone(h.Env)
	return cmd
}

// Start starts a command. The caller ends it.
func (h *Home) Start(cmd *exec.Cmd) (*Process, error) { return startProcess(cmd, h.output) }

// Launch starts secretbus with --listen on a free port; see [Process.Ready].
// The caller ends it.
func (h *Home) Launch(args ...string) (*Process, error) {
	program, err := Binary()
	if err != nil {
		return nil, err
	}
	addr, err := freeport.Addr()
	if err != nil {
		return nil, err
	}
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	p, err := h.Start(h.Command(program, slices.Concat(args[:end], []string{"--listen", addr}, args[end:])...))
	if err != nil {
		return nil, err
	}
	p.Addr = addr
	return p, nil
}
