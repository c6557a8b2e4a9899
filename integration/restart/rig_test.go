// Package restart_test runs the restart consumer as users do: the real binary,
// beside a real producer, API server and NATS.
package restart_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

var cluster = &testenv.Cluster{}

func TestMain(m *testing.M) { testenv.Main(m, cluster) }

type data = testenv.Data

// rig is one test's namespace, bus and processes.
type rig struct {
	*testenv.Namespace
	t     *testing.T
	js    jetstream.JetStream
	bus   *bus.Bus
	shell *testenv.Shell

	producer, consumer *testenv.Process
	// edits counts, by workload, the generations that the test itself caused.
	edits  map[string]int64
	writes int
}

// newRig writes a configuration whose restart section has the given lines, and
// no cooldown unless they set one. NS in them stands for the namespace.
func newRig(t *testing.T, settings ...string) *rig {
	t.Helper()
	url := natstest.New(t).URL()
	r := &rig{
		Namespace: cluster.Namespace(t), t: t, js: natstest.NewClient(t, url), edits: map[string]int64{},
		shell: testenv.NewShell(t, "NATS_URL="+url, "KUBECONFIG="+cluster.Kubeconfig),
	}
	r.bus = bus.New(r.js, zerolog.Nop())
	r.configure(settings...)
	return r
}

func (r *rig) configure(settings ...string) {
	for _, usual := range []string{"cooldown: 0s", "namespaces: [NS]"} {
		name, _, _ := strings.Cut(usual, " ")
		if !slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, name) }) {
			settings = append(settings, usual)
		}
	}
	config := "producer:\n  watch: [{kind: Secret, namespace: NS}, {kind: ConfigMap, namespace: NS}]\nrestart:\n  " + strings.Join(settings, "\n  ")
	r.shell.Setenv("SECRETBUS_CONFIG", r.shell.WriteFile("config.yaml", strings.ReplaceAll(config, "NS", r.Name)))
}

func (r *rig) produce() { r.producer = r.shell.Serve("produce") }

func (r *rig) consume(flags ...string) {
	r.consumer = r.shell.Serve(append([]string{"consume", "restart"}, flags...)...)
}

// start starts both processes. The flags are the consumer's.
func (r *rig) start(flags ...string) {
	r.producer = r.shell.Launch("produce")
	r.consume(flags...)
	testwait.Must(r.t, r.producer.Ready(r.t.Context()))
}

// secrets creates Secrets with the keys a and b.
func (r *rig) secrets(names ...string) {
	for _, name := range names {
		r.CreateSecret(name, data{"a": "0", "b": "0"})
	}
}

// write gives a key a value that it has not had.
func (r *rig) write(name, key string) *corev1.Secret {
	r.writes++
	return r.EditSecret(name, func(s *corev1.Secret) { s.Data[key] = fmt.Append(nil, r.writes) })
}

// change is write, and waits for the event.
func (r *rig) change(name, key string) schema.Event { return r.logged(r.write(name, key)) }

// pauseSecret makes an event that changes no content.
func (r *rig) pauseSecret(name string, paused bool) {
	r.logged(r.EditSecret(name, func(s *corev1.Secret) {
		s.Annotations = map[string]string{"secretbus.io/paused": fmt.Sprint(paused)}
	}))
}

func (r *rig) remove(name string) {
	r.DeleteSecret(name)
	r.awaitEvent("Secret", name, func(e schema.Event) bool { return e.Data.State == schema.StateGone })
}

func (r *rig) logged(s *corev1.Secret) schema.Event {
	r.t.Helper()
	return r.awaitEvent("Secret", s.Name, func(e schema.Event) bool { return e.Data.ResourceVersion == s.ResourceVersion })
}

func (r *rig) awaitEvent(kind, name string, match func(schema.Event) bool) (latest schema.Event) {
	r.t.Helper()
	subject := schema.Object{Cluster: "default", Kind: kind, Namespace: r.Name, Name: name}.EventSubject()
	testwait.Eventually(r.t, "an event of "+name, func() (err error) {
		if latest, _, err = r.bus.Latest(r.t.Context(), subject); err == nil && !match(latest) {
			err = fmt.Errorf("the latest is %s at %s", latest.Type, latest.Data.ResourceVersion)
		}
		return err
	})
	return latest
}

// await waits until the consumers have read the whole log, and each passes the check.
func (r *rig) await(what string, check func(ledger.Summary) bool) {
	r.t.Helper()
	testwait.Eventually(r.t, what, func() error {
		all, err := ledger.List(r.t.Context(), r.bus)
		if err != nil || len(all) == 0 {
			return fmt.Errorf("no consumer: %w", err)
		}
		for _, s := range all {
			lag, err := ledger.Lag(r.t.Context(), r.bus, s.State)
			if err != nil {
				return err
			}
			if lag > 0 || !check(s) {
				return fmt.Errorf("%s has lag %d, holds %+v, and has the dead letters %+v", s.Name, lag, s.Held, s.Letters)
			}
		}
		return nil
	})
}

// settle is the barrier: all that is in the log has been dealt with.
func (r *rig) settle() {
	r.t.Helper()
	r.await("the consumer to be done", func(s ledger.Summary) bool { return len(s.Held)+len(s.Letters)+len(s.Orders) == 0 })
}

// awaitHeld waits until just n events are held, for a reason that has the text.
func (r *rig) awaitHeld(n int, text string) {
	r.t.Helper()
	r.await("work held for "+text, func(s ledger.Summary) bool {
		return len(s.Letters) == 0 && len(s.Held) == n &&
			!slices.ContainsFunc(s.Held, func(h ledger.Held) bool { return !strings.Contains(h.Reason, text) })
	})
}
