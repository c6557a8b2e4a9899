package consumer

import (
	"context"
	"time"

	"github.com/secretbus/secretbus/schema"
)

// Handler acts on events. It is called for one event of an object at a time,
// in order, and for different objects concurrently.
//
// Return nil when the work is done. Any other error, or a panic, is a failure:
// the event is tried again with backoff and becomes a dead letter after the
// last attempt. [Terminal], [Unavailable], [Later] and [Hold] say otherwise.
// While an event waits, so do later events of the same object, and no others.
//
// Delivery is at least once. Key side effects on the event's ID.
//
// ctx ends when the consumer is paused, loses its lease, or runs out of time to
// drain. A failure after that counts as no attempt.
type Handler interface {
	Handle(ctx context.Context, d Delivery) error
}

// HandlerFunc makes a function a [Handler].
type HandlerFunc func(ctx context.Context, d Delivery) error

// Handle calls f.
func (f HandlerFunc) Handle(ctx context.Context, d Delivery) error { return f(ctx, d) }

// Delivery is an event and the circumstances in which it is handed over.
type Delivery struct {
	Event schema.Event
	// Attempt is 1, plus the failures that this event has had.
	Attempt int
	// Released says that an operator released this event from a [Hold].
	Released bool
	// FirstStart is when a consumer of this name first ran. It is zero in a replay.
	FirstStart time.Time
	// Replay says that the event comes from a replay, not from a live consumer.
	Replay bool
}
