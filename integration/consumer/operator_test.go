package consumer_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/testwait"
)

func holdFirst(_ context.Context, d consumer.Delivery) error {
	if d.Event.Data.Version == 1 && !d.Released {
		return consumer.Hold("ask someone")
	}
	return nil
}

func TestHeldWorkOutlivesARestartUntilReleasedOrDropped(t *testing.T) {
	r := newRig(t)
	stop := r.start(consumer.Config{}, holdFirst)
	r.publish("release", "release", "drop", "drop", "keep", "keep")
	held := r.settle(3).Held
	stop()
	for _, h := range held {
		switch h.Event.Data.Name {
		case "release":
			testwait.Must(t, r.ledger.Release(t.Context(), h))
		case "drop":
			testwait.Must(t, r.ledger.DropHeld(t.Context(), h))
		}
	}
	r.start(consumer.Config{}, holdFirst)
	r.await("release/2")
	r.await("drop/2")
	if kept := r.settle(1).Held[0]; kept.Reason != "ask someone" || !kept.ForOperator {
		t.Errorf("held is %+v", kept)
	}
	r.expect("release/1", "release/1", "release/2", "drop/1", "drop/2", "keep/1")
}

func TestAReleaseDoesNotReachAnEventThatTheOperatorHasNotSeen(t *testing.T) {
	r := newRig(t)
	r.start(consumer.Config{LatestOnly: true}, func(_ context.Context, d consumer.Delivery) error {
		if d.Released {
			t.Errorf("%s was released", label(d))
		}
		return consumer.Hold("ask someone")
	})
	r.publish("a")
	old := r.settle(1).Held[0]
	r.publish("a")
	r.await("a/2")
	testwait.Must(t, r.ledger.Release(t.Context(), old))
	r.settle(1)
	r.expect("a/1", "a/2")
}

func TestPauseStopsCallsOutlivesARestartAndLosesNothing(t *testing.T) {
	r := newRig(t)
	cancelled := make(chan struct{})
	stop := r.start(consumer.Config{}, func(ctx context.Context, _ consumer.Delivery) error {
		<-ctx.Done()
		close(cancelled)
		return ctx.Err()
	})
	r.publish("a")
	r.await("a/1")
	testwait.Must(t, r.ledger.Pause(t.Context(), "incident"))
	testwait.Receive(t, "the call to be cancelled", cancelled)
	stop()

	r.start(consumer.Config{}, nil)
	r.publish("a", "b")
	r.summary("the events to be read", func(s ledger.Summary) bool { return s.Cursor.Seq == 3 && len(s.Pending) == 2 })
	r.expect("a/1")
	testwait.Must(t, r.ledger.Resume(t.Context()))
	r.settle(0)
	r.expect("a/1", "a/1", "a/2", "b/1")
}

func TestARetriedDeadLetterGoesToItsConsumerAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		latestOnly bool
		retried    string
	}{"in order": {false, "a/1"}, "latest only": {true, "a/2"}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			bystander := rigOn(t, r.js)
			bystander.start(consumer.Config{Name: "bystander"}, nil)
			var mended atomic.Bool
			r.start(consumer.Config{LatestOnly: c.latestOnly}, func(_ context.Context, d consumer.Delivery) error {
				if label(d) == "a/1" && !mended.Load() {
					return consumer.Terminal(errBroken)
				}
				return nil
			})
			r.publish("a")
			r.settle(0)
			r.publish("a")
			letter := r.settle(0).Letters[0]
			mended.Store(true)
			testwait.Must(t, r.ledger.RetryLetter(t.Context(), letter))
			if letters := r.settle(0).Letters; len(letters) != 0 {
				t.Errorf("dead letters are %+v", letters)
			}
			r.expect("a/1", "a/2", c.retried)
			r.publish("a")
			bystander.await("a/3")
			bystander.expect("a/1", "a/2", "a/3")
		})
	}
}

func TestRemoveRefusesARunningConsumerAndForgetsAStoppedOne(t *testing.T) {
	r := newRig(t)
	config := consumer.Config{Start: consumer.StartBeginning}
	stop := r.start(config, holdFirst)
	r.publish("a")
	r.settle(1)
	if r.ledger.Remove(t.Context()) == nil {
		t.Fatal("a running consumer was removed")
	}
	stop()
	testwait.Must(t, r.ledger.Remove(t.Context()))
	r.start(config, nil)
	r.settle(0)
	r.expect("a/1", "a/1")
}
