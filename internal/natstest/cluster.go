package natstest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/testwait"
)

const clusterSize = 3

// Cluster is three NATS servers that form one JetStream cluster.
type Cluster struct {
	// Nodes can be stopped and started one by one; see Ready.
	Nodes []*Node
	// JS is connected, and moves to another node when its own stops.
	JS jetstream.JetStream
}

// LaunchCluster starts a cluster and waits until it can place a stream with
// three replicas. The caller closes it.
func LaunchCluster(opts ...Option) (*Cluster, error) {
	c := &Cluster{}
	if err := c.launch(newSettings(opts)); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) launch(set settings) (err error) {
	ports := make([]int, clusterSize)
	for i := range ports {
		if ports[i], err = freeport.Port(); err != nil {
			return err
		}
	}
	for i, port := range ports {
		edits := append([]func(*server.Options){joinCluster(port, ports)}, set.server...)
		node, err := newNode(fmt.Sprintf("node-%d", i), edits)
		if err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, node)
		if err := node.Start(); err != nil {
			return err
		}
	}
	if c.JS, err = Connect(c.URL(), set.client...); err != nil {
		return err
	}
	return c.Ready()
}

func joinCluster(own int, all []int) func(*server.Options) {
	return func(o *server.Options) {
		o.Cluster = server.ClusterOpts{Name: "test", Host: freeport.Host, Port: own}
		for _, port := range all {
			o.Routes = append(o.Routes, &url.URL{Scheme: "nats", Host: fmt.Sprintf("%s:%d", freeport.Host, port)})
		}
	}
}

// URL lists every node, in the comma-separated form that clients take.
func (c *Cluster) URL() string {
	urls := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		urls[i] = node.URL()
	}
	return strings.Join(urls, ",")
}

// Ready waits until the running nodes have a leader that knows them all, have
// caught up with it, and answer JS. It needs two nodes running.
func (c *Cluster) Ready() error {
	if err := testwait.Until(context.Background(), "the NATS cluster to form", c.formed); err != nil {
		return err
	}
	return awaitJetStream(c.JS)
}

func (c *Cluster) formed() error {
	running, known := 0, 0
	for _, node := range c.Nodes {
		srv := node.Running()
		if srv == nil {
			continue
		}
		running++
		if !srv.JetStreamIsCurrent() {
			return fmt.Errorf("%s has not caught up", node.name)
		}
		if srv.JetStreamIsLeader() {
			known = len(srv.JetStreamClusterPeers())
		}
	}
	if known == 0 || known < running {
		return errors.New("no leader knows every running node")
	}
	return nil
}

// StreamLeader waits until a running node leads the stream, and returns it.
func (c *Cluster) StreamLeader(ctx context.Context, stream string) (leader *Node, err error) {
	err = testwait.Until(ctx, "a leader of stream "+stream, func() error {
		for _, node := range c.Nodes {
			if srv := node.Running(); srv != nil && srv.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream) {
				leader = node
				return nil
			}
		}
		return errors.New("no running node leads it")
	})
	return leader, err
}

// Close ends the connection and the nodes, and removes their stores.
func (c *Cluster) Close() {
	if c.JS != nil {
		c.JS.Conn().Close()
	}
	for _, node := range c.Nodes {
		node.remove()
	}
}
