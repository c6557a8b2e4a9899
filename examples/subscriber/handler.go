package main

import (
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/schema"
)

// line is what is printed for an event. Delivery is at least once, so whoever
// reads the lines drops an ID that they have seen.
type line struct {
	ID      string       `json:"id"`
	Cluster string       `json:"cluster"`
	Object  string       `json:"object"`
	Version uint64       `json:"version"`
	State   schema.State `json:"state"`
	Changed []string     `json:"changed,omitempty"`
}

// printer needs a lock, since different objects are handled concurrently.
type printer struct {
	mu  sync.Mutex
	out io.Writer
}

// Handle returns nil when the event is dealt with. After an error, the event
// comes again.
func (p *printer) Handle(_ context.Context, d consumer.Delivery) error {
	data := d.Event.Data
	p.mu.Lock()
	defer p.mu.Unlock()
	return json.NewEncoder(p.out).Encode(line{
		ID: d.Event.ID, Cluster: data.Cluster, Object: data.Path(),
		Version: data.Version, State: data.State, Changed: data.Changed,
	})
}
