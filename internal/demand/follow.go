package demand

import (
	"context"
	"sync"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/retry"
)

const expiryCheck = 500 * time.Millisecond

type follower struct {
	bus     *bus.Bus
	changed func(Stored)

	mu sync.Mutex
	// expiries holds every live key, with its end or the zero time.
	expiries map[string]time.Time
}

// Follow calls changed with each declaration of a cluster and each change to
// one, never two at once. One that has ended has no watches. loaded is called
// whenever all that is stored has been delivered afresh.
func Follow(ctx context.Context, b *bus.Bus, cluster string, changed func(Stored), loaded func()) error {
	f := &follower{bus: b, changed: changed, expiries: map[string]time.Time{}}
	ctx, cancel := context.WithCancel(ctx)
	var expirer sync.WaitGroup
	defer expirer.Wait()
	defer cancel()
	expirer.Go(func() {
		for retry.Sleep(ctx, expiryCheck) == nil {
			f.expire(ctx)
		}
	})
	return b.Watches.Watch(ctx, []string{filter(cluster)}, func(entries []bus.Entry) {
		f.reset(ctx, entries)
		loaded()
	}, func(e bus.Entry) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.apply(read(e))
	})
}

func (f *follower) apply(s Stored) {
	if f.expiries[s.Key] = s.Expires; len(s.Watches) == 0 {
		delete(f.expiries, s.Key)
	}
	f.changed(s)
}

func (f *follower) reset(ctx context.Context, entries []bus.Entry) {
	// With no answer nothing counts as expired, until the next check.
	now, _ := f.bus.Watches.Now(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	kept := map[string]bool{}
	for _, e := range entries {
		if s := read(e); !s.expired(now) {
			kept[s.Key] = true
			f.apply(s)
		}
	}
	for key := range f.expiries {
		if !kept[key] {
			f.apply(Stored{Key: key})
		}
	}
}

// expire goes by the server's clock. The server tells nobody when it drops a key.
func (f *follower) expire(ctx context.Context) {
	if !f.anyExpires() {
		return
	}
	now, err := f.bus.Watches.Now(ctx)
	if err != nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for key, at := range f.expiries {
		if (Stored{Expires: at}).expired(now) {
			f.apply(Stored{Key: key})
		}
	}
}

func (f *follower) anyExpires() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, at := range f.expiries {
		if !at.IsZero() {
			return true
		}
	}
	return false
}
