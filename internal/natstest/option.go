package natstest

import (
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Option changes how a server, or each node of a cluster, is set up.
type Option func(*settings)

type settings struct {
	server []func(*server.Options)
	client []nats.Option
}

// WithServer edits the server's options before every start.
func WithServer(edit func(*server.Options)) Option {
	return func(s *settings) { s.server = append(s.server, edit) }
}

// WithClient adds options, such as credentials, to the built-in connection.
func WithClient(opts ...nats.Option) Option {
	return func(s *settings) { s.client = append(s.client, opts...) }
}

func newSettings(opts []Option) settings {
	var s settings
	for _, opt := range opts {
		opt(&s)
	}
	return s
}
