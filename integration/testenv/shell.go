package testenv

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/testwait"
)

// Shell runs secretbus in a Home for one test. When the test ends, it kills
// what still runs, fails the test if a process reported a data race, and shows
// what each process printed if the test has failed.
type Shell struct {
	Home *Home

	t testing.TB
}

// Result is what a command that has ended left behind.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// NewShell makes a Shell with an empty Home, and NAME=value entries added to
// its environment.
func NewShell(t testing.TB, env ...string) *Shell {
	t.Helper()
	home, err := NewHome(t.TempDir(), env...)
	testwait.Must(t, err)
	return &Shell{Home: home, t: t}
}

// Setenv sets a variable for later processes.
func (s *Shell) Setenv(name, value string) { s.Home.Env = append(s.Home.Env, name+"="+value) }

// WriteFile writes a file under the home directory, and returns its full path.
func (s *Shell) WriteFile(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.Home.Dir, name)
	testwait.Must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testwait.Must(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Serve starts secretbus with --listen, and returns once it is ready.
func (s *Shell) Serve(args ...string) *Process {
	s.t.Helper()
	p := s.Launch(args...)
	testwait.Must(s.t, p.Ready(context.Background()))
	return p
}

// Launch is Serve without the wait.
func (s *Shell) Launch(args ...string) *Process {
	s.t.Helper()
	return s.adopt(s.Home.Launch(args...))
}

// Start starts secretbus with just these arguments, as `tail` needs.
func (s *Shell) Start(args ...string) *Process {
	s.t.Helper()
	return s.StartCommand(s.Command(args...))
}

// Command prepares secretbus for StartCommand.
func (s *Shell) Command(args ...string) *exec.Cmd {
	s.t.Helper()
	program, err := Binary()
	testwait.Must(s.t, err)
	return s.Home.Command(program, args...)
}

// StartCommand starts what Command or [Home.Command] has prepared.
func (s *Shell) StartCommand(cmd *exec.Cmd) *Process {
	s.t.Helper()
	return s.adopt(s.Home.Start(cmd))
}

// Run runs secretbus to its end, whatever its exit code.
func (s *Shell) Run(args ...string) Result {
	s.t.Helper()
	return s.Wait(s.Start(args...))
}

// RunWithInput is Run with text on the standard input.
func (s *Shell) RunWithInput(input string, args ...string) Result {
	s.t.Helper()
	cmd := s.Command(args...)
	cmd.Stdin = strings.NewReader(input)
	return s.Wait(s.StartCommand(cmd))
}

// Output runs secretbus, fails the test unless it succeeds, and returns its
// standard output.
func (s *Shell) Output(args ...string) string {
	s.t.Helper()
	result := s.Run(args...)
	if result.Code != 0 {
		s.t.Fatalf("secretbus %s: exit code %d: %s", strings.Join(args, " "), result.Code, result.Stderr)
	}
	return result.Stdout
}

// Wait waits for a process to exit.
func (s *Shell) Wait(p *Process) Result {
	s.t.Helper()
	code, err := p.Wait(context.Background())
	testwait.Must(s.t, err)
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), Code: code}
}

// Stop sends SIGTERM, and fails the test unless the process then exits with 0.
func (s *Shell) Stop(p *Process) {
	s.t.Helper()
	testwait.Must(s.t, p.Stop(context.Background()))
}

func (s *Shell) adopt(p *Process, err error) *Process {
	s.t.Helper()
	testwait.Must(s.t, err)
	s.t.Cleanup(func() {
		p.Kill()
		if p.Raced() {
			s.t.Errorf("%s reported a data race:\n%s", p, p.Stderr())
		} else if s.t.Failed() {
			s.t.Logf("$ %s\nstdout, last lines:\n%s\nstderr, last lines:\n%s", p, lastLines(p.Stdout(), 20), lastLines(p.Stderr(), 60))
		}
	})
	return p
}
