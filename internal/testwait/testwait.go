// Package testwait waits for conditions, so that tests need no sleeps.
package testwait

import (
	"context"
	"fmt"
	"testing"
	"time"
)

// Deadline bounds every wait. It is long enough for a loaded machine under the
// race detector; only a failing test ever spends it.
const Deadline = 90 * time.Second

const (
	firstPause = 5 * time.Millisecond
	maxPause   = 100 * time.Millisecond
)

// Until calls check until it returns nil. Once ctx ends or Deadline passes, it
// returns an error that names what was awaited and wraps check's last error.
func Until(ctx context.Context, what string, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Deadline)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s (%w): %w", what, context.Cause(ctx), err)
		case <-time.After(pause):
		}
	}
}

// Eventually is Until for tests: it fails the test with check's last error.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	Must(t, Until(context.Background(), what, check))
}

// Receive returns the next value from ch, or the zero value once ch is closed.
// It fails the test if neither comes within Deadline.
func Receive[T any](t testing.TB, what string, ch <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-ch:
	case <-time.After(Deadline):
		t.Fatalf("gave up waiting for %s after %s", what, Deadline)
	}
	return value
}

// Must ends the test if a step that it depends on has failed.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
