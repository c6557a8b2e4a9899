package source

import (
	"context"
	"sync"
	"time"
)

const (
	openingAtOnce = 8
	// longestTurn keeps a request that hangs from holding up the others.
	longestTurn = 50 * time.Millisecond
)

// stagger lets a few watches open at a time. Whenever a connection is full,
// each request then waiting dials one of its own, and all but one are dropped
// after their TLS handshake.
type stagger chan struct{}

// wait returns once it is the caller's turn, or ctx has ended.
func (s stagger) wait(ctx context.Context) (done func()) {
	select {
	case s <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	leave := sync.OnceFunc(func() { <-s })
	timer := time.AfterFunc(longestTurn, leave)
	return func() {
		timer.Stop()
		leave()
	}
}
