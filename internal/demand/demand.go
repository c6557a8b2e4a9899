// Package demand is the bucket in which owners declare what they want watched.
package demand

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// MaxWatches is how many watches one declaration may hold, and one producer may run.
const MaxWatches = 5000

// Request asks for one named object, or without a name, for a whole kind.
type Request struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

// Declaration is all that one owner wants watched in one cluster.
type Declaration struct {
	// Owner is for people to read. The key decides whose declaration it is.
	Owner   string    `json:"owner,omitempty"`
	Watches []Request `json:"watches"`
	// TTL is how long after it was stored the declaration ends, as in "90s".
	TTL string `json:"ttl,omitempty"`
}

// Stored is a declaration as it was read.
type Stored struct {
	Declaration
	Key string
	// Expires is by the NATS server's clock, or zero for never.
	Expires time.Time
	// Fault says why the value cannot be read. It then asks for nothing.
	Fault error
}

// Key is where an owner's declaration lies in the Watches bucket.
func Key(cluster, owner string) string { return schema.Token(cluster) + "." + schema.Token(owner) }

func filter(cluster string) string { return schema.Token(cluster) + ".>" }

// New checks and makes a declaration. A ttl of 0 is for ever.
func New(owner string, watches []Request, ttl time.Duration) (Declaration, error) {
	d := Declaration{Owner: owner, Watches: watches}
	switch {
	case owner == "":
		return d, errors.New("the owner is empty; name whoever needs the watches")
	case len(watches) > MaxWatches:
		return d, errTooMany(len(watches))
	case ttl != 0 && ttl < time.Second:
		return d, fmt.Errorf("a time to live of %s is too short; give 1s or more", ttl)
	case ttl > 0:
		d.TTL = ttl.String()
	}
	return d, nil
}

// Store replaces the owner's declaration in a cluster.
func (d Declaration) Store(ctx context.Context, b *bus.Bus, cluster string) error {
	ttl, _ := time.ParseDuration(d.TTL) // None gives 0.
	return b.Watches.Put(ctx, Key(cluster, d.Owner), d, ttl)
}

// List returns a cluster's declarations that have not expired.
func List(ctx context.Context, b *bus.Bus, cluster string) ([]Stored, error) {
	entries, err := b.Watches.List(ctx, filter(cluster))
	if err != nil {
		return nil, err
	}
	now, err := b.Watches.Now(ctx)
	var all []Stored
	for _, e := range entries {
		if s := read(e); !s.expired(now) {
			all = append(all, s)
		}
	}
	return all, err
}

func (s Stored) expired(now time.Time) bool { return !s.Expires.IsZero() && !now.Before(s.Expires) }

func read(e bus.Entry) Stored {
	s := Stored{Key: e.Key}
	if e.Value != nil {
		s.Fault = s.decode(e)
	}
	if s.Fault != nil {
		s.Watches = nil
	}
	if s.Owner == "" {
		_, s.Owner, _ = strings.Cut(e.Key, ".")
	}
	return s
}

func (s *Stored) decode(e bus.Entry) error {
	if err := json.Unmarshal(e.Value, &s.Declaration); err != nil {
		return fmt.Errorf("the value is not a declaration: %w", err)
	}
	switch {
	case s.Watches == nil:
		return errors.New(`the value has no "watches" list`)
	case len(s.Watches) > MaxWatches:
		return errTooMany(len(s.Watches))
	case s.TTL == "":
		return nil
	}
	ttl, err := time.ParseDuration(s.TTL)
	if err != nil || ttl <= 0 {
		return fmt.Errorf(`ttl %.40q is not a duration above 0, such as "90s"`, s.TTL)
	}
	s.Expires = e.Stored.Add(ttl)
	return nil
}

func errTooMany(n int) error {
	return fmt.Errorf("%d watches are over the limit of %d; watch the whole kind instead", n, MaxWatches)
}
