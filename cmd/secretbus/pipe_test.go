package main

import (
	"fmt"
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/secretbus/secretbus/internal/testwait"
)

func TestOnlyAClosedOutputEndsQuietly(t *testing.T) {
	t.Parallel()
	r, w, err := os.Pipe()
	testwait.Must(t, err)
	defer w.Close()
	testwait.Must(t, r.Close())
	if _, err := w.WriteString("x"); !readerLeft(fmt.Errorf("print: %w", err)) {
		t.Errorf("%v counts as a failure", err)
	}
	broken := &net.OpError{Op: "write", Net: "tcp", Err: os.NewSyscallError("write", syscall.EPIPE)}
	if readerLeft(fmt.Errorf("connect to NATS: %w", broken)) {
		t.Error("a broken connection counts as a success")
	}
}
