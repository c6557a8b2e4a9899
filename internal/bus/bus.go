// Package bus is what secretbus keeps on JetStream: its streams and buckets,
// and ways to read them that stay right when a server restarts, a replica lags,
// or a stream is wiped or restored.
package bus

import (
	"cmp"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/schema"
)

// requestTimeout bounds every request, so that a lost reply is retried.
const requestTimeout = 4 * time.Second

var (
	// ErrNotFound says that no message matches.
	ErrNotFound = errors.New("no such message")
	// ErrConflict says that a guarded write lost to another, which may be the
	// caller's own earlier attempt.
	ErrConflict = errors.New("another write came first")
	// ErrBehind says that the stream's leader has yet to store what a replica has.
	ErrBehind = errors.New("the stream's leader is behind")
	// ErrRewound says that the stream no longer holds what was read from it: it
	// was deleted, purged or restored. Call [Bus.Prepare] and read it again.
	ErrRewound = errors.New("the stream was wiped or restored")
)

var errNotConnected = errors.New("not connected")

// plain rewords a request's error. A connection that buffers nothing while its
// server is away reports a full buffer, which sends people the wrong way.
func plain(err error) error {
	if errors.Is(err, nats.ErrReconnectBufExceeded) {
		return errNotConnected
	}
	return err
}

// Bus gives access to the streams and buckets. It holds no state of its own,
// and is safe for concurrent use.
type Bus struct {
	js  jetstream.JetStream
	log zerolog.Logger

	Events   *Stream
	Outcomes *Stream
	// Clusters holds each cluster's record and its producers' heartbeats.
	Clusters *Bucket
	// Watches holds the declarations of on-demand watches.
	Watches *Bucket
	// Consumers holds each consumer's lease, position, held work and dead letters.
	Consumers *Bucket
}

// New wraps a connection. It sends nothing.
func New(js jetstream.JetStream, log zerolog.Logger) *Bus {
	b := &Bus{js: js, log: log}
	b.Events = &Stream{bus: b, name: schema.EventStream, subjects: schema.EventSubjects}
	b.Outcomes = &Stream{bus: b, name: schema.OutcomeStream, subjects: schema.OutcomeSubjects}
	b.Clusters = newBucket(b, "SECRETBUS_CLUSTERS")
	b.Watches = newBucket(b, "SECRETBUS_WATCHES")
	b.Consumers = newBucket(b, "SECRETBUS_CONSUMERS")
	return b
}

// JetStream returns the connection that the bus wraps.
func (b *Bus) JetStream() jetstream.JetStream { return b.js }

// domainPrefix is the API prefix that reaches another JetStream domain or
// account, or "" for the local one.
func (b *Bus) domainPrefix() string {
	opts := b.js.Options()
	switch {
	case opts.Domain != "":
		return "$JS." + opts.Domain + ".API."
	case opts.APIPrefix == "" || opts.APIPrefix == jetstream.DefaultAPIPrefix:
		return ""
	case opts.APIPrefix[len(opts.APIPrefix)-1] != '.':
		return opts.APIPrefix + "."
	}
	return opts.APIPrefix
}

func (b *Bus) api(call string) string {
	return cmp.Or(b.domainPrefix(), jetstream.DefaultAPIPrefix) + call
}

// IsConflict reports whether a publish failed its sequence guard.
func IsConflict(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence ||
		api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}
