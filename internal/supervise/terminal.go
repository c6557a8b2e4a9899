package supervise

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// suspendWait is how long a request to suspend this process may take to land.
// An init, or a job with no shell above it, is not suspended at all.
const suspendWait = 250 * time.Millisecond

// terminal is the controlling terminal, or nil if there is none. Only the
// process group in its foreground may read it, so it is lent to the command's.
type terminal struct{ fd int }

func openTerminal() *terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return &terminal{fd: fd}
}

func (t *terminal) close() {
	if t != nil {
		_ = unix.Close(t.fd)
	}
}

// start starts cmd, in the foreground if its input is the terminal and that is
// ours to lend.
func (t *terminal) start(cmd *exec.Cmd) error {
	if t == nil {
		return cmd.Start()
	}
	lend := term.IsTerminal(syscall.Stdin) && t.heldBy(syscall.Getpgrp())
	cmd.SysProcAttr.Foreground, cmd.SysProcAttr.Ctty = lend, t.fd
	// TTOU must be ignored to log, and to take the terminal back, from the
	// background. A child would inherit that, but does not inherit a handler.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTTOU)
	err := cmd.Start()
	signal.Ignore(syscall.SIGTTOU)
	if err != nil && lend {
		t.give(syscall.Getpgrp())
	}
	return err
}

// reclaim takes the terminal back from the group, or from one that has ended.
func (t *terminal) reclaim(group int) {
	if t == nil {
		return
	}
	foreground, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	if err == nil && (foreground == group || errors.Is(syscall.Kill(-foreground, 0), syscall.ESRCH)) {
		t.give(syscall.Getpgrp())
	}
}

// relayStop passes a stop that the terminal caused, such as Ctrl-Z, on to the
// shell by suspending this job too. It reports whether the group may now go on.
func (t *terminal) relayStop(sig syscall.Signal, group int) bool {
	if t == nil || (sig != syscall.SIGTSTP && sig != syscall.SIGTTIN && sig != syscall.SIGTTOU) {
		return false
	}
	own := syscall.Getpgrp()
	if sig == syscall.SIGTSTP || !t.heldBy(own) {
		t.reclaim(group)
		_ = syscall.Kill(0, syscall.SIGTSTP)
		time.Sleep(suspendWait)
	}
	if t.heldBy(own) {
		t.give(group)
	}
	return true
}

func (t *terminal) heldBy(group int) bool {
	foreground, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	return err == nil && foreground == group
}

func (t *terminal) give(group int) { _ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group) }
