// Package process_test checks the signals for processes against a real
// producer: CancelOnChange, Updates and `secretbus exec`.
package process_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

var cluster = &testenv.Cluster{}

func TestMain(m *testing.M) { testenv.Main(m, cluster) }

// world is a namespace and a bus of one test's own.
type world struct {
	*testenv.Namespace
	t        *testing.T
	nats     *natstest.Server
	shell    *testenv.Shell
	producer *testenv.Process
}

// newWorld has no producer yet, and so no streams.
func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{Namespace: cluster.Namespace(t), t: t, nats: natstest.New(t)}
	w.shell = testenv.NewShell(t, "NATS_URL="+w.nats.URL(), "KUBECONFIG="+cluster.Kubeconfig)
	return w
}

// newWorldWithDB has the Secret "db" in its log.
func newWorldWithDB(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.CreateSecret("db", testenv.Data{"user": "app", "password": "one"})
	w.produce()
	return w
}

// produce starts a producer, in place of any that runs. It does not watch what
// has the label "hidden".
func (w *world) produce(flags ...string) {
	w.t.Helper()
	if w.producer != nil {
		w.shell.Stop(w.producer)
	}
	config := w.shell.WriteFile("config.yaml", fmt.Sprintf(`
producer:
  secretLabels: [team]
  watch:
    - {kind: Secret, namespace: %[1]s, selector: "!hidden"}
    - {kind: ConfigMap, namespace: %[1]s}
`, w.Name))
	w.producer = w.shell.Serve(append([]string{"produce", "--config", config}, flags...)...)
}

func (w *world) setPassword(password string) (resourceVersion string) {
	w.t.Helper()
	return w.UpdateSecret("db", testenv.Data{"user": "app", "password": password}).ResourceVersion
}

func (w *world) subject() string {
	return schema.Filter{Cluster: "default", Kind: "secret", Namespace: w.Name, Name: "db"}.EventSubject()
}

// logged waits until the last message on the subject of "db" is an event that
// passes the check.
func (w *world) logged(what string, check func(schema.Event) bool) (e schema.Event) {
	w.t.Helper()
	testwait.Eventually(w.t, what, func() error {
		messages, err := testenv.ReadMessages(w.t.Context(), w.nats.JS, schema.EventStream, w.subject())
		if err != nil || len(messages) == 0 {
			return fmt.Errorf("no message: %w", err)
		}
		if e, err = schema.Decode(w.subject(), messages[len(messages)-1].Data); err == nil && !check(e) {
			err = fmt.Errorf("the last event is %+v", e)
		}
		return err
	})
	return e
}

func (w *world) loggedWrite(resourceVersion string) schema.Event {
	w.t.Helper()
	return w.logged("the write to be logged", func(e schema.Event) bool { return e.Data.ResourceVersion == resourceVersion })
}

func (w *world) loggedType(want schema.Type) schema.Event {
	w.t.Helper()
	return w.logged(string(want), func(e schema.Event) bool { return e.Type == want })
}

// awaitText waits until the text that read returns holds want n times.
func awaitText(t *testing.T, read func() string, want string, n int) {
	t.Helper()
	testwait.Eventually(t, fmt.Sprintf("%q %d times", want, n), func() error {
		if text := read(); strings.Count(text, want) < n {
			return fmt.Errorf("so far:\n%s", text)
		}
		return nil
	})
}
