package consumer_test

import (
	"errors"
	"testing"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// catchUp ends a lag once it has misled several requests.
func catchUp(t *testing.T, lag *natstest.Lag) {
	t.Helper()
	enough := lag.Stale() + 5
	testwait.Eventually(t, "stale answers", func() error {
		if lag.Stale() < enough {
			return errors.New("too few")
		}
		return nil
	})
	lag.Set(0)
}

func TestALeaderThatLagsSupersedesNoNewerEvent(t *testing.T) {
	r := newRig(t)
	lag := natstest.NewLag(t, r.server, schema.EventStream)
	config := consumer.Config{LatestOnly: true}
	stop := r.start(config, nil)
	r.publish("a")
	r.settle(0)
	stop()
	// b/1 keeps a/2 from being the log's last, which needs no asking.
	r.publish("a", "b")
	lag.Set(1)
	r.startOn(lag.JS, config, nil)
	catchUp(t, lag)
	r.settle(0)
	r.expect("a/1", "a/2", "b/1")
}

func TestALeaderThatLagsHidesNoEventThatWaitedInTheLog(t *testing.T) {
	r := newRig(t)
	lag := natstest.NewLag(t, r.server, schema.EventStream)
	r.startOn(lag.JS, consumer.Config{}, on("a/1", consumer.Hold("wait")))
	r.publish("a")
	held := r.settle(1).Held[0]
	r.publish("a")
	r.summary("a/2 to be read", func(s ledger.Summary) bool { return s.Cursor.Seq == 2 })
	lag.Set(1)
	testwait.Must(t, r.ledger.DropHeld(t.Context(), held))
	r.summary("a/1 to be dropped", func(s ledger.Summary) bool { return len(s.Held) == 0 })
	catchUp(t, lag)
	r.settle(0)
	r.expect("a/1", "a/2")
}
