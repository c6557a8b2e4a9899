package consumer_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/testwait"
)

// noHolding is a connection on which held work cannot be stored.
type noHolding struct {
	jetstream.JetStream
	refused func()
}

func (js noHolding) PublishMsg(ctx context.Context, m *nats.Msg, opts ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	if strings.Contains(m.Subject, ".held.") {
		js.refused()
		return nil, errBroken
	}
	return js.JetStream.PublishMsg(ctx, m, opts...)
}

func TestARetryThatIsCutShortLosesNoNewerEvent(t *testing.T) {
	r := newRig(t)
	refused := make(chan struct{})
	js := noHolding{r.js, sync.OnceFunc(func() { close(refused) })}
	stop := r.startOn(js, consumer.Config{DrainTimeout: 1}, on("a/1", consumer.Terminal(errBroken)))
	r.publish("a", "b")
	testwait.Must(t, r.ledger.RetryLetter(t.Context(), r.settle(0).Letters[0]))
	testwait.Receive(t, "the retry to begin", refused)
	r.publish("a")
	r.summary("the newer event to be read", func(s ledger.Summary) bool { return s.Cursor.Seq == 3 })
	stop()

	r.start(consumer.Config{}, nil)
	r.settle(0)
	r.expect("a/1", "a/2", "a/1", "b/1")
}

func TestARetryThatWaitsItsTurnHeedsWhatTheOperatorSaysNext(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		next  func(*ledger.Ledger, context.Context, ledger.Letter) error
		calls []string
	}{
		"retry": {(*ledger.Ledger).RetryLetter, []string{"a/1", "a/2", "a/1", "b/1"}},
		"drop":  {(*ledger.Ledger).DropLetter, []string{"a/1", "a/2", "b/1"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			stop := r.start(consumer.Config{}, func(_ context.Context, d consumer.Delivery) error {
				if label(d) == "a/1" {
					return consumer.Terminal(errBroken)
				}
				return consumer.Hold("ask someone")
			})
			r.publish("a", "a", "b")
			before := r.settle(2)
			stop()
			held := map[string]ledger.Held{}
			for _, h := range before.Held {
				held[h.Event.Data.Name] = h
			}

			r.start(consumer.Config{}, nil)
			testwait.Must(t, r.ledger.RetryLetter(t.Context(), before.Letters[0]))
			// Orders are heard in turn, so the retry waits behind a/2 once b is gone.
			testwait.Must(t, r.ledger.DropHeld(t.Context(), held["b"]))
			r.summary("b to be dropped", func(s ledger.Summary) bool { return len(s.Held) == 1 })
			testwait.Must(t, c.next(r.ledger, t.Context(), before.Letters[0]))
			testwait.Must(t, r.ledger.DropHeld(t.Context(), held["a"]))
			r.settle(0)
			r.expect(c.calls...)
		})
	}
}
