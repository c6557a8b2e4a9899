package bus

import (
	"context"

	"github.com/cenkalti/backoff/v4"

	"github.com/secretbus/secretbus/internal/retry"
)

// Await blocks until the stream exists, for readers that must not create it.
func (s *Stream) Await(ctx context.Context) error {
	return retry.Until(ctx, s.bus.log, "stream "+s.name, func() error {
		_, err := s.Info(ctx)
		if final(err) {
			return backoff.Permanent(err)
		}
		return err
	})
}
