package wire_test

import (
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	corev1 "k8s.io/api/core/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

const storyConfig = `
cluster: prod
producer:
  secretLabels: [team]
  watch:
    - {kind: Secret, namespace: NS, selector: "!hidden"}
    - {kind: Secret, namespace: NS-other, name: missing}
restart:
  namespaces: [NS]
  cooldown: 0s
cleanup:
  rules:
    - name: leave
      when: {kind: Secret, namespace: NS, name: member}
      after: 0s
      delete: [{kind: Secret, namespace: NS, name: member-token}]
`

const rejectedConfig = `
cluster: edge
producer:
  unauthorizedAfter: 1s
  watch: [{kind: Secret, namespace: NS, name: db}]
`

// story makes the real program write every type of event and outcome, and every
// field of an event, and returns what it stored.
func (w *world) story() (events, outcomes []*jetstream.RawStreamMsg) {
	write := func(name, config string) string {
		return w.shell.WriteFile(name, strings.ReplaceAll(config, "NS", w.Name))
	}
	await := func(cluster, name string, types ...schema.Type) {
		w.t.Helper()
		testenv.AwaitEvents(w.t, w.nats.JS, schema.Filter{Cluster: cluster, Name: name}, types...)
	}
	rejected, err := cluster.WriteKubeconfig(cluster.WithToken("expired"))
	testwait.Must(w.t, err)
	w.shell.Launch("produce", "--kubeconfig", rejected, "--config", write("rejected.yaml", rejectedConfig))

	for _, name := range []string{"member", "member-token", "replaced", "hidden"} {
		w.CreateSecret(name, testenv.Data{"token": "one"})
	}
	w.CreateSecret("db", testenv.Data{"user": "app", "password": "one", "old": "x"})
	w.CreateDeployment("api", []string{"db"})
	config := write("story.yaml", storyConfig)
	run := w.shell.Serve("run", "--config", config)

	w.UpdateSecret("db", testenv.Data{"user": "app", "password": "two"})
	w.DeleteSecret("member")
	w.EditSecret("hidden", func(s *corev1.Secret) { s.Labels = map[string]string{"hidden": "yes"} })
	w.CreateSecret("marked", testenv.Data{"token": "one"}, func(s *corev1.Secret) {
		s.Labels, s.Finalizers = map[string]string{"team": "a"}, []string{"example.com/hold"}
		s.Annotations = map[string]string{
			"secretbus.io/paused": "true", "reloader.stakater.com/ignore": "true", "reloader.stakater.com/match": "true",
		}
	})
	w.DeleteSecret("marked")
	huge := testenv.Data{}
	for i := range 3000 {
		huge[fmt.Sprintf("%0250d", i)] = ""
	}
	w.CreateSecret("huge", huge)
	await("prod", "huge", schema.TypeCreated)
	await("prod", "marked", schema.TypeCreated, schema.TypeDeleting)
	await("prod", "hidden", schema.TypeObserved, schema.TypeUnwatched)
	await("prod", "member-token", schema.TypeObserved, schema.TypeDeleted)
	await("prod", "missing", schema.TypeAbsent)
	testwait.Eventually(w.t, "a restart and a cleanup", func() (err error) {
		if outcomes, err = testenv.ReadMessages(w.t.Context(), w.nats.JS, schema.OutcomeStream, schema.OutcomeSubjects); err == nil && len(outcomes) < 2 {
			err = fmt.Errorf("%d outcomes", len(outcomes))
		}
		return err
	})

	w.shell.Stop(run)
	w.DeleteSecret("replaced")
	w.CreateSecret("replaced", testenv.Data{"token": "two"})
	w.shell.Serve("produce", "--config", config)
	await("prod", "replaced", schema.TypeObserved, schema.TypeDeleted, schema.TypeCreated)
	await("edge", "db", schema.TypeUnauthorized)

	events, err = testenv.ReadMessages(w.t.Context(), w.nats.JS, schema.EventStream, schema.EventSubjects)
	testwait.Must(w.t, err)
	return events, outcomes
}
