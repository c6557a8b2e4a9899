package source

import (
	"context"
	"time"
)

// memoLife is how long one answer serves: long enough for a thousand watches
// that start together.
const memoLife = time.Second

// memo shares one request's result among its callers.
type memo[T any] struct {
	turn      chan struct{}
	asked, at time.Time
	value     T
	err       error
}

func newMemo[T any]() *memo[T] { return &memo[T]{turn: make(chan struct{}, 1)} }

// get reuses no request that was sent before since.
func (m *memo[T]) get(ctx context.Context, since time.Time, fetch func(context.Context) (T, error)) (value T, err error) {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	life := memoLife
	if m.err != nil {
		life /= 4
	}
	if time.Since(m.at) < life && !m.asked.Before(since) {
		return m.value, m.err
	}
	asked := time.Now()
	request, cancel := context.WithTimeout(quiet(ctx), requestTimeout)
	defer cancel()
	// One caller's giving up is no answer for the others.
	if value, err = fetch(request); ctx.Err() == nil {
		m.asked, m.at, m.value, m.err = asked, time.Now(), value, err
	}
	return value, err
}
