// Package operate turns what is on the bus into what an operator asks about:
// the system's status, its consumers, their held work and their dead letters.
// The JSON of its types is what the commands print.
package operate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
)

// Scope picks consumers. An empty field matches all.
type Scope struct {
	Cluster, Consumer string
}

// List returns the consumers in scope. Naming one that does not exist is an error.
func (s Scope) List(ctx context.Context, b *bus.Bus) ([]ledger.Summary, error) {
	all, err := ledger.List(ctx, b)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(c ledger.Summary) bool {
		return (s.Cluster != "" && c.Cluster != s.Cluster) || (s.Consumer != "" && c.Name != s.Consumer)
	})
	if len(all) == 0 && s.Consumer != "" {
		where := "any cluster"
		if s.Cluster != "" {
			where = fmt.Sprintf("cluster %q", s.Cluster)
		}
		return nil, fmt.Errorf("no consumer %q has run on %s; `secretbus consumers ls` lists them", s.Consumer, where)
	}
	return all, nil
}

// Pick is List for a command that acts: a name that several clusters use must
// be narrowed, unless everywhere is set.
func (s Scope) Pick(ctx context.Context, b *bus.Bus, everywhere bool) ([]ledger.Summary, error) {
	found, err := s.List(ctx, b)
	if err != nil || everywhere || len(found) == 1 {
		return found, err
	}
	clusters := make([]string, len(found))
	for i, c := range found {
		clusters[i] = c.Cluster
	}
	return nil, fmt.Errorf("consumer %q runs on several clusters (%s); pass --cluster, or --all-clusters", s.Consumer, strings.Join(clusters, ", "))
}

// ConsumerState says whether a consumer is acting.
type ConsumerState string

// The states of a consumer.
const (
	Active  ConsumerState = "active"
	Paused  ConsumerState = "paused"
	Stopped ConsumerState = "stopped"
)

// Consumer is how one consumer stands.
type Consumer struct {
	ledger.Owner
	State ConsumerState `json:"state"`
	// Reason is why it is paused.
	Reason string `json:"reason,omitempty"`
	// Instance is the active one, if any.
	Instance string    `json:"instance,omitempty"`
	LastSeen time.Time `json:"lastSeen"`
	Lag      uint64    `json:"lag"`
	Held     int       `json:"held"`
	// ForOperator counts the part of Held that only an operator can move.
	ForOperator int `json:"heldForOperator"`
	DeadLetters int `json:"deadLetters"`
}

// Consumers describes the consumers in scope.
func Consumers(ctx context.Context, b *bus.Bus, scope Scope) ([]Consumer, error) {
	summaries, err := scope.List(ctx, b)
	if err != nil {
		return nil, err
	}
	consumers := make([]Consumer, len(summaries))
	for i, s := range summaries {
		c := Consumer{Owner: ledger.Owner{Cluster: s.Cluster, Consumer: s.Name}, State: Stopped, LastSeen: s.LastSeen, DeadLetters: len(s.Letters)}
		if s.Active {
			c.State, c.Instance = Active, s.Holder
		}
		if s.Pause != nil {
			c.State, c.Reason = Paused, s.Pause.Reason
		}
		for _, h := range HeldWork(summaries[i : i+1]) {
			if c.Held++; h.WaitingFor == ForOperator {
				c.ForOperator++
			}
		}
		if c.Lag, err = ledger.Lag(ctx, b, s.State); err != nil {
			return nil, err
		}
		consumers[i] = c
	}
	return consumers, nil
}
