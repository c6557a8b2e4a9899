package consumer_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestStartAppliesToTheFirstRunOnly(t *testing.T) {
	t.Parallel()
	for start, first := range map[consumer.Start][]string{
		consumer.StartNew:       nil,
		consumer.StartLatest:    {"a/2", "b/1"},
		consumer.StartBeginning: {"a/1", "a/2", "b/1"},
	} {
		t.Run(fmt.Sprint(start), func(t *testing.T) {
			r := newRig(t)
			r.publish("a", "b", "a")
			stop := r.start(consumer.Config{Start: start}, nil)
			r.settle(0)
			stop()
			r.publish("a", "a")
			r.start(consumer.Config{Start: start}, nil)
			r.settle(0)
			r.expect(append(first, "a/3", "a/4")...)
		})
	}
}

func TestABlockedObjectKeepsItsOrderAndHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	unblock := make(chan struct{})
	r.start(consumer.Config{}, func(_ context.Context, d consumer.Delivery) error {
		if label(d) == "slow/1" {
			<-unblock
		}
		return nil
	})
	// More than wait in memory for one object, and more objects than run at once.
	var want []string
	for i := range 300 {
		name := fmt.Sprint("other", i)
		r.publish("slow", name)
		want = append(want, fmt.Sprint("slow/", i+1), name+"/1")
	}
	r.await("other299/1")
	if slices.Contains(r.seen(), "slow/2") {
		t.Error("slow/2 overtook slow/1")
	}
	close(unblock)
	r.settle(0)
	r.expect(want...)
}

func TestAnEventStoredTwiceIsHandledOnce(t *testing.T) {
	r := newRig(t)
	r.start(consumer.Config{}, nil)
	r.store("a", encode(t, r.publish("a")))
	r.publish("a")
	r.settle(0)
	r.expect("a/1", "a/2")
}

func TestLatestOnlyMakesABacklogOneCall(t *testing.T) {
	r := newRig(t)
	config := consumer.Config{LatestOnly: true}
	r.start(config, nil)()
	r.publish(slices.Repeat([]string{"a", "b"}, 10)...)
	r.store("b", []byte("junk"))
	r.start(config, nil)
	r.settle(0)
	r.expect("a/10", "b/10")
}

func TestNewSubjectsAreReadFromTheBeginning(t *testing.T) {
	r := newRig(t)
	only := func(names ...string) (c consumer.Config) {
		for _, name := range names {
			c.Subjects = append(c.Subjects, schema.Filter{Name: name}.EventSubject())
		}
		c.Start = consumer.StartBeginning
		return c
	}
	r.publish("b", "a", "c", "b", "a")
	stop := r.start(only("a"), nil)
	r.settle(0)
	stop()
	r.expect("a/1", "a/2")
	r.publish("a")
	r.start(only("a", "b"), nil)
	r.settle(0)
	r.expect("a/1", "a/2", "a/3", "b/1", "b/2")
}

func TestSubjectsMayOverlap(t *testing.T) {
	r := newRig(t)
	r.start(consumer.Config{Subjects: []string{
		schema.Filter{Name: "a"}.EventSubject(),
		schema.Filter{Namespace: "ns"}.EventSubject(),
		schema.Filter{Namespace: "ns", Name: "a"}.EventSubject(),
	}}, nil)
	r.publish("a", "b")
	r.settle(0)
	r.expect("a/1", "b/1")
}

func TestUnreadableMessagesAreDeadLettersAndUnknownTypesAreSkipped(t *testing.T) {
	r := newRig(t)
	r.start(consumer.Config{}, nil)
	r.store("a", []byte("{hunter2"))
	r.store("a", encode(t, r.publish("b")))
	r.store("a", []byte(`{"type":"io.secretbus.object.moved.v1","data":7}`))
	r.publish("a")
	letters := r.settle(0).Letters
	r.expect("a/1", "b/1")

	slices.SortFunc(letters, func(a, b ledger.Letter) int { return int(a.Position.Seq) - int(b.Position.Seq) })
	if len(letters) != 2 || !strings.Contains(letters[0].Reason, "not a valid event") || !strings.Contains(letters[1].Reason, "does not match its subject") {
		t.Fatalf("dead letters are %+v", letters)
	}
	if err := r.ledger.RetryLetter(t.Context(), letters[0]); err == nil {
		t.Error("junk could be retried")
	}
}

func TestShutdownDrains(t *testing.T) {
	r := newRig(t)
	finish, ctxErr := make(chan struct{}), make(chan error, 1)
	stop := r.start(consumer.Config{}, func(ctx context.Context, _ consumer.Delivery) error {
		<-finish
		ctxErr <- ctx.Err()
		return nil
	})
	r.publish("a")
	r.await("a/1")
	go func() {
		// The lease is renewed while the call drains, which shows that the stop has had time to act.
		first := r.summary("the lease", func(ledger.Summary) bool { return true }).LastSeen
		r.summary("a renewal", func(s ledger.Summary) bool { return s.LastSeen.After(first) })
		close(finish)
	}()
	stop()
	testwait.Must(t, testwait.Receive(t, "the call to end", ctxErr))
	r.start(consumer.Config{}, nil)
	r.settle(0)
	r.expect("a/1")
}

func TestACallCutShortAtShutdownComesAgainAsTheSameAttempt(t *testing.T) {
	r := newRig(t)
	stop := r.start(consumer.Config{DrainTimeout: 1}, func(ctx context.Context, d consumer.Delivery) error {
		if label(d) == "a/1" {
			<-ctx.Done()
		}
		return ctx.Err()
	})
	r.publish("a", "a", "b")
	r.await("a/1")
	r.summary("b to be done", func(s ledger.Summary) bool { return s.Cursor.Seq == 3 && len(s.Pending) == 1 })
	stop()
	r.start(consumer.Config{}, func(_ context.Context, d consumer.Delivery) error {
		if d.Attempt != 1 {
			t.Errorf("%s came as attempt %d", label(d), d.Attempt)
		}
		return nil
	})
	r.settle(0)
	r.expect("a/1", "a/1", "a/2", "b/1")
}
