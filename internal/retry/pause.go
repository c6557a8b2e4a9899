package retry

import (
	"cmp"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// MaxDoublings is past any cap.
const MaxDoublings = 64

// Pause is the wait after a handler's nth failure: initial, then twice the last
// give or take a fifth, up to longest. Zeros stand for 500ms and 30s. It is
// worked out afresh from n, so it survives a restart.
func Pause(initial, longest time.Duration, n int) time.Duration {
	initial = cmp.Or(initial, 500*time.Millisecond)
	longest = cmp.Or(longest, max(30*time.Second, initial))
	policy := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(initial),
		backoff.WithMaxInterval(longest),
		backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(0.2),
		backoff.WithMaxElapsedTime(0),
	)
	var d time.Duration
	for range min(n, MaxDoublings) {
		d = policy.NextBackOff()
	}
	return min(d, longest)
}
