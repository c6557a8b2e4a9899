// Package roster is what producers tell everyone else about themselves: one
// record per cluster, and a heartbeat per live producer.
package roster

import (
	"context"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// Record is what all producers of a cluster agree on. It is written by
// compare-and-set, and rebuilt if missing.
type Record struct {
	Cluster string `json:"cluster"`
	// UID is that of the kube-system namespace, if a producer could read it.
	UID   string `json:"uid,omitempty"`
	KeyID string `json:"keyId,omitempty"`
	// Baselines lists the watches whose every object has been in the log. They
	// hold for as long as the log reaches Anchor.
	Baselines []Baseline   `json:"baselines,omitempty"`
	Anchor    bus.Position `json:"anchor,omitzero"`
}

// Baseline says that what a watch finds with no history is new, if it was
// created at Since or later by the API server's clock.
type Baseline struct {
	Watch
	Since time.Time `json:"since"`
}

// Producer is one producer's heartbeat. The server drops it when it is not renewed.
type Producer struct {
	ID      string    `json:"id"`
	Cluster string    `json:"cluster"`
	Started time.Time `json:"started"`
	// Problem says why the producer publishes nothing, and how to go on.
	Problem string `json:"problem,omitempty"`
	// Backlog counts the objects whose changes are not yet in the log.
	Backlog int     `json:"backlog"`
	Watches []Watch `json:"watches"`
	// WatchesOmitted counts the running watches that did not fit in the heartbeat.
	WatchesOmitted int `json:"watchesOmitted,omitempty"`
}

// WatchState says how a watch is doing.
type WatchState string

// The states of a watch.
const (
	// WatchSyncing has not yet listed its objects, or not yet stored what it found.
	WatchSyncing WatchState = "syncing"
	// WatchSynced is live, and the log has caught up with its last list.
	WatchSynced       WatchState = "synced"
	WatchForbidden    WatchState = "forbidden"
	WatchUnauthorized WatchState = "unauthorized"
	WatchNotInstalled WatchState = "not-installed"
	WatchUnreachable  WatchState = "unreachable"
	// WatchRefused was declared on demand, but is not allowed.
	WatchRefused WatchState = "refused"
)

// Watch is one watch of a producer.
type Watch struct {
	APIVersion        string     `json:"apiVersion"`
	Kind              string     `json:"kind"`
	Namespace         string     `json:"namespace,omitempty"`
	Name              string     `json:"name,omitempty"`
	Selector          string     `json:"selector,omitempty"`
	ExcludeNamespaces []string   `json:"excludeNamespaces,omitempty"`
	ExcludeTypes      []string   `json:"excludeTypes,omitempty"`
	State             WatchState `json:"state,omitempty"`
	Reason            string     `json:"reason,omitempty"`
}

// RecordKey is where a cluster's record lies in the Clusters bucket.
func RecordKey(cluster string) string { return schema.Token(cluster) + ".record" }

// ProducerKey is where a producer's heartbeat lies in the Clusters bucket.
func ProducerKey(cluster, id string) string {
	return schema.Token(cluster) + ".producer." + schema.Token(id)
}

// GetRecord returns a cluster's record, which is zero if there is none, and its revision.
func GetRecord(ctx context.Context, b *bus.Bus, cluster string) (Record, uint64, error) {
	e, err := b.Clusters.Get(ctx, RecordKey(cluster))
	if err != nil || e.Value == nil {
		return Record{}, e.Revision, err
	}
	record, err := bus.Decode[Record](e)
	return record, e.Revision, err
}

// Producers returns the live producers of a cluster, or of all if it is empty.
func Producers(ctx context.Context, b *bus.Bus, cluster string) ([]Producer, error) {
	filter := "*.producer.*"
	if cluster != "" {
		filter = schema.Token(cluster) + ".producer.*"
	}
	entries, err := b.Clusters.List(ctx, filter)
	if err != nil {
		return nil, err
	}
	var producers []Producer
	for _, e := range entries {
		// Junk is no sign of life.
		if p, err := bus.Decode[Producer](e); err == nil {
			producers = append(producers, p)
		}
	}
	return producers, nil
}
