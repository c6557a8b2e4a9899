package testenv

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/secretbus/secretbus/internal/testwait"
)

// Process is a child in a process group of its own, which is killed if this
// process dies.
type Process struct {
	// Addr is the value of --listen, if the process was started with one by
	// [Home.Launch].
	Addr string

	cmd            *exec.Cmd
	stdout, stderr string // files, since a pipe would stay open in a grandchild
	done           chan struct{}
}

// startProcess sends what cmd prints to files in dir, unless it goes elsewhere.
func startProcess(cmd *exec.Cmd, dir string) (*Process, error) {
	stdout, err := os.CreateTemp(dir, "stdout-")
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := os.CreateTemp(dir, "stderr-")
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = stderr
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	p := &Process{cmd: cmd, stdout: stdout.Name(), stderr: stderr.Name(), done: make(chan struct{})}
	cancelWatchdog, err := atExit(`kill -KILL "-$1"`, strconv.Itoa(p.PID()))
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	go func() {
		_ = cmd.Wait() // ExitCode tells how it ended
		cancelWatchdog()
		close(p.done)
	}()
	return p, nil
}

// String is the command line.
func (p *Process) String() string {
	return strings.Join(append([]string{filepath.Base(p.cmd.Path)}, p.cmd.Args[1:]...), " ")
}

// PID is the id of the process and of its group.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is all that the process has printed there so far.
func (p *Process) Stdout() string { return readFile(p.stdout) }

// Stderr is all that the process has printed there so far.
func (p *Process) Stderr() string { return readFile(p.stderr) }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether Done is closed.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal signals the process alone. It does nothing once that has exited.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// Freeze stops the process, with its connections open, until Thaw.
func (p *Process) Freeze() { p.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// Kill sends SIGKILL to the process and its group, and waits for the exit.
func (p *Process) Kill() {
	if !p.Exited() {
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
	}
	<-p.done
}

// Wait waits for the exit, and returns its code: -1 if a signal was the cause.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("%s has not exited: %w", p, context.Cause(ctx))
	case <-time.After(testwait.Deadline):
		return 0, fmt.Errorf("%s has not exited after %s", p, testwait.Deadline)
	}
}

// Stop sends SIGTERM, and returns an error unless the process then exits with 0.
func (p *Process) Stop(ctx context.Context) error {
	p.Signal(syscall.SIGTERM)
	p.Thaw()
	code, err := p.Wait(ctx)
	if err == nil && code != 0 {
		err = fmt.Errorf("%s: %s after SIGTERM", p, p.cmd.ProcessState)
	}
	return err
}

// Get fetches a path such as /metrics from Addr. Any status but 200 is an error.
func (p *Process) Get(ctx context.Context, path string) (string, error) {
	if p.Addr == "" {
		return "", fmt.Errorf("%s was started without --listen", p)
	}
	return fetch(ctx, http.MethodGet, "http://"+p.Addr+path, "")
}

// Ready waits until /readyz answers 200, and gives up if the process exits.
func (p *Process) Ready(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	return testwait.Until(ctx, p.String()+" to be ready", func() error {
		if p.Exited() {
			cancel(errors.New(p.cmd.ProcessState.String()))
			return errors.New(lastLines(p.Stderr(), 5))
		}
		_, err := p.Get(ctx, "/readyz")
		return err
	})
}

// Raced reports whether the race detector has found a fault in the process.
func (p *Process) Raced() bool { return strings.Contains(p.Stderr(), "WARNING: DATA RACE") }

func readFile(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
