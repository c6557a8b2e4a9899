package eventlog

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// Pruned records that objects were removed from a cluster's log whole. They
// leave no gap in any numbering, so nothing else would show it.
type Pruned struct {
	Cluster string `json:"cluster"`
	// Until is when the last of them was deleted.
	Until time.Time `json:"until"`
}

// PrunedKey is where a cluster's [Pruned] lies in the Clusters bucket.
func PrunedKey(cluster string) string { return schema.Token(cluster) + ".pruned" }

// NotePruned moves a cluster's record forward.
func (l Live) NotePruned(ctx context.Context, p Pruned) error {
	for {
		e, err := l.Bus.Clusters.Get(ctx, PrunedKey(p.Cluster))
		if err != nil {
			return err
		}
		if have, _ := bus.Decode[Pruned](e); !p.Until.After(have.Until) {
			return nil
		}
		if _, err := l.Bus.Clusters.Swap(ctx, e.Key, p, e.Revision); !errors.Is(err, bus.ErrConflict) {
			return err
		}
	}
}

// prunedSince returns the picked clusters that lost objects deleted after f.Until.
func (l Live) prunedSince(ctx context.Context, f Filter) ([]Pruned, error) {
	entries, err := l.Bus.Clusters.List(ctx, "*.pruned")
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	}
	var found []Pruned
	for _, e := range entries {
		if p, _ := bus.Decode[Pruned](e); p.Until.After(f.Until) && (f.Cluster == "" || f.Cluster == p.Cluster) {
			found = append(found, p)
		}
	}
	return found, err
}
