//go:build !linux

package supervise

import "syscall"

func adoptOrphans() {}

func dieWithParent(*syscall.SysProcAttr) {}
