// Package retry waits for a server that is away, without flooding the log.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/rs/zerolog"
)

const (
	firstPause = 50 * time.Millisecond
	// longestPause is short so that work resumes soon after a server returns.
	longestPause = time.Second

	firstQuiet   = 5 * time.Second
	longestQuiet = 5 * time.Minute
)

// Until calls try until it succeeds, returns a [backoff.Permanent] error, or
// ctx ends. It logs the first failure as "waiting for <what>", then ever more rarely.
func Until(ctx context.Context, log zerolog.Logger, what string, try func() error) error {
	var (
		nextLog time.Time
		quiet   = firstQuiet
	)
	policy := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstPause),
		backoff.WithMaxInterval(longestPause),
		backoff.WithMaxElapsedTime(0),
	)
	err := backoff.RetryNotify(try, backoff.WithContext(policy, ctx), func(err error, _ time.Duration) {
		if now := time.Now(); now.After(nextLog) {
			log.Warn().Err(err).Msg("waiting for " + what)
			nextLog, quiet = now.Add(quiet), min(2*quiet, longestQuiet)
		}
	})
	if err == nil && !nextLog.IsZero() {
		log.Info().Msg("done waiting for " + what)
	}
	return err
}

// Sleep waits for d, and returns the context's error if it ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}
