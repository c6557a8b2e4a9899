package output

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// OnHangUp calls fn once f is a pipe that nobody reads, so that a command with
// nothing to write need not wait for its next line to find out.
func OnHangUp(f *os.File, fn func()) {
	if info, err := f.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	go func() {
		// With no events asked for, only the hang-up is reported.
		fds := []unix.PollFd{{Fd: int32(f.Fd())}}
		_, err := unix.Poll(fds, -1)
		for errors.Is(err, unix.EINTR) {
			_, err = unix.Poll(fds, -1)
		}
		if err == nil && fds[0].Revents&unix.POLLERR != 0 {
			fn()
		}
	}()
}
