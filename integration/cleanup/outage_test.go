package cleanup_test

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func deletes(r testenv.Request, name string) bool {
	return r.Method == http.MethodDelete && path.Base(r.Path) == name
}

// holdDelete stops the first delete of a name on its way. Once it has arrived,
// pass lets it go on; if the client goes away first, it is lost.
func holdDelete(proxy *testenv.APIProxy, name string) (arrived <-chan struct{}, pass func()) {
	reached, passed := make(chan struct{}), make(chan struct{})
	var taken atomic.Bool
	proxy.Intercept(func(ctx context.Context, r testenv.Request) int {
		if !deletes(r, name) || taken.Swap(true) {
			return 0
		}
		close(reached)
		select {
		case <-passed:
			return 0
		case <-ctx.Done():
			return http.StatusServiceUnavailable
		}
	})
	return reached, sync.OnceFunc(func() { close(passed) })
}

func TestADeleteWhileTheProducerWasDown(t *testing.T) {
	f := newFleet(t)
	f.enrol("a")
	plant(f.west, "a")
	producer := f.produce()
	f.consume(east, rule(perMember))
	f.consume(west, rule(perMember, "inferred: hold"))
	producer.Kill()
	f.deregister("a")
	f.produce()

	f.awaitResults("east", results{"a": "deleted"})
	held := f.awaitHeld("west", 1, "inferred")
	f.wantSecrets(west, "a")

	f.Output("held", "release", "--cluster", "west", held[0].ID())
	f.awaitResults("west", results{"a": "deleted"})
}

func TestATargetMadeWhileTheHubWasOutOfSightIsHeld(t *testing.T) {
	f := newFleet(t)
	f.enrol("old")
	f.register("rejoined")
	producer := f.produce()
	var sight []bus.Entry
	testwait.Eventually(t, "word of when the producer last saw the kind", func() (err error) {
		if sight, err = f.bus.Clusters.List(t.Context(), "hub.sight.*"); err == nil && len(sight) != 1 {
			err = fmt.Errorf("%d keys", len(sight))
		}
		return err
	})
	f.Stop(producer)
	f.deregister("old", "rejoined")
	// An outage is written there, to save sitting one out.
	blind := time.Now()
	outages := map[string][]map[string]time.Time{"outages": {{"from": blind, "to": blind.Add(time.Hour)}}}
	testwait.Must(t, f.bus.Clusters.Put(t.Context(), sight[0].Key, outages, 0))
	awaitNextSecond(t, blind)
	plant(f.east, "rejoined")

	f.produce()
	f.consume(east, rule(perMember))
	f.awaitResults("east", results{"old": "deleted"})
	f.awaitHeld("east", 1, "out of sight")
	f.wantSecrets(east, "rejoined")
}

func TestADeleteWhileTheConsumerOrNATSWasDown(t *testing.T) {
	f := newFleet(t)
	f.enrol("a", "b")
	f.produce()
	f.Stop(f.consume(east, rule(perMember)))
	f.deregister("a")
	f.awaitState("a", schema.StateGone)
	f.consume(east, rule(perMember))
	f.awaitResults("east", results{"a": "deleted"})

	f.nats.Stop()
	f.deregister("b")
	testwait.Must(t, f.nats.Start())
	f.awaitResults("east", results{"a": "deleted", "b": "deleted"})
	f.wantSecrets(east)
}

func TestOneFailingDeleteHoldsUpNoOther(t *testing.T) {
	f := newFleet(t)
	f.register("east")
	plant(f.east, "one", "two", "three")
	proxy := east.Proxy(t, east.Config)
	proxy.Intercept(func(_ context.Context, r testenv.Request) int {
		if deletes(r, "one") {
			return http.StatusInternalServerError
		}
		return 0
	})
	f.produce()
	f.consumeVia("east", proxy.Kubeconfig, rule(ownMember))
	f.deregister("east")

	f.awaitResults("east", results{"one": "failed", "two": "deleted", "three": "deleted"})
	testwait.Eventually(t, "more tries than a refusal would get", func() error {
		if n := proxy.Count(func(r testenv.Request) bool { return deletes(r, "one") }); n <= 3 {
			return fmt.Errorf("%d so far", n)
		}
		return nil
	})
	proxy.Heal()
	f.awaitResults("east", results{"one": "deleted", "two": "deleted", "three": "deleted"})
	f.awaitIdle("east")
	f.wantSecrets(east)
	if n := len(f.outcomes("east")); n > 3 {
		t.Errorf("%d outcomes: retries repeat them", n)
	}
}

func TestSIGKILLBetweenTwoDeletes(t *testing.T) {
	f := newFleet(t)
	f.register("east")
	plant(f.east, "one", "two", "three")
	proxy := east.Proxy(t, east.Config)
	arrived, _ := holdDelete(proxy, "two")
	f.produce()
	consumer := f.consumeVia("east", proxy.Kubeconfig, rule(ownMember))
	f.deregister("east")

	testwait.Receive(t, "the second delete", arrived)
	consumer.Kill()
	f.wantSecrets(east, "two", "three")

	// A newcomer under a name that was already cleaned up is not the old one.
	plant(f.east, "one")
	f.consume(east, rule(ownMember))
	f.awaitResults("east", results{"one": "spared", "two": "deleted", "three": "deleted"})
	f.wantSecrets(east, "one")
}

func TestAClusterThatIsAwayUsesUpNoAttempt(t *testing.T) {
	f := newFleet(t)
	f.enrol("a")
	link := testproxy.New(t, east.Addr())
	kubeconfig, err := east.WriteKubeconfig(east.Via(link.Addr()))
	testwait.Must(t, err)
	link.Refuse()
	f.produce()
	consumer := f.consumeVia("east", kubeconfig, rule(perMember))
	f.deregister("a")

	f.awaitHeld("east", 1, "connection refused")
	testwait.Eventually(t, "more tries than a refusal would get", func() error {
		metrics, err := consumer.Get(t.Context(), "/metrics")
		for line := range strings.Lines(metrics) {
			var n int
			if _, value, _ := strings.Cut(line, "} "); strings.HasPrefix(line, "secretbus_consumer_retries_total") {
				if _, err = fmt.Sscan(value, &n); n > 3 {
					return nil
				}
			}
		}
		return fmt.Errorf("too few so far (%w)", err)
	})
	f.awaitConsumer("east", "cleanup", "no failure to be counted", func(s ledger.Summary) error {
		if len(s.Held) != 1 || s.Held[0].Failures > 0 || len(s.Letters) > 0 {
			t.Fatalf("held: %+v, dead letters: %+v", s.Held, s.Letters)
		}
		return nil
	})
	testwait.Must(t, link.Heal())
	f.awaitResults("east", results{"a": "deleted"})
}

func TestALastingRefusalIsADeadLetter(t *testing.T) {
	f := newFleet(t)
	f.register("east")
	plant(f.east, "one", "two", "three")
	account := f.east.Account(testenv.Rule("", "secrets", "get"), testenv.Rule("", "secrets", "delete", "two", "three"))
	f.produce()
	f.consumeVia("east", account.Kubeconfig, rule(ownMember))
	f.deregister("east")

	letter := f.awaitLetter("east")
	f.wantText("the reason", letter.Reason, `secrets "one" is forbidden`)
	f.awaitResults("east", results{"one": "failed", "two": "deleted", "three": "deleted"})
	f.wantSecrets(east, "one")

	_, err := account.Grant(t.Context(), f.ns, testenv.Rule("", "secrets", "delete", "one"))
	testwait.Must(t, err)
	f.Output("deadletters", "retry", "--cluster", "east", letter.ID())
	f.awaitResults("east", results{"one": "deleted", "two": "deleted", "three": "deleted"})
	f.awaitIdle("east")
}
