// Package consumer reads the secretbus log. It imports nothing of Kubernetes.
//
// A [Consumer] hands events to a [Handler] under a durable name: in order per
// object, concurrently across objects, with retries and dead letters, and with
// one active instance at a time. Delivery is at least once, so key side effects
// on the event's ID.
//
// Give it a connection that reconnects for ever (nats.MaxReconnects(-1)).
package consumer
