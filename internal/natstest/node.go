package natstest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/testwait"
)

// Node is one nats-server, which keeps its port and store across restarts.
type Node struct {
	name  string
	port  int
	dir   string
	edits []func(*server.Options)

	mu      sync.Mutex
	running *server.Server
}

func newNode(name string, edits []func(*server.Options)) (*Node, error) {
	port, err := freeport.Port()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "secretbus-nats-")
	if err != nil {
		return nil, err
	}
	return &Node{name: name, port: port, dir: dir, edits: edits}, nil
}

// Name is the server's name, as JetStream reports it for leaders and replicas.
func (n *Node) Name() string { return n.name }

// Addr is the host:port that clients connect to.
func (n *Node) Addr() string { return fmt.Sprintf("%s:%d", freeport.Host, n.port) }

// URL is Addr as a NATS URL.
func (n *Node) URL() string { return "nats://" + n.Addr() }

// StoreDir is the directory that holds all of JetStream's files.
func (n *Node) StoreDir() string { return filepath.Join(n.dir, "store") }

// Running returns the server, or nil while it is stopped.
func (n *Node) Running() *server.Server {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.running
}

// Start returns once the node accepts connections. It does nothing to a node
// that is running.
func (n *Node) Start() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.running != nil {
		return nil
	}
	opts := &server.Options{
		ServerName: n.name,
		Host:       freeport.Host,
		Port:       n.port,
		JetStream:  true,
		StoreDir:   n.StoreDir(),
		NoLog:      true,
		NoSigs:     true,
	}
	for _, edit := range n.edits {
		edit(opts)
	}
	srv, err := server.NewServer(opts)
	if err != nil {
		return fmt.Errorf("configure NATS server %s: %w", n.name, err)
	}
	log := &fatalLog{}
	srv.SetLogger(log, false, false)
	srv.Start()
	if err := log.err(); err != nil || !srv.ReadyForConnections(testwait.Deadline) {
		srv.Shutdown()
		return errors.Join(fmt.Errorf("NATS server %s did not start on %s", n.name, n.Addr()), log.err())
	}
	n.running = srv
	return nil
}

// Stop shuts the node down and keeps its store. It does nothing to a node that
// is stopped.
func (n *Node) Stop() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.running == nil {
		return
	}
	n.running.Shutdown()
	n.running.WaitForShutdown()
	n.running = nil
}

func (n *Node) remove() {
	n.Stop()
	_ = os.RemoveAll(n.dir)
}
