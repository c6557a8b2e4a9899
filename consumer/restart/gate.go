package restart

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/workload"
)

const (
	timeoutsToPause = 3
	tallyEvery      = 250 * time.Millisecond
	// fullFor saves each of many waiting workloads from counting the same rollouts.
	fullFor = 50 * time.Millisecond
	// tallyHorizon leaves out rollouts from when there was no cap.
	tallyHorizon = time.Hour
)

// tally is the durable count of rollouts that timed out in a row.
type tally struct {
	// Through is the start of the last rollout counted.
	Through  time.Time `json:"through"`
	TimedOut []string  `json:"timedOut,omitempty"`
	// Paused is when the count last paused the consumer.
	Paused time.Time `json:"paused,omitzero"`
}

// count takes in the rollouts after Through, in the order in which they began,
// up to the first that is still running or the timeout that calls for a pause.
func (t tally) count(rolled []*workload.Workload, timeout time.Duration, now time.Time) tally {
	rolled = slices.SortedFunc(slices.Values(rolled), func(a, b *workload.Workload) int { return a.Record.Last.Compare(b.Record.Last) })
	for _, w := range rolled {
		switch {
		case !w.Record.Last.After(t.Through):
			continue
		case len(t.TimedOut) >= timeoutsToPause, !w.Finished && now.Sub(w.Record.Last) < timeout:
			return t
		case w.Finished:
			t.TimedOut = nil
		default:
			t.TimedOut = append(slices.Clip(t.TimedOut), w.String())
		}
		t.Through = w.Record.Last
	}
	return t
}

// gate caps unfinished rollouts. It reads them off the workloads, so every
// instance comes to the same count, before a crash and after.
type gate struct {
	*action
	// tallying says that a rollout keeps its place until its timeout is counted,
	// so that no roll slips in before the pause.
	tallying bool

	mu       sync.Mutex
	tally    tally // as last read
	patching map[workload.Key]bool
	fullAt   time.Time
	// shut says that the tally paused the consumer, which takes a moment to stop it.
	shut bool
}

func newGate(a *action, tallying bool) *gate {
	return &gate{action: a, tallying: tallying, patching: map[workload.Key]bool{}}
}

// rollouts returns the workloads that we rolled after a time.
func (g *gate) rollouts(after, now time.Time) []*workload.Workload {
	after = later(after, now.Add(-g.config.RolloutTimeout-tallyHorizon))
	return g.cache.Select(func(w *workload.Workload) bool {
		return w.Record.Last.After(after) && w.Record.Last.Before(now.Add(trustedSkew)) && !w.OnDelete && !w.Inert
	})
}

// enter takes a place for a workload, if there is one. A workload whose own
// rollout is unfinished has one already: its next roll may be the remedy.
func (g *gate) enter(key workload.Key, now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shut {
		return false
	}
	since := now.Add(-g.config.RolloutTimeout)
	if g.tallying && g.tally.Through.Before(since) {
		since = g.tally.Through
	}
	running := func(w *workload.Workload) bool { return w != nil && !w.Finished && w.Record.Last.After(since) }
	if !running(g.cache.Get(key)) {
		if now.Sub(g.fullAt) < fullFor {
			return false
		}
		taken := len(g.patching)
		for _, w := range g.rollouts(since, now) {
			if running(w) && !g.patching[w.Key] {
				taken++
			}
		}
		if taken >= g.config.MaxConcurrent {
			g.fullAt = now
			return false
		}
	}
	g.patching[key] = true
	return true
}

// leave ends a patch. If it went through, the cache holds the place from now on.
func (g *gate) leave(key workload.Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.patching, key)
}

// run counts timeouts until ctx ends. Standbys do too: the tally is written by
// compare-and-set, and they would write the same.
func (g *gate) run(ctx context.Context) {
	select {
	case <-g.cache.Ready():
	case <-ctx.Done():
	}
	for retry.Sleep(ctx, tallyEvery) == nil {
		if err := g.update(ctx, time.Now()); err != nil {
			g.log.Debug().Err(err).Msg("cannot count rollouts yet")
		}
	}
}

func (g *gate) update(ctx context.Context, now time.Time) error {
	g.mu.Lock()
	known, shut, patching := g.tally, g.shut, len(g.patching) > 0
	g.mu.Unlock()
	if shut {
		return g.reopen(ctx)
	}
	rollouts := g.rollouts(known.Through, now)
	// A rollout that cannot be seen has not timed out, and a patch under way is one yet to be seen.
	blind := slices.ContainsFunc(rollouts, func(w *workload.Workload) bool { return g.cache.Behind(w.Namespace) != nil })
	if blind || patching || known.count(rollouts, g.config.RolloutTimeout, now).Through.Equal(known.Through) {
		return nil
	}
	key := g.ledger.NoteKey("rollouts")
	entry, err := g.bus.Consumers.Get(ctx, key)
	if err != nil {
		return err
	}
	stored, err := bus.Decode[tally](entry)
	if err != nil {
		stored = tally{Through: later(known.Through, g.started.Add(-g.config.RolloutTimeout))}
	}
	next := stored.count(rollouts, g.config.RolloutTimeout, now)
	for _, w := range rollouts {
		if !w.Finished && w.Record.Last.After(stored.Through) && !w.Record.Last.After(next.Through) {
			g.timedOut(w)
		}
	}
	if len(next.TimedOut) >= timeoutsToPause {
		reason := fmt.Sprintf("%d rollouts in a row did not finish within %s: %s", timeoutsToPause, g.config.RolloutTimeout, enumerate(next.TimedOut))
		if err := g.ledger.Pause(ctx, reason); err != nil {
			return err
		}
		g.log.Error().Str("reason", reason).Msg("paused; mend the cause, then run: secretbus consumers resume " + g.name)
		next.TimedOut, next.Paused = nil, now
	}
	if _, err := g.bus.Consumers.Swap(ctx, key, next, entry.Revision); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tally, g.shut = next, !next.Paused.Equal(known.Paused)
	return nil
}

// reopen lets rolls in again once an operator has resumed the consumer.
func (g *gate) reopen(ctx context.Context) error {
	paused, err := g.ledger.Paused(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = paused || err != nil
	return err
}

func (g *gate) timedOut(w *workload.Workload) {
	message := fmt.Sprintf("the rollout did not finish within %s", g.config.RolloutTimeout)
	g.metrics.timeouts.Inc()
	g.log.Warn().Stringer("workload", w.Key).Msg(message)
	g.recorder.queue(newEvent(w, "RolloutTimedOut", w.Record.Last.UTC().String(), message))
}
