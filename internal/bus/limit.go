package bus

import (
	"context"
	"fmt"

	"github.com/secretbus/secretbus/schema"
)

// LimitEvents sets the event stream's max_bytes. A limit on the account would
// not do: when reached, it also stops the heartbeats and the consumers' leases.
func (b *Bus) LimitEvents(ctx context.Context, maxBytes int64) error {
	info, err := b.info(ctx, schema.EventStream)
	if err != nil || info.Config.MaxBytes == maxBytes {
		return err
	}
	// The server would evict events to fit, whatever the discard policy. The
	// margin is for those stored before the update arrives.
	if used := info.State.Bytes; float64(used) > 0.9*float64(maxBytes) {
		return fmt.Errorf("the log already holds %d bytes, and NATS would evict events to fit; choose a higher limit, or run `secretbus prune`", used)
	}
	limited := info.Config
	limited.MaxBytes = maxBytes
	if err := checkSettings(limited, b.layout()[0]); err != nil {
		return err
	}
	if _, err := b.js.UpdateStream(ctx, limited); err != nil {
		return fmt.Errorf("limit stream %s to %d bytes: %w; the server must have that much room", limited.Name, maxBytes, plain(err))
	}
	return nil
}
