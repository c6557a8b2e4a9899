package supervise

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes the command's orphans ours to reap. Left to an init that
// does not reap, they would seem to keep the group alive.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// dieWithParent keeps the command from outliving a supervisor that is killed.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
