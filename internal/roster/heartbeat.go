package roster

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
)

const (
	// HeartbeatEvery is how often a producer renews its heartbeat.
	HeartbeatEvery = 2 * time.Second
	// HeartbeatLife is how long the server keeps one.
	HeartbeatLife = 10 * time.Second

	maxHeartbeatBytes = 512 << 10
)

// heartbeat is a Producer as it is stored.
type heartbeat struct {
	plainProducer
	Watches []watchGroup `json:"watches"`
}

type plainProducer Producer

// watchGroup is a watch, or with Names, several that differ only by name.
type watchGroup struct {
	Watch
	Names []string `json:"names,omitempty"`
}

// Beat stores a producer's heartbeat. Watches that do not fit are left out, last
// first, and refused ones before any that runs.
func Beat(ctx context.Context, b *bus.Bus, p Producer) error {
	value, err := encode(p)
	if err != nil {
		return err
	}
	return b.Clusters.Put(ctx, ProducerKey(p.Cluster, p.ID), value, HeartbeatLife)
}

func encode(p Producer) (json.RawMessage, error) {
	for {
		value, err := json.Marshal(heartbeat{plainProducer(p), group(p.Watches)})
		if err != nil || len(value) <= maxHeartbeatBytes || len(p.Watches) == 0 {
			return value, err
		}
		if slices.ContainsFunc(p.Watches, isRefused) {
			// They see nothing, so nobody needs to know that they are missing.
			p.Watches = withFewerRefused(p.Watches)
			continue
		}
		kept := len(p.Watches) * 3 / 4
		p.Watches, p.WatchesOmitted = p.Watches[:kept], p.WatchesOmitted+len(p.Watches)-kept
	}
}

func isRefused(w Watch) bool { return w.State == WatchRefused }

func withFewerRefused(watches []Watch) []Watch {
	running := slices.DeleteFunc(slices.Clone(watches), isRefused)
	refused := slices.DeleteFunc(slices.Clone(watches), func(w Watch) bool { return !isRefused(w) })
	return append(running, refused[:len(refused)*3/4]...)
}

func group(watches []Watch) []watchGroup {
	groups := []watchGroup{}
	index := map[[3]string]int{}
	for _, w := range watches {
		name := w.Name
		if name == "" {
			groups = append(groups, watchGroup{Watch: w})
			continue
		}
		w.Name = ""
		key := [3]string{w.Key(), string(w.State), w.Reason}
		i, ok := index[key]
		if !ok {
			i, index[key] = len(groups), len(groups)
			groups = append(groups, watchGroup{Watch: w})
		}
		groups[i].Names = append(groups[i].Names, name)
	}
	return groups
}

// UnmarshalJSON reads a stored heartbeat, and gives each name a Watch of its own.
func (p *Producer) UnmarshalJSON(data []byte) error {
	var stored heartbeat
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*p = Producer(stored.plainProducer)
	for _, g := range stored.Watches {
		if len(g.Names) == 0 {
			p.Watches = append(p.Watches, g.Watch)
		}
		for _, name := range g.Names {
			g.Name = name
			p.Watches = append(p.Watches, g.Watch)
		}
	}
	return nil
}
