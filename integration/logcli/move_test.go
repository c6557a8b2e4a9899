package logcli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
)

func TestAProducerCarriesOnFromAnImportedLog(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	ns := cluster.Namespace(t)
	ns.CreateSecret("db", testenv.Data{"password": "one"})
	config := sb.WriteFile("config.yaml", fmt.Sprintf("producer: {watch: [{kind: Secret, namespace: %s}]}\n", ns.Name))
	producer := sb.Serve("produce", "--config", config)
	ns.UpdateSecret("db", testenv.Data{"password": "two"})
	awaitText(t, log.Contents, "db:2")
	sb.Stop(producer)
	backup := filepath.Join(sb.Home.Dir, "log.jsonl.gz")
	sb.Output("export", backup)

	empty := natstest.New(t).URL()
	wantText(t, sb.Output("import", backup, "--nats", empty), "Imported 2 events.\n")
	wantText(t, sb.Output("export", "--nats", empty), sb.Output("export"))

	moved := logtest.On(t, empty, 1)
	sb.Serve("produce", "--config", config, "--nats", empty)
	ns.CreateSecret("barrier", testenv.Data{"k": "v"})
	awaitText(t, moved.Contents, "barrier:1")
	ns.UpdateSecret("db", testenv.Data{"password": "three"})
	awaitText(t, moved.Contents, "db:3")
	wantText(t, moved.Contents(), "db:1 db:2 barrier:1 db:3")
	wantText(t, sb.Output("verify", "--nats", empty), "Checked 4 events of 2 objects: 0 faults.\n")
}

func TestNothingActsOnHalfAnImport(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	log.Configure(func(c *jetstream.StreamConfig) { c.MaxMsgs = 40 })
	text := logtest.Lines(logtest.Rounds(10, 10)...)
	wantFailure(t, sb.RunWithInput(text, "import", "-"), "store line 41: the log is full", "--abandon")
	log.Configure(func(c *jetstream.StreamConfig) { c.MaxMsgs = -1 })

	wantFailure(t, sb.Run("export"), "run `secretbus import` again")
	wantFailure(t, sb.Run("replay", "--to", "restart", "--apply"), "run `secretbus import` again")
	ns := cluster.Namespace(t)
	ns.CreateSecret("new", testenv.Data{"k": "v"})
	config := sb.WriteFile("config.yaml", fmt.Sprintf("producer: {watch: [{kind: Secret, namespace: %s}]}\n", ns.Name))
	producer := sb.Launch("produce", "--config", config)
	awaitText(t, producer.Stderr, "an import is under way")

	wantText(t, sb.RunWithInput(text, "import", "-", "-o", "json").Stdout, `{"added":60,"present":40,"skipped":0}`+"\n")
	testwait.Must(t, producer.Ready(t.Context()))
	if got := sb.Output("export"); !strings.HasPrefix(got, text) || strings.Count(got, "\n") != 101 {
		t.Errorf("want the file and then the producer's event, got %s", log.Contents())
	}
}

func TestImportIntoTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	sb := testenv.NewShell(t)
	file := sb.WriteFile("log.jsonl", logtest.Lines(logtest.Rounds(2, 2)...))
	wantText(t, sb.Output("import", "--embedded", file, "--dry-run"), "Would import 4 events.\n")
	wantText(t, sb.Output("import", "--embedded", file), "Imported 4 events.\n")
	wantText(t, sb.Output("import", "--embedded", file), "Imported 0 events; the log already had 4.\n")
}

func TestVerifyFailsOnAHoleAndNotOnTrimming(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	log.Add(logtest.Changed(db, 4, 1), logtest.Changed(db, 5, 2))
	wantIn(t, sb.Output("verify"), "0 faults", "trimmed the history of 1 object")
	log.Add(logtest.Changed(db, 7, 3))
	wantFailure(t, sb.Run("verify"), "sequence 3", "version 6 is missing")
}

func TestPruneShowsAndAsksFirst(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	log.Add(logtest.Changed(db, 1, 1), logtest.Changed(db, 2, 2), logtest.Changed(tls, 1, 3), logtest.Deleted(tls, 2, 4))
	args := []string{"prune", "--older-than", "2026-01-03", "--gone-for", "2026-01-03"}
	wantText(t, sb.Output(append(args, "--dry-run", "--yes")...), `
CLUSTER   KIND     EVENTS   OBJECTS TRIMMED   OBJECTS FORGOTTEN
prod      secret   3        1                 1
`)
	wantFailure(t, sb.Run(args...), "Remove 3 events for good?", "--yes")
	wantFailure(t, sb.RunWithInput("n\n", args...), "nothing was removed")
	wantText(t, log.Contents(), "db:1 db:2 tls:1 tls:2")

	wantIn(t, sb.RunWithInput("y\n", args...).Stderr, "Removed 3 events.")
	wantText(t, log.Contents(), "db:2")
}

func TestAProducerGoesOnThroughAPrune(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	ns := cluster.Namespace(t)
	ns.CreateSecret("db", testenv.Data{"password": "one"})
	ns.CreateSecret("old", testenv.Data{"password": "one"})
	sb.Serve("produce", "--config", sb.WriteFile("config.yaml", fmt.Sprintf("producer: {watch: [{kind: Secret, namespace: %s}]}\n", ns.Name)))
	ns.UpdateSecret("db", testenv.Data{"password": "two"})
	awaitText(t, log.Contents, "db:2")
	ns.DeleteSecret("old")
	awaitText(t, log.Contents, "old:2")

	sb.Output("prune", "--older-than", "now", "--gone-for", "now", "--yes")
	ns.UpdateSecret("db", testenv.Data{"password": "three"})
	awaitText(t, log.Contents, "db:3")
	ns.CreateSecret("old", testenv.Data{"password": "two"})
	awaitText(t, log.Contents, "old:")
	wantIn(t, log.Contents(), "db:2 db:3 old:")
	wantIn(t, sb.Output("history", ns.Name+"/old"), "created")
	wantText(t, strings.SplitAfter(sb.Output("verify"), "\n")[0], "Checked 3 events of 2 objects: 0 faults.\n")
}
