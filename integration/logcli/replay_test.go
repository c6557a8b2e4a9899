package logcli_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func optIn(d *appsv1.Deployment) { d.Annotations = map[string]string{"secretbus.io/restart": "auto"} }

// footprint changes whenever an event, an outcome or a consumer's state is stored.
func footprint(t *testing.T, log logtest.Log) (seqs [3]uint64) {
	t.Helper()
	for i, name := range []string{schema.EventStream, schema.OutcomeStream, "KV_SECRETBUS_CONSUMERS"} {
		stream, err := log.JetStream().Stream(t.Context(), name)
		testwait.Must(t, err)
		seqs[i] = stream.CachedInfo().State.LastSeq
	}
	return seqs
}

func TestReplayDoesAMissedRestartOnce(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	ns := cluster.Namespace(t)
	ns.CreateSecret("db", testenv.Data{"password": "one"})
	api := ns.CreateDeployment("api", []string{"db"}, optIn)
	sb.Setenv("SECRETBUS_CONFIG", sb.WriteFile("config.yaml", fmt.Sprintf("producer: {watch: [{kind: Secret, namespace: %s}]}\n", ns.Name)))
	producer := sb.Serve("produce")
	for version, password := range []string{"two", "three"} {
		ns.UpdateSecret("db", testenv.Data{"password": password})
		awaitText(t, log.Contents, fmt.Sprint("db:", version+2))
	}
	wantRolls := func(want int64) {
		t.Helper()
		if got := ns.Deployment("api").Generation - api.Generation; got != want {
			t.Fatalf("rolled %d times, want %d", got, want)
		}
	}

	before := footprint(t, log)
	dry := sb.Output("replay", "--to", "restart")
	wantIn(t, dry, "deployment.apps/"+ns.Name+"/api", "restarted (dry run)")
	offline := testenv.NewShell(t, "KUBECONFIG="+cluster.Kubeconfig)
	wantIn(t, offline.RunWithInput(sb.Output("export"), "replay", "--to", "restart", "--file", "-").Stdout, "restarted (dry run)")
	wantRolls(0)
	if after := footprint(t, log); after != before {
		t.Errorf("a dry run stored something: %v became %v", before, after)
	}

	wantIn(t, sb.Output("replay", "--to", "restart", "--apply", "-o", "json"), `"result":"restarted"`)
	wantRolls(1)
	wantIn(t, sb.Run("replay", "--to", "restart", "--apply").Stderr, "Replayed 1 object: nothing to do.")
	wantRolls(1)
	sb.Stop(producer)
	if after := footprint(t, log); after != [3]uint64{before[0], before[1] + 1, before[2]} {
		t.Errorf("want one more outcome and no more: %v became %v", before, after)
	}
	wantIn(t, sb.Output("history", ns.Name+"/db"), "restarted deployment.apps/"+ns.Name+"/api")
}

func TestReplayAfterTheConsumerChangesNothing(t *testing.T) {
	t.Parallel()
	sb, _ := newShell(t)
	ns := cluster.Namespace(t)
	ns.CreateSecret("db", testenv.Data{"password": "one"})
	ns.CreateDeployment("api", []string{"db"}, optIn)
	sb.Setenv("SECRETBUS_CONFIG", sb.WriteFile("config.yaml", fmt.Sprintf("producer: {watch: [{kind: Secret, namespace: %s}]}\n", ns.Name)))
	sb.Serve("run")
	ns.UpdateSecret("db", testenv.Data{"password": "two"})
	awaitText(t, func() string { return sb.Output("history", ns.Name+"/db") }, "restarted")

	rolled := ns.Deployment("api").ResourceVersion
	sb.Output("consumers", "pause", "restart")
	got := sb.Run("replay", "--to", "restart", "--apply")
	wantText(t, got.Stdout, "")
	wantIn(t, got.Stderr, "consumer restart is paused", "nothing to do")
	wantText(t, ns.Deployment("api").ResourceVersion, rolled)
}

func TestReplayCleansUpOnlyAfterWhatIsStillGone(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	hub, edge := cluster.Namespace(t), cluster.Namespace(t)
	for _, name := range []string{"left", "back"} {
		edge.CreateSecret(name, testenv.Data{"token": "t"})
		hub.CreateSecret(name, testenv.Data{"k": "v"})
	}
	sb.Setenv("SECRETBUS_CONFIG", sb.WriteFile("config.yaml", fmt.Sprintf(`
producer: {watch: [{kind: Secret, namespace: %[1]s}]}
cleanup:
  rules:
    - name: leave
      when: {cluster: hub, kind: Secret, namespace: %[1]s}
      after: 0s
      delete: [{kind: Secret, namespace: %[2]s, name: "${name}"}]
`, hub.Name, edge.Name)))
	sb.Serve("produce", "--cluster", "hub")
	hub.DeleteSecret("left")
	hub.DeleteSecret("back")
	awaitText(t, log.Contents, "left:2")
	awaitText(t, log.Contents, "back:2")
	hub.CreateSecret("back", testenv.Data{"k": "v"})
	awaitText(t, log.Contents, "back:3")

	replay := func(more ...string) string {
		return sb.Output(append([]string{"replay", "--type", "deleted", "--to", "cleanup", "--cluster", "edge"}, more...)...)
	}
	// A heartbeat that still shows a backlog holds the cleanup for a moment.
	awaitText(t, func() string { return replay() }, "deleted (dry run)")
	if !edge.HasSecret("left") {
		t.Fatal("a dry run deleted its target")
	}
	awaitText(t, func() string { return replay("--apply") }, "deleted")
	if edge.HasSecret("left") || !edge.HasSecret("back") {
		t.Fatalf("left: %v, back: %v", edge.HasSecret("left"), edge.HasSecret("back"))
	}
	if got := sb.Output("history", hub.Name+"/left"); strings.Count(got, "deleted secret/"+edge.Name+"/left in cluster edge") != 1 {
		t.Errorf("the history lacks the cleanup:\n%s", got)
	}
}
