package cleanup_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// results maps targets' names to what became of them.
type results map[string]schema.Result

// awaitState waits for the latest event of a hub object to have a state.
func (f *fleet) awaitState(name string, want schema.State) (latest schema.Event) {
	f.t.Helper()
	testwait.Eventually(f.t, name+" to be "+string(want), func() error {
		events, err := testenv.ReadEvents(f.t.Context(), f.nats.JS, f.filter(name))
		if err != nil || len(events) == 0 {
			return errors.Join(errors.New("no event"), err)
		}
		if latest = events[len(events)-1]; latest.Data.State != want {
			return fmt.Errorf("it is %s", latest.Data.State)
		}
		return nil
	})
	return latest
}

// awaitWatch waits for the hub's producer to report a state.
func (f *fleet) awaitWatch(want roster.WatchState) {
	f.t.Helper()
	testwait.Eventually(f.t, "a watch that is "+string(want), func() error {
		producers, err := roster.Producers(f.t.Context(), f.bus, "hub")
		for _, p := range producers {
			if slices.ContainsFunc(p.Watches, func(w roster.Watch) bool { return w.State == want }) {
				return nil
			}
		}
		return errors.Join(fmt.Errorf("got %+v", producers), err)
	})
}

func (f *fleet) awaitConsumer(cluster, name, what string, check func(ledger.Summary) error) (found ledger.Summary) {
	f.t.Helper()
	testwait.Eventually(f.t, what+" on "+cluster, func() error {
		all, err := ledger.List(f.t.Context(), f.bus)
		i := slices.IndexFunc(all, func(s ledger.Summary) bool { return s.Cluster == cluster && s.Name == name })
		if i < 0 {
			return errors.Join(errors.New("no such consumer"), err)
		}
		found = all[i]
		return check(found)
	})
	return found
}

// awaitIdle is a barrier: the cleanup consumer is done with every event in the log.
func (f *fleet) awaitIdle(cluster string) {
	f.t.Helper()
	f.awaitDone(cluster, "cleanup")
}

func (f *fleet) awaitDone(cluster, consumer string) {
	f.t.Helper()
	f.awaitConsumer(cluster, consumer, "all work to be done", func(s ledger.Summary) error {
		unread, err := f.bus.Events.Count(f.t.Context(), bus.Query{Subjects: s.Subjects, After: s.Cursor})
		if err == nil && (unread > 0 || len(s.Pending)+len(s.Held)+len(s.Letters)+len(s.Orders) > 0) {
			err = fmt.Errorf("%d unread, %d pending, held: %q, dead letters: %d", unread, len(s.Pending), reasons(s.Held), len(s.Letters))
		}
		return err
	})
}

// awaitHeld waits until exactly n events wait, all for the reason.
func (f *fleet) awaitHeld(cluster string, n int, reason string) []ledger.Held {
	f.t.Helper()
	return f.awaitConsumer(cluster, "cleanup", fmt.Sprintf("%d to be held for %q", n, reason), func(s ledger.Summary) error {
		if len(s.Held) != n || slices.ContainsFunc(s.Held, func(h ledger.Held) bool { return !strings.Contains(h.Reason, reason) }) {
			return fmt.Errorf("held: %q", reasons(s.Held))
		}
		return nil
	}).Held
}

func (f *fleet) awaitLetter(cluster string) ledger.Letter {
	f.t.Helper()
	return f.awaitConsumer(cluster, "cleanup", "a dead letter", func(s ledger.Summary) error {
		if len(s.Letters) != 1 || len(s.Held) > 0 {
			return fmt.Errorf("%d dead letters, held: %q", len(s.Letters), reasons(s.Held))
		}
		return nil
	}).Letters[0]
}

func reasons(held []ledger.Held) (all []string) {
	for _, h := range held {
		all = append(all, h.Reason)
	}
	return all
}

// outcomes returns what the cleanup consumers of one cluster have stored.
func (f *fleet) outcomes(cluster string) []schema.Outcome {
	f.t.Helper()
	all, err := testenv.ReadOutcomes(f.t.Context(), f.nats.JS, schema.Filter{})
	testwait.Must(f.t, err)
	return slices.DeleteFunc(all, func(o schema.Outcome) bool { return o.Data.Cluster != cluster || o.Type != schema.OutcomeCleanup })
}

// awaitResults waits until the last word on each target is as wanted, and
// returns those words.
func (f *fleet) awaitResults(cluster string, want results) map[string]schema.Target {
	f.t.Helper()
	targets := map[string]schema.Target{}
	testwait.Eventually(f.t, "outcomes on "+cluster, func() error {
		got := results{}
		for _, o := range f.outcomes(cluster) {
			for _, target := range o.Data.Targets {
				got[target.Name], targets[target.Name] = target.Result, target
			}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return nil
	})
	return targets
}

// wantSecrets checks that exactly these Secrets are left in the test's namespace.
func (f *fleet) wantSecrets(on *testenv.Cluster, want ...string) {
	f.t.Helper()
	f.wantSecretsIn(on, f.ns, want...)
}

func (f *fleet) wantSecretsIn(on *testenv.Cluster, namespace string, want ...string) {
	f.t.Helper()
	list, err := on.Client.CoreV1().Secrets(namespace).List(f.t.Context(), metav1.ListOptions{})
	testwait.Must(f.t, err)
	var got []string
	for _, secret := range list.Items {
		got = append(got, secret.Name)
	}
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		f.t.Fatalf("%s has the Secrets %q, want %q", on.Name, got, want)
	}
}

func (f *fleet) wantText(what, got, want string) {
	f.t.Helper()
	if !strings.Contains(got, want) {
		f.t.Errorf("%s is %q, want %q in it", what, got, want)
	}
}
