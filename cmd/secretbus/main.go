// Command secretbus turns changes to Kubernetes Secrets into a durable log, and
// acts on that log.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/secretbus/secretbus/internal/natsconn"
	"github.com/secretbus/secretbus/internal/output"
)

// exitCode ends the program with a status, and no message of its own.
type exitCode int //nolint:errname // it reads as a status at the call

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the program at once.
	context.AfterFunc(ctx, stop)

	s := &session{}
	defer s.close()
	ctx, s.abort = context.WithCancelCause(ctx)
	err := rootCommand(s).ExecuteContext(ctx)
	if denied, ok := errors.AsType[*natsconn.DeniedError](context.Cause(ctx)); ok {
		err = denied
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	switch {
	case err == nil, readerLeft(err):
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return 128 + int(syscall.SIGINT)
	}
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(err.Error(), "\t", "  ")), "\n")
	for i, line := range lines {
		lines[i] = output.Escape(line)
	}
	fmt.Fprintln(os.Stderr, "secretbus:", strings.Join(lines, "\n"))
	return 1
}

// readerLeft reports whether our output's pipe was closed. A connection that
// breaks gives EPIPE too, and is a failure.
func readerLeft(err error) bool {
	write, ok := errors.AsType[*fs.PathError](err)
	return ok && errors.Is(write, syscall.EPIPE)
}
