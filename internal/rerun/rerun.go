// Package rerun hands stored events to a built-in action outside its consumer.
package rerun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/schema"
)

// concurrency is high because a cleanup mostly waits for a heartbeat.
const concurrency = 32

// Action is restart or cleanup.
type Action interface {
	Subjects() []string
	Handler(context.Context) (consumer.Handler, error)
}

// Setback is an event whose work was not done.
type Setback struct {
	Event schema.EventRef `json:"event"`
	// Result is "held" for work that must wait, or "failed".
	Result string `json:"result"`
	Reason string `json:"reason"`
}

// Paused reports whether the consumer that a replay stands in for is paused.
func Paused(ctx context.Context, b *bus.Bus, cluster, name string) bool {
	// It only adds a warning, which is not worth failing for.
	consumers, _ := ledger.List(ctx, b)
	return slices.ContainsFunc(consumers, func(c ledger.Summary) bool { return c.Cluster == cluster && c.Name == name && c.Pause != nil })
}

// Run hands the action each of the events that it subscribes to, once, and
// returns how many those were. The events must be of different objects. report
// may be called concurrently. A failure stops no other object, and makes Run fail.
func Run(ctx context.Context, a Action, events []eventlog.Record, report func(Setback)) (int, error) {
	subjects := a.Subjects()
	events = slices.DeleteFunc(slices.Clone(events), func(r eventlog.Record) bool { return !bus.AnyCovers(subjects, r.Subject) })
	if len(events) == 0 {
		return 0, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	handler, err := a.Handler(ctx)
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, r := range events {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := handler.Handle(ctx, consumer.Delivery{Event: r.Event, Attempt: 1, Replay: true})
			if wait, ok := errors.AsType[*consumer.WaitError](err); ok {
				report(Setback{Event: r.Event.Ref(), Result: "held", Reason: wait.Reason})
				return nil
			}
			if err != nil {
				report(Setback{Event: r.Event.Ref(), Result: "failed", Reason: err.Error()})
				return fmt.Errorf("not all of the work was done; the first failure was on %s: %w", eventlog.Name(r.Event.Data.Object), err)
			}
			return nil
		})
	}
	return len(events), group.Wait()
}
