package testenv

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// atExit runs a shell script once this process has ended, unless cancel is
// called first. A shell waits for the end of a pipe that only this process
// holds, so it works after a panic, a test timeout or SIGKILL as well.
func atExit(script string, args ...string) (cancel func(), err error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", "read -r _ || { " + script + "; }", "watchdog"}, args...)...)
	// A group of its own keeps it out of reach of the terminal's Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start watchdog: %w", err)
	}
	// Waiting also keeps the pipe from being collected, and so closed.
	go func() { _ = cmd.Wait() }()
	return func() { _, _ = io.WriteString(pipe, "\n") }, nil
}
