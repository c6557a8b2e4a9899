package consumer_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/testwait"
)

// Whatever the timing, clean stops, pauses and waits lose, repeat and reorder nothing.
func TestEachEventIsDoneOnceAndInOrderThroughChurn(t *testing.T) {
	t.Parallel()
	for _, latestOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("latestOnly=", latestOnly), func(t *testing.T) {
			r := newRig(t)
			var (
				mu   sync.Mutex
				done = map[string]uint64{}
			)
			answer := func(_ context.Context, d consumer.Delivery) error {
				switch rand.N(8) {
				case 0:
					return consumer.Unavailable(errBroken)
				case 1:
					return consumer.Later(time.Time{}, "not yet")
				}
				mu.Lock()
				defer mu.Unlock()
				name, version := d.Event.Data.Name, d.Event.Data.Version
				if version <= done[name] || (!latestOnly && version != done[name]+1) {
					t.Errorf("%s came after version %d", label(d), done[name])
				}
				done[name] = version
				return nil
			}
			config := consumer.Config{LatestOnly: latestOnly, Concurrency: 2, Retry: quickRetry}
			for round := range 8 {
				stop := r.start(config, answer)
				for i := range 30 {
					r.publish(fmt.Sprint("o", rand.N(6)))
					if round%2 == 1 && i == 10 {
						testwait.Must(t, r.ledger.Pause(t.Context(), ""))
					} else if i == 20 {
						testwait.Must(t, r.ledger.Resume(t.Context()))
					}
				}
				stop()
			}
			r.start(config, answer)
			r.settle(0)
			mu.Lock()
			defer mu.Unlock()
			for name, last := range r.versions {
				if done[name] != last {
					t.Errorf("%s is done up to version %d of %d", name, done[name], last)
				}
			}
		})
	}
}
