package consumer_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/testwait"
)

var errBroken = errors.New("broken")

func TestFailuresEndInADeadLetterWithTheReason(t *testing.T) {
	t.Parallel()
	panics := func(_ context.Context, d consumer.Delivery) error {
		if label(d) == "a/1" {
			panic("oops")
		}
		return nil
	}
	for name, c := range map[string]struct {
		answer consumer.HandlerFunc
		reason string
		calls  []string
	}{
		"error":    {on("a/1", errBroken), "broken", []string{"a/1", "a/1", "a/1", "a/2"}},
		"panic":    {panics, "panic: oops", []string{"a/1", "a/1", "a/1", "a/2"}},
		"terminal": {on("a/1", consumer.Terminal(errBroken)), "broken", []string{"a/1", "a/2"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.start(consumer.Config{Retry: quickRetry}, c.answer)
			failed := r.publish("a")
			r.publish("a")
			r.await("a/2")
			letters := r.settle(0).Letters
			r.expect(c.calls...)
			if len(letters) != 1 || letters[0].Reason != c.reason || letters[0].Event.ID != failed.ID ||
				letters[0].Attempts != len(c.calls)-1 || letters[0].Cluster != "default" {
				t.Errorf("dead letters are %+v", letters)
			}
		})
	}
}

func TestAttemptsSurviveARestartAndHoldUpNoOtherObject(t *testing.T) {
	r := newRig(t)
	config := consumer.Config{Concurrency: 1, Retry: consumer.Retry{Attempts: 2, Initial: time.Hour}}
	stop := r.start(config, on("a/1", errBroken))
	r.publish("a", "a", "b")
	held := r.settle(1).Held[0]
	r.expect("a/1", "b/1")
	stop()

	r.start(config, on("a/1", errBroken))
	testwait.Must(t, r.ledger.Release(t.Context(), held))
	r.await("a/2")
	if letters := r.settle(0).Letters; len(letters) != 1 || letters[0].Attempts != 2 {
		t.Errorf("dead letters are %+v", letters)
	}
	r.expect("a/1", "a/1", "a/2", "b/1")
}

func TestWaitsAndOutagesAreNoFailures(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]error{
		"later":       consumer.Later(time.Time{}, "not yet"),
		"unavailable": consumer.Unavailable(errBroken),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var calls atomic.Int32
			done := make(chan int, 1)
			r.start(consumer.Config{Retry: quickRetry}, func(_ context.Context, d consumer.Delivery) error {
				if calls.Add(1) < 10 {
					return answer
				}
				done <- d.Attempt
				return nil
			})
			r.publish("a")
			if attempt := testwait.Receive(t, "the tenth call", done); attempt != 1 {
				t.Errorf("the tenth call is attempt %d", attempt)
			}
			if letters := r.settle(0).Letters; len(letters) != 0 {
				t.Errorf("dead letters are %+v", letters)
			}
		})
	}
}

func TestLaterIsNotHandedOverEarly(t *testing.T) {
	r := newRig(t)
	var due atomic.Pointer[time.Time]
	early := make(chan bool, 1)
	r.start(consumer.Config{}, func(context.Context, consumer.Delivery) error {
		if due.CompareAndSwap(nil, new(time.Now().Add(300*time.Millisecond))) {
			return consumer.Later(*due.Load(), "not yet")
		}
		early <- time.Now().Before(*due.Load())
		return nil
	})
	r.publish("a")
	if testwait.Receive(t, "the second call", early) {
		t.Error("the event came back before its time")
	}
}

func TestAWaitForEverCanBeStored(t *testing.T) {
	r := newRig(t)
	r.start(consumer.Config{}, on("a/1", consumer.Later(time.Unix(1<<40, 0), "never")))
	r.publish("a")
	if h := r.settle(1).Held[0]; h.Reason != "never" {
		t.Errorf("held is %+v", h)
	}
}

func TestANewerEventSupersedesAHeldOne(t *testing.T) {
	r := newRig(t)
	config := consumer.Config{LatestOnly: true}
	hold := func(_ context.Context, d consumer.Delivery) error {
		if d.Event.Data.Version < 4 {
			return consumer.Hold("wait")
		}
		return nil
	}
	stop := r.start(config, hold)
	r.publish("a")
	r.settle(1)
	second := r.publish("a")
	r.summary("the newer event to be held", func(s ledger.Summary) bool { return len(s.Held) == 1 && s.Held[0].Event.ID == second.ID })
	stop()
	r.publish("a", "a")
	r.start(config, hold)
	r.settle(0)
	r.expect("a/1", "a/2", "a/4")
}
