package supervise

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// child is the running command, and the leader of a process group of its own.
type child struct {
	pid    int
	exited bool
	code   int
}

func startChild(command []string, t *terminal) (*child, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	if err := t.start(cmd); err != nil {
		return nil, fmt.Errorf("start the command: %w", err)
	}
	c := &child{pid: cmd.Process.Pid}
	_ = cmd.Process.Release() // reap does the waiting
	return c, nil
}

// signal reaches the whole group.
func (c *child) signal(sig syscall.Signal) {
	if err := syscall.Kill(-c.pid, sig); err != nil && !c.exited {
		// The command has moved to another group.
		_ = syscall.Kill(c.pid, sig)
	}
}

func (c *child) groupLives() bool { return syscall.Kill(-c.pid, 0) == nil }

// reap collects every process that has ended, orphans included. It returns the
// signal that has stopped the command, or 0.
func (c *child) reap() (stoppedBy syscall.Signal) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil || pid == 0:
			return stoppedBy
		case pid != c.pid:
		case status.Exited():
			c.exited, c.code, stoppedBy = true, status.ExitStatus(), 0
		case status.Signaled():
			c.exited, c.code, stoppedBy = true, signalCode(status.Signal()), 0
		case status.Stopped():
			stoppedBy = status.StopSignal()
		}
	}
}

// signalCode and startFailureCode give the exit codes that a shell would.
func signalCode(sig syscall.Signal) int { return 128 + int(sig) }

func startFailureCode(err error) int {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127
	}
	return 126
}
