package consumer

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/retry"
)

const (
	renewEvery = time.Second
	// leaseTrust is how long a holder acts on one write. It stops well before
	// a standby may start.
	leaseTrust = ledger.LeaseTime - 2*time.Second
	// writeTimeout leaves time for another try within leaseTrust.
	writeTimeout = 2 * time.Second
	standbyPoll  = 500 * time.Millisecond
	// clockSlack allows for NATS nodes whose clocks differ.
	clockSlack = 2 * time.Second
)

var errLeaseLost = errors.New("the lease was lost")

// lease is the right to act under a consumer's name. Each write of the state renews it.
type lease struct {
	ledger   *ledger.Ledger
	instance string
	renewed  atomic.Pointer[time.Time]

	mu       sync.Mutex // one write at a time
	revision uint64
	cursor   bus.Position // as last written
}

func (l *lease) age() time.Duration { return time.Since(*l.renewed.Load()) }

func (l *lease) valid() bool { return l.age() < leaseTrust }

// write stores the state that snapshot returns, or fails with errLeaseLost or a passing error.
func (l *lease) write(ctx context.Context, snapshot func() ledger.State) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	state, began := snapshot(), time.Now()
	revision, err := l.ledger.SwapState(ctx, state, l.revision)
	if errors.Is(err, bus.ErrConflict) {
		// An earlier write may have been stored although its answer was lost.
		stored, entry, readErr := l.ledger.State(ctx)
		if readErr != nil {
			return readErr
		}
		if stored.Holder != l.instance {
			return errLeaseLost
		}
		revision, err = l.ledger.SwapState(ctx, state, entry.Revision)
	}
	if err != nil {
		return err
	}
	l.revision, l.cursor = revision, state.Cursor
	l.renewed.Store(&began)
	return nil
}

// covers reports whether the stored cursor has reached p.
func (l *lease) covers(p bus.Position) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !p.After(l.cursor)
}

// candidate is an instance on its way to the lease.
type candidate struct {
	*Consumer
	seen      uint64    // the holder's last revision
	seenSince time.Time // when that was written, by our clock
}

// acquire stands by until this instance holds the lease.
func (c *Consumer) acquire(ctx context.Context) (*lease, ledger.State, error) {
	if err := c.bus.Prepare(ctx); err != nil {
		return nil, ledger.State{}, err
	}
	var (
		who   = candidate{Consumer: c}
		won   *lease
		state ledger.State
	)
	for {
		err := retry.Until(ctx, c.log, "NATS", func() (err error) {
			if won, state, err = who.try(ctx); errors.Is(err, jetstream.ErrStreamNotFound) {
				err = errors.Join(err, c.bus.Prepare(ctx))
			}
			if bus.IsFatal(err) {
				return backoff.Permanent(err)
			}
			return err
		})
		if err != nil || won != nil {
			return won, state, err
		}
		if err := retry.Sleep(ctx, standbyPoll); err != nil {
			return nil, state, err
		}
	}
}

// try takes the lease if it is free. A nil lease means that it is not.
func (c *candidate) try(ctx context.Context) (*lease, ledger.State, error) {
	stored, entry, err := c.ledger.State(ctx)
	if err != nil {
		return nil, stored, err
	}
	// What this instance remembers of its own last session is newer than what it stored.
	if entry.Value != nil && (stored.Holder != c.instance || c.known == nil) {
		c.known, c.knownHeld = &stored, nil
	}
	if stored.Holder != "" && stored.Holder != c.instance {
		if lapsed, err := c.lapsed(ctx, entry, stored.Holder); err != nil || !lapsed {
			return nil, stored, err
		}
	}
	state, err := c.place(ctx)
	if err != nil {
		return nil, state, err
	}
	state.Holder = c.instance
	l := &lease{ledger: c.ledger, instance: c.instance, revision: entry.Revision}
	switch err := l.write(ctx, func() ledger.State { return state }); {
	case errors.Is(err, errLeaseLost):
		return nil, state, nil
	case err != nil:
		return nil, state, err
	}
	c.known = &state
	c.setReady()
	return l, state, nil
}

// lapsed times the holder's silence on our own clock, so that no two clocks
// need agree. Only at first sight does it ask the server how old the entry is.
func (c *candidate) lapsed(ctx context.Context, entry bus.Entry, holder string) (bool, error) {
	if entry.Revision != c.seen {
		var age time.Duration
		if c.seen == 0 {
			now, err := c.bus.Consumers.Now(ctx)
			if err != nil {
				return false, err
			}
			age = max(0, now.Sub(entry.Stored)-clockSlack)
			c.log.Info().Str("holder", holder).Msg("standing by")
			c.setReady()
		}
		c.seen, c.seenSince = entry.Revision, time.Now().Add(-age)
	}
	return time.Since(c.seenSince) >= ledger.LeaseTime, nil
}
