package logcli_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestTailWaitsForALogAndPrintsEventsAsTheyAreStored(t *testing.T) {
	t.Parallel()
	server := natstest.New(t)
	sb := testenv.NewShell(t, "NATS_URL="+server.URL())
	tail := sb.Start("tail", "--name", "db", "-o", "json")
	awaitText(t, tail.Stderr, "following the log")

	log := logtest.On(t, server.URL(), 1)
	later := strings.Replace(logtest.Lines(logtest.Changed(db, 1, 1)), "{", `{"later":1.50,`, 1)
	log.Add(logtest.Changed(tls, 1, 1))
	log.AddRaw(db.EventSubject(), "junk")
	log.AddRaw(db.EventSubject(), strings.ReplaceAll(later, ",", ",\n"))
	awaitText(t, tail.Stdout, "\n")
	sb.Stop(tail)
	wantText(t, tail.Stdout(), later)
	wantIn(t, tail.Stderr(), "skipped sequence 2")
}

func TestHistoryShowsWhatEachEventLedTo(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	rotated := logtest.Changed(db, 5, 20)
	log.Add(logtest.Changed(db, 4, 10), rotated, logtest.Changed(tls, 1, 21))
	testwait.Must(t, log.StoreOutcome(t.Context(), schema.NewOutcome(schema.OutcomeRestart, logtest.Minute(20), schema.OutcomeData{
		Cluster: "prod", Consumer: "restart", Event: rotated.Ref(),
		Targets: []schema.Target{
			{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "apps", Name: "api", Result: schema.ResultRestarted},
			{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "apps", Name: "web", Result: schema.ResultFailed, Reason: "no\x1b[2J"},
		},
	})))

	got := sb.Run("history", "apps/db")
	wantText(t, got.Stdout, `
TIME                          VERSION   EVENT     CHANGED    LED TO
2026-01-02T00:10:00.000000Z   4         updated   password   -
2026-01-02T00:20:00.000000Z   5         updated   password   restarted deployment.apps/apps/api
                                                             failed deployment.apps/apps/web: no\x1b[2J
`)
	wantIn(t, got.Stderr, "begins at version 4")

	var step struct {
		schema.Event
		Outcomes []schema.Outcome
	}
	testwait.Must(t, json.Unmarshal([]byte(sb.Output("history", "apps/db", "--since", "2026-01-02 00:15", "-o", "json")), &step))
	if step.ID != rotated.ID || len(step.Outcomes) != 1 || len(step.Outcomes[0].Data.Targets) != 2 {
		t.Errorf("got %+v", step)
	}
	wantFailure(t, sb.Run("history", "apps/bd"), `no events of "apps/bd"`)
}

func TestStateReadsAnExportWithNoServer(t *testing.T) {
	t.Parallel()
	sb := testenv.NewShell(t, "TZ=UTC")
	export := logtest.Lines(logtest.Changed(db, 1, 10), logtest.Changed(tls, 7, 20), logtest.Deleted(db, 2, 30))
	got := sb.RunWithInput(export, "state", "--file", "-", "--at", "2026-01-02 00:15")
	wantText(t, got.Stdout, `
CLUSTER   OBJECT            STATE     VERSION   KEYS   CHANGED                LAST EVENT
prod      secret/apps/db    present   1         2      2026-01-02T00:10:00Z   2026-01-02T00:10:00Z
prod      secret/apps/tls   unknown   -         -      -                      -
`)
	wantIn(t, got.Stderr, "Retention has cut off 2026-01-02T00:15:00Z for 1 object")
}

func TestEveryClusterIsReadUnlessOneIsNamed(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	other := db
	other.Cluster = "test"
	inProd, inTest := logtest.Changed(db, 1, 1), logtest.Changed(other, 1, 2)
	log.Add(inProd, inTest)
	config := sb.WriteFile("config.yaml", "cluster: test\n")
	wantText(t, sb.Output("replay", "-o", "json"), logtest.Lines(inProd, inTest))
	wantText(t, sb.Output("replay", "-o", "json", "--config", config), logtest.Lines(inTest))

	sb.Setenv("SECRETBUS_CLUSTER", "prod")
	got := sb.Run("export")
	wantText(t, got.Stdout, logtest.Lines(inProd))
	wantIn(t, got.Stderr, "1 event of cluster prod")
	wantText(t, sb.Output("export", "--all-clusters"), logtest.Lines(inProd, inTest))
}

func TestBadFlagsNameTheirRemedy(t *testing.T) {
	t.Parallel()
	sb, _ := newShell(t)
	for args, want := range map[string]string{
		"tail --since 01/02/2026":        `--since: "01/02/2026" is not a time; write 2026-01-02`,
		"replay --since 1h --until 2h":   "--since lies after --until",
		"replay --type rotated":          "write one of observed, created",
		"replay --apply":                 "--apply needs --to",
		"replay --to cleanup":            "no cleanup rules are configured",
		"prune --older-than= --yes":      `--older-than: "" is not a time`,
		"prune --retired-cluster a -n b": "takes no age and no filter",
	} {
		wantFailure(t, sb.Run(strings.Fields(args)...), want)
	}
}

func TestAClosedPipeEndsQuietly(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	log.Add(logtest.Changed(db, 1, 1))
	for _, args := range [][]string{{"export"}, {"state"}, {"tail", "--since", "2026-01-01"}} {
		r, w, err := os.Pipe()
		testwait.Must(t, err)
		testwait.Must(t, r.Close())
		cmd := sb.Command(append(args, "--log-level", "warn")...)
		cmd.Stdout = w
		got := sb.Wait(sb.StartCommand(cmd))
		testwait.Must(t, w.Close())
		if got.Code != 0 || got.Stderr != "" {
			t.Errorf("%s: got %+v", args[0], got)
		}
	}
}

func TestCompletionOffersWhatTheLogHolds(t *testing.T) {
	t.Parallel()
	sb, log := newShell(t)
	log.Add(logtest.Changed(db, 1, 1), logtest.Changed(tls, 1, 1))
	wantText(t, sb.Output("__complete", "history", "apps/d"), "apps/db\n:4\n")
	wantText(t, sb.Output("__complete", "tail", "--namespace", ""), "apps\n:4\n")
}
