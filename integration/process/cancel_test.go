package process_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	corev1 "k8s.io/api/core/v1"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func (w *world) untilChange(js jetstream.JetStream, keys ...string) context.Context {
	w.t.Helper()
	ctx, cancel, err := consumer.CancelOnChange(w.t.Context(), js, consumer.Watch{Namespace: w.Name, Name: "db", Keys: keys})
	testwait.Must(w.t, err)
	w.t.Cleanup(cancel)
	return ctx
}

// cancelledBy also proves that no earlier event counted as a change: the first
// one that does stays the cause.
func cancelledBy(t *testing.T, ctx context.Context, want schema.Event) {
	t.Helper()
	testwait.Receive(t, "the context to end", ctx.Done())
	change, ok := errors.AsType[*consumer.ChangeError](context.Cause(ctx))
	if !ok || change.Event.ID != want.ID {
		t.Fatalf("the cause is %#v, want the event %+v", context.Cause(ctx), want)
	}
}

func (w *world) label(labels map[string]string) (resourceVersion string) {
	return w.EditSecret("db", func(s *corev1.Secret) { s.Labels = labels }).ResourceVersion
}

func TestEveryReplicaIsCancelledByChangeDeletionAndCreation(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	w.loggedWrite(w.setPassword("history"))

	first, second := w.untilChange(w.nats.JS), w.untilChange(natstest.NewClient(t, w.nats.URL()))
	changed := w.loggedWrite(w.setPassword("two"))
	cancelledBy(t, first, changed)
	cancelledBy(t, second, changed)

	ctx := w.untilChange(w.nats.JS)
	w.DeleteSecret("db")
	cancelledBy(t, ctx, w.loggedType(schema.TypeDeleted))

	ctx = w.untilChange(w.nats.JS)
	w.CreateSecret("db", testenv.Data{"user": "app", "password": "two"})
	cancelledBy(t, ctx, w.loggedType(schema.TypeCreated))
}

func TestLabelsLostSightAndJunkAreNoChange(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	junk := func() {
		_, err := w.nats.JS.Publish(t.Context(), w.subject(), []byte("not an event"))
		testwait.Must(t, err)
	}
	before := w.untilChange(w.nats.JS)
	w.loggedWrite(w.label(map[string]string{"team": "a"}))
	junk()
	afterJunk := w.untilChange(w.nats.JS)
	w.label(map[string]string{"team": "a", "hidden": "yes"})
	w.loggedType(schema.TypeUnwatched)
	whileUnwatched := w.untilChange(w.nats.JS)
	w.label(map[string]string{"team": "a"})
	w.loggedType(schema.TypeObserved)

	w.label(map[string]string{"hidden": "yes"})
	w.loggedType(schema.TypeUnwatched)
	w.setPassword("unseen")
	regained := w.loggedWrite(w.label(nil))
	for _, ctx := range []context.Context{before, afterJunk, whileUnwatched} {
		cancelledBy(t, ctx, regained)
	}
}

func TestOnlyChosenKeysCountUnlessTheEventOmitsThem(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	user := w.untilChange(w.nats.JS, "user")
	w.setPassword("two")
	cancelledBy(t, user, w.loggedWrite(w.UpdateSecret("db", testenv.Data{"password": "two"}).ResourceVersion))

	huge := testenv.Data{"password": "two"}
	for i := range 3000 {
		huge[fmt.Sprintf("%0250d", i)] = ""
	}
	password := w.untilChange(w.nats.JS, "password")
	omitted := w.loggedWrite(w.UpdateSecret("db", huge).ResourceVersion)
	if !omitted.Data.KeysOmitted {
		t.Fatal("the Secret is too small for this test")
	}
	cancelledBy(t, password, omitted)
}

func TestAPauseHoldsTheChange(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	pause := func(value string) schema.Event {
		return w.loggedWrite(w.EditSecret("db", func(s *corev1.Secret) {
			s.Annotations = map[string]string{"secretbus.io/paused": value}
		}).ResourceVersion)
	}
	ctx := w.untilChange(w.nats.JS)
	pause("true")
	pause("false")
	pause("true")
	w.setPassword("two")
	cancelledBy(t, ctx, pause("false"))
}

func TestANewFingerprintKeyIsNoChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	key := func(name string) string { return w.shell.WriteFile(name, strings.Repeat(name, 64)) }
	w.CreateSecret("db", testenv.Data{"user": "app", "password": "one"})
	w.produce("--key-file", key("a"))
	first := w.loggedWrite(w.setPassword("two"))
	ctx, user := w.untilChange(w.nats.JS), w.untilChange(w.nats.JS, "user")

	w.produce("--key-file", key("b"), "--previous-key-file", key("a"))
	second := w.logged("the second key", func(e schema.Event) bool { return e.Data.KeyID != first.Data.KeyID })

	w.shell.Stop(w.producer)
	w.producer = nil
	w.setPassword("three")
	w.produce("--key-file", key("c"), "--previous-key-file", key("b"))
	cancelledBy(t, ctx, w.logged("the third key", func(e schema.Event) bool { return e.Data.KeyID != second.Data.KeyID }))
	cancelledBy(t, user, w.loggedWrite(w.UpdateSecret("db", testenv.Data{"user": "other"}).ResourceVersion))
}

func TestARestoredOrRebuiltLogIsNoChangeButHidesNone(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	snapshot, err := w.nats.Snapshot()
	testwait.Must(t, err)
	write := w.setPassword("two")
	w.loggedWrite(write)
	ctx := w.untilChange(w.nats.JS)

	testwait.Must(t, w.nats.Restore(snapshot))
	w.loggedWrite(write)
	cancelledBy(t, ctx, w.loggedWrite(w.setPassword("three")))

	ctx = w.untilChange(w.nats.JS)
	testwait.Must(t, w.nats.Wipe())
	w.loggedType(schema.TypeObserved)
	cancelledBy(t, ctx, w.loggedWrite(w.setPassword("four")))

	ctx = w.untilChange(w.nats.JS)
	w.shell.Stop(w.producer)
	w.producer = nil
	testwait.Must(t, w.nats.Wipe())
	w.setPassword("five")
	w.produce()
	cancelledBy(t, ctx, w.loggedType(schema.TypeObserved))
}

func TestAWatchMayStartBeforeTheFirstProducer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.CreateSecret("db", testenv.Data{"password": "one"})
	ctx := w.untilChange(w.nats.JS)
	w.produce()
	cancelledBy(t, ctx, w.loggedWrite(w.setPassword("two")))
}

func TestAChangeDuringADisconnectIsNotMissed(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	proxy := testproxy.New(t, w.nats.Addr())
	ctx := w.untilChange(natstest.NewClient(t, "nats://"+proxy.Addr()))
	proxy.Refuse()
	missed := w.loggedWrite(w.setPassword("two"))
	testwait.Must(t, proxy.Heal())
	cancelledBy(t, ctx, missed)
}

func TestAClosedConnectionIsNoSilentEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	js := natstest.NewClient(t, w.nats.URL())
	ctx := w.untilChange(js)
	js.Conn().Close()
	testwait.Receive(t, "the context to end", ctx.Done())
	if cause := context.Cause(ctx); !errors.Is(cause, nats.ErrConnectionClosed) {
		t.Fatalf("the cause is %v", cause)
	}
}

func TestAWatchThatCouldNeverFireIsRefused(t *testing.T) {
	t.Parallel()
	js := natstest.New(t).JS
	for says, watch := range map[string]consumer.Watch{
		`"" is not a namespace`: {Name: "db"},
		`"*" is not the name`:   {Namespace: "a", Name: "*"},
		`"a,b" is not a key`:    {Namespace: "a", Name: "db", Keys: []string{"a,b"}},
		`kind "Pod"`:            {Namespace: "a", Name: "db", Kind: "Pod"},
	} {
		if _, _, err := consumer.CancelOnChange(t.Context(), js, watch); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %s", err, says)
		}
	}
}
