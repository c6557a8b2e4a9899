package consumer

import (
	"context"
	"errors"
	"sync"
)

var errPaused = errors.New("the consumer was paused")

// brake holds handler calls back while the consumer is paused. It starts on,
// until the session has learnt whether it is.
type brake struct {
	parent context.Context

	mu     sync.Mutex
	known  bool
	off    chan struct{}   // closed while calls may pass
	calls  context.Context // nil while the brake is on
	cancel context.CancelCauseFunc
}

func newBrake(parent context.Context) *brake {
	return &brake{parent: parent, off: make(chan struct{})}
}

// set puts the brake on, which cancels the calls under way, or takes it off. It
// reports whether that is news.
func (b *brake) set(on bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	wasOn, known := b.calls == nil, b.known
	b.known = true
	switch {
	case on && !wasOn:
		b.cancel(errPaused)
		b.calls, b.off = nil, make(chan struct{})
	case !on && wasOn:
		b.calls, b.cancel = context.WithCancelCause(b.parent)
		close(b.off)
	}
	return on != (wasOn && known)
}

// pass waits until the brake is off, and returns the context for a call.
func (b *brake) pass(ctx context.Context) (context.Context, error) {
	for ctx.Err() == nil {
		b.mu.Lock()
		calls, off := b.calls, b.off
		b.mu.Unlock()
		if calls != nil {
			return calls, nil
		}
		select {
		case <-off:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}
