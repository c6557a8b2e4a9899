package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/integration/chaos/check"
	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/testwait"
)

const (
	eventStream    = "SECRETBUS_EVENTS"
	outcomeStream  = "SECRETBUS_OUTCOMES"
	consumerBucket = "KV_SECRETBUS_CONSUMERS"

	natsTimeout = 3 * time.Second
)

// Nodes do not advertise themselves, or clients would go round their proxies.
const nodeConfig = `server_name: %s
listen: %q
http: %q
jetstream {store_dir: %q, sync_interval: always}
cluster {name: chaos, listen: %q, no_advertise: true, routes: ["nats://%s"]}
`

// node is one nats-server. Its service's address is that of its monitor.
type node struct {
	*service
	clientAddr, store string
}

func (r *rig) startNATS() error {
	program, err := testenv.Tool("nats-server")
	if err != nil {
		return err
	}
	const size = 3
	addrs := make([]string, 3*size)
	for i := range addrs {
		if addrs[i], err = freeport.Addr(); err != nil {
			return err
		}
	}
	clients, monitors, routes := addrs[:size], addrs[size:2*size], addrs[2*size:]
	for i := range size {
		name := fmt.Sprintf("nats-%d", i)
		n := &node{clientAddr: clients[i], store: filepath.Join(r.dir, name)}
		n.service = &service{rig: r, name: name, addr: monitors[i], command: []string{program, "--config", n.store + ".conf"}}
		config := fmt.Sprintf(nodeConfig, name, clients[i], monitors[i], n.store, routes[i], strings.Join(routes, `", "nats://`))
		if err := os.WriteFile(n.store+".conf", []byte(config), 0o600); err != nil {
			return err
		}
		r.nodes = append(r.nodes, n)
		if err := n.start(); err != nil {
			return err
		}
	}
	r.natsURL = "nats://" + strings.Join(clients, ",nats://")
	conn, err := nats.Connect(r.natsURL, nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1),
		nats.ReconnectWait(100*time.Millisecond), nats.ReconnectBufSize(-1), nats.PingInterval(time.Second))
	if err != nil {
		return err
	}
	r.js, err = jetstream.New(conn)
	return err
}

// awaitNATS waits until every node has caught up, so that the next may fail.
func (r *rig) awaitNATS(ctx context.Context) error {
	return testwait.Until(ctx, "every NATS node to catch up", func() error {
		for _, name := range []string{eventStream, outcomeStream, consumerBucket} {
			info, err := r.streamInfo(ctx, name)
			if err != nil {
				return err
			}
			for _, peer := range info.Cluster.Replicas {
				if !peer.Current {
					return fmt.Errorf("%s lags on %s", peer.Name, name)
				}
			}
		}
		return nil
	})
}

func (r *rig) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	return r.js.Stream(ctx, name)
}

// streamInfo fails unless a leader answers.
func (r *rig) streamInfo(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	stream, err := r.stream(ctx, name)
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	if info.Cluster == nil || info.Cluster.Leader == "" {
		return nil, fmt.Errorf("%s has no leader", name)
	}
	return info, nil
}

func (r *rig) leader(ctx context.Context, stream string) (leader *node, err error) {
	err = testwait.Until(ctx, "a leader of "+stream, func() error {
		info, err := r.streamInfo(ctx, stream)
		if err != nil {
			return err
		}
		for _, leader = range r.nodes {
			if leader.name == info.Cluster.Leader {
				return nil
			}
		}
		return fmt.Errorf("no node is called %s", info.Cluster.Leader)
	})
	return leader, err
}

// readOn appends the messages after the last one in have. It asks the leader
// for each, so no consumer stands between the store and the checker.
func (r *rig) readOn(ctx context.Context, name, subjects string, have []check.Message) ([]check.Message, error) {
	stream, err := r.stream(ctx, name)
	for err == nil {
		next := uint64(1)
		if len(have) > 0 {
			next = have[len(have)-1].Sequence + 1
		}
		var m *jetstream.RawStreamMsg
		if m, err = nextMessage(ctx, stream, next, subjects); err == nil {
			have = append(have, check.Message{Sequence: m.Sequence, Subject: m.Subject, Body: string(m.Data)})
		}
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = nil
	}
	return have, err
}

func nextMessage(ctx context.Context, stream jetstream.Stream, from uint64, subjects string) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	return stream.GetMsg(ctx, from, jetstream.WithGetMsgSubject(subjects))
}
