package natstest

import (
	"github.com/nats-io/nats.go/jetstream"
)

// Server is a single NATS server and a connection to it.
type Server struct {
	*Node

	// JS is connected, and reconnects for ever.
	JS jetstream.JetStream
}

// Launch starts a server with an empty store. The caller closes it.
func Launch(opts ...Option) (*Server, error) {
	set := newSettings(opts)
	node, err := newNode("single", set.server)
	if err != nil {
		return nil, err
	}
	s := &Server{Node: node}
	if err = node.Start(); err == nil {
		s.JS, err = Connect(node.URL(), set.client...)
	}
	if err != nil {
		node.remove()
		return nil, err
	}
	return s, nil
}

// Start brings a stopped server back, and returns once JS works again.
func (s *Server) Start() error {
	if err := s.Node.Start(); err != nil {
		return err
	}
	return awaitJetStream(s.JS)
}

// Close ends the connection and the server, and removes the store.
func (s *Server) Close() {
	s.JS.Conn().Close()
	s.remove()
}
