package natstest

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/testwait"
)

// New starts a server that lasts as long as the test.
func New(t testing.TB, opts ...Option) *Server {
	t.Helper()
	s, err := Launch(opts...)
	testwait.Must(t, err)
	t.Cleanup(s.Close)
	return s
}

// NewCluster starts a cluster that lasts as long as the test.
func NewCluster(t testing.TB, opts ...Option) *Cluster {
	t.Helper()
	c, err := LaunchCluster(opts...)
	testwait.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

// NewClient opens a further connection that lasts as long as the test.
func NewClient(t testing.TB, url string, opts ...nats.Option) jetstream.JetStream {
	t.Helper()
	js, err := Connect(url, opts...)
	testwait.Must(t, err)
	t.Cleanup(js.Conn().Close)
	return js
}
