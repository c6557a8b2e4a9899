// Package consumer_test holds the consumer runtime to its contract, on real JetStream.
package consumer_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a bus, a publisher, and a record of handler calls as "name/version".
type rig struct {
	t      *testing.T
	server *natstest.Server
	js     jetstream.JetStream
	bus    *bus.Bus
	ledger *ledger.Ledger

	mu       sync.Mutex
	versions map[string]uint64
	calls    []string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	server := natstest.New(t)
	r := rigOn(t, server.JS)
	r.server = server
	return r
}

func rigOn(t *testing.T, js jetstream.JetStream) *rig {
	r := &rig{t: t, js: js, bus: bus.New(js, zerolog.Nop()), versions: map[string]uint64{}}
	r.ledger = ledger.New(r.bus, "default", "test")
	testwait.Must(t, r.bus.Prepare(t.Context()))
	return r
}

func object(name string) schema.Object {
	return schema.Object{Cluster: "prod", APIVersion: "v1", Kind: "Secret", Namespace: "ns", Name: name}
}

// publish stores the next event of each named object, and returns the last.
func (r *rig) publish(names ...string) (e schema.Event) {
	r.t.Helper()
	for _, name := range names {
		r.mu.Lock()
		r.versions[name]++
		e = schema.NewEvent(schema.TypeUpdated, time.Now(), schema.Data{Object: object(name), Version: r.versions[name], State: schema.StatePresent})
		r.mu.Unlock()
		r.store(name, encode(r.t, e))
	}
	return e
}

func encode(t *testing.T, e schema.Event) []byte {
	payload, err := json.Marshal(e)
	testwait.Must(t, err)
	return payload
}

func (r *rig) store(name string, payload []byte) {
	r.t.Helper()
	testwait.Eventually(r.t, "a publish", func() error {
		_, err := r.js.PublishMsg(r.t.Context(), bus.NewMessage(object(name).EventSubject(), payload))
		return err
	})
}

func label(d consumer.Delivery) string {
	return fmt.Sprintf("%s/%d", d.Event.Data.Name, d.Event.Data.Version)
}

// start runs an instance until the returned function is called. A nil answer accepts everything.
func (r *rig) start(config consumer.Config, answer consumer.HandlerFunc) (stop func()) {
	return r.startOn(r.js, config, answer)
}

func (r *rig) startOn(js jetstream.JetStream, config consumer.Config, answer consumer.HandlerFunc) (stop func()) {
	r.t.Helper()
	if config.Name == "" {
		config.Name = "test"
	}
	config.Logger = zerolog.New(zerolog.NewTestWriter(r.t))
	c, err := consumer.New(js, config, consumer.HandlerFunc(func(ctx context.Context, d consumer.Delivery) error {
		r.mu.Lock()
		r.calls = append(r.calls, label(d))
		r.mu.Unlock()
		if answer == nil {
			return nil
		}
		return answer(ctx, d)
	}))
	testwait.Must(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- c.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Errorf("Run: %v", err)
		}
	})
	r.t.Cleanup(stop)
	testwait.Receive(r.t, "the consumer to be ready", c.Ready())
	return stop
}

func (r *rig) seen() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// await waits for a call.
func (r *rig) await(call string) {
	r.t.Helper()
	testwait.Eventually(r.t, "the call "+call, func() error {
		if calls := r.seen(); !slices.Contains(calls, call) {
			return fmt.Errorf("calls are %v", calls)
		}
		return nil
	})
}

// summary waits until the stored state of the consumer "test" satisfies ok.
func (r *rig) summary(what string, ok func(ledger.Summary) bool) (found ledger.Summary) {
	r.t.Helper()
	testwait.Eventually(r.t, what, func() error {
		all, err := ledger.List(r.t.Context(), r.bus)
		for _, found = range all {
			if found.Name == "test" && ok(found) {
				return nil
			}
		}
		return fmt.Errorf("state is %+v (%v)", all, err) //nolint:errorlint // err may be nil
	})
	return found
}

// settle waits until the consumer has read the whole log and has nothing under way.
func (r *rig) settle(held int) ledger.Summary {
	r.t.Helper()
	return r.summary("the consumer to settle", func(s ledger.Summary) bool {
		lag, err := ledger.Lag(r.t.Context(), r.bus, s.State)
		return err == nil && lag == 0 && len(s.Held) == held && len(s.Orders) == 0
	})
}

// expect checks all calls: in order for each object, in any order across objects.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	if got := byObject(r.seen()); !slices.Equal(got, byObject(want)) {
		r.t.Fatalf("calls are %v, want %v", got, want)
	}
}

func byObject(calls []string) []string {
	name := func(call string) string { name, _, _ := strings.Cut(call, "/"); return name }
	return slices.SortedStableFunc(slices.Values(calls), func(a, b string) int { return strings.Compare(name(a), name(b)) })
}

// on answers one call with err, and accepts the others.
func on(call string, err error) consumer.HandlerFunc {
	return func(_ context.Context, d consumer.Delivery) error {
		if label(d) == call {
			return err
		}
		return nil
	}
}

var quickRetry = consumer.Retry{Attempts: 3, Initial: time.Millisecond, Max: 5 * time.Millisecond}
