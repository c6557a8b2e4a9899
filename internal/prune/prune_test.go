package prune_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/prune"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

var (
	live, old, fresh = logtest.Secret("live"), logtest.Secret("old"), logtest.Secret("fresh")
	node             = schema.Object{Cluster: "hub", APIVersion: "v1", Kind: "Node", Name: "node"}

	late       = logtest.Minute(1000)
	everything = prune.Request{HistoryBefore: late, GoneBefore: late, BreakerSince: late}
)

const whole = "live:1 old:1 old:2 node:1 live:2 fresh:1 live:3 fresh:2 node:2"

func fill(log logtest.Log) logtest.Log {
	log.Add(logtest.Changed(live, 1, 1), logtest.Changed(old, 1, 2), logtest.Deleted(old, 2, 3), logtest.Changed(node, 1, 4),
		logtest.Changed(live, 2, 10), logtest.Changed(fresh, 1, 11), logtest.Changed(live, 3, 20), logtest.Deleted(fresh, 2, 21),
		logtest.Changed(node, 2, 22))
	return log
}

func plan(t *testing.T, log logtest.Log, req prune.Request) *prune.Plan {
	t.Helper()
	p, err := prune.Make(t.Context(), log.Bus, req)
	testwait.Must(t, err)
	return p
}

func apply(t *testing.T, log logtest.Log, p *prune.Plan, wantLeft string) {
	t.Helper()
	removed, err := p.Apply(t.Context(), log.Bus, func(int, int) {})
	testwait.Must(t, err)
	if got := log.Contents(); got != wantLeft || int(removed) != p.Events() {
		t.Fatalf("left %q, want %q; removed %d of the %d planned", got, wantLeft, removed, p.Events())
	}
}

// caughtUp is a consumer that has read the whole log.
func caughtUp(t *testing.T, log logtest.Log, name string, f schema.Filter) *ledger.Ledger {
	t.Helper()
	last, err := log.Events.Last(t.Context(), schema.EventSubjects)
	testwait.Must(t, err)
	l := ledger.New(log.Bus, "edge", name)
	_, err = l.SwapState(t.Context(), ledger.State{Cluster: "edge", Name: name, Subjects: []string{f.EventSubject()}, Cursor: last.Position}, 0)
	testwait.Must(t, err)
	return l
}

func TestWhatEachRequestLeaves(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		req  prune.Request
		left string
	}{
		"nothing is old enough": {prune.Request{HistoryBefore: logtest.Minute(1), GoneBefore: logtest.Minute(3)}, whole},
		"some history":          {prune.Request{HistoryBefore: logtest.Minute(10)}, "old:2 live:2 fresh:1 live:3 fresh:2 node:2"},
		"all history":           {prune.Request{HistoryBefore: late}, "old:2 live:3 fresh:2 node:2"},
		"long gone":             {prune.Request{GoneBefore: logtest.Minute(10)}, "live:1 node:1 live:2 fresh:1 live:3 fresh:2 node:2"},
		"both":                  {everything, "live:3 node:2"},
		"one name":              {prune.Request{HistoryBefore: late, Objects: eventlog.Filter{Name: "live"}}, "old:1 old:2 node:1 fresh:1 live:3 fresh:2 node:2"},
		"retired":               {prune.Request{Retire: true, Objects: eventlog.Filter{Cluster: "prod"}}, "node:1 node:2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := fill(logtest.New(t))
			apply(t, log, plan(t, log, c.req), c.left)
		})
	}
}

func TestEventsStoredAfterThePlanSurvive(t *testing.T) {
	t.Parallel()
	log := fill(logtest.New(t))
	p := plan(t, log, everything)
	log.Add(logtest.Changed(old, 3, 30), logtest.Changed(live, 4, 31))
	apply(t, log, p, "live:3 node:2 old:3 live:4")
}

func TestJunkNeverStandsInForTheLastEvent(t *testing.T) {
	t.Parallel()
	log := fill(logtest.New(t))
	log.AddRaw(live.EventSubject(), "junk")
	log.AddRaw(old.EventSubject(), `{"type":"io.secretbus.object.revived.v1"}`)
	apply(t, log, plan(t, log, everything), "old:2 live:3 node:2 ? ?")
}

func TestAPlanIsNotAppliedToAnotherLog(t *testing.T) {
	t.Parallel()
	server := natstest.New(t)
	p := plan(t, fill(logtest.On(t, server.URL(), 1)), everything)
	testwait.Must(t, server.Wipe())
	log := fill(logtest.On(t, server.URL(), 1))
	if _, err := p.Apply(t.Context(), log.Bus, func(int, int) {}); err == nil || log.Contents() != whole {
		t.Fatalf("got %v, and left %q", err, log.Contents())
	}
}

func TestUnreadEventsStay(t *testing.T) {
	t.Parallel()
	log := fill(logtest.New(t))
	caughtUp(t, log, "audit", schema.Filter{Name: "live"})
	log.Add(logtest.Changed(live, 4, 30), logtest.Changed(live, 5, 31), logtest.Changed(node, 3, 32))
	p := plan(t, log, everything)
	if got := fmt.Sprint(p.Kept); got != "map[consumer audit of cluster edge has not finished with them:1]" {
		t.Errorf("kept %s", got)
	}
	apply(t, log, p, "live:4 live:5 node:3")
}

func TestAnUnfinishedCleanupKeepsWhatItsBreakerCounts(t *testing.T) {
	t.Parallel()
	gone := logtest.Deleted(fresh, 2, 21)
	for name, leave := range map[string]func(*ledger.Ledger) error{
		"held": func(l *ledger.Ledger) error { return l.PutHeld(t.Context(), ledger.Held{Event: gone}) },
		"dead": func(l *ledger.Ledger) error {
			return l.PutLetter(t.Context(), ledger.Letter{Subject: fresh.EventSubject(), Event: &gone})
		},
	} {
		t.Run(name, func(t *testing.T) {
			log := fill(logtest.New(t))
			testwait.Must(t, leave(caughtUp(t, log, "cleanup", schema.Filter{Name: "fresh"})))
			narrow := everything
			narrow.Objects.Name = "old"
			apply(t, log, plan(t, log, narrow), strings.Replace(whole, "old:1 ", "", 1))
			apply(t, log, plan(t, log, everything), "old:2 fresh:1 live:3 fresh:2 node:2")
		})
	}
}

func TestDeletionsInsideTheBreakersWindowStay(t *testing.T) {
	t.Parallel()
	log, req := fill(logtest.New(t)), everything
	caughtUp(t, log, "cleanup", schema.Filter{Name: "another"})
	req.BreakerSince = logtest.Minute(15)
	apply(t, log, plan(t, log, req), "live:3 fresh:2 node:2")
}

func TestStateSaysThatObjectsWereForgotten(t *testing.T) {
	t.Parallel()
	log := fill(logtest.New(t))
	apply(t, log, plan(t, log, everything), "live:3 node:2")
	for minute, want := range map[int]int{20: 1, 21: 0} {
		s, err := eventlog.Fold(t.Context(), eventlog.Live{Bus: log.Bus}, eventlog.Filter{Until: logtest.Minute(minute)}, t.Errorf)
		if err != nil || len(s.Pruned) != want {
			t.Errorf("at minute %d: got %v, %v; want %d clusters", minute, s.Pruned, err, want)
		}
	}
}

func TestRetiringNeedsTheProducerGoneAndFreesTheName(t *testing.T) {
	t.Parallel()
	log, ctx := fill(logtest.New(t)), t.Context()
	req := prune.Request{Retire: true, Objects: eventlog.Filter{Cluster: "hub"}}
	testwait.Must(t, log.Clusters.Put(ctx, roster.RecordKey("hub"), roster.Record{Cluster: "hub", UID: "u"}, 0))
	p := plan(t, log, req)

	testwait.Must(t, log.Clusters.Put(ctx, roster.ProducerKey("hub", "a"), roster.Producer{ID: "a", Cluster: "hub"}, time.Hour))
	_, planErr := prune.Make(ctx, log.Bus, req)
	_, applyErr := p.Apply(ctx, log.Bus, func(int, int) {})
	if !strings.Contains(fmt.Sprint(planErr), "live producer") || applyErr == nil || log.Contents() != whole {
		t.Fatalf("got %v and %v, and left %q", planErr, applyErr, log.Contents())
	}

	testwait.Must(t, log.Clusters.Delete(ctx, roster.ProducerKey("hub", "a")))
	apply(t, log, p, "live:1 old:1 old:2 live:2 fresh:1 live:3 fresh:2")
	if record, _, err := roster.GetRecord(ctx, log.Bus, "hub"); err != nil || record.UID != "" {
		t.Fatalf("the record is %+v, %v", record, err)
	}
}

func TestHalfAnImportIsNotPruned(t *testing.T) {
	t.Parallel()
	log := fill(logtest.New(t))
	testwait.Must(t, log.Clusters.Put(t.Context(), bus.ImportKey, "unfinished", 0))
	if _, err := prune.Make(t.Context(), log.Bus, everything); !strings.Contains(fmt.Sprint(err), "import") {
		t.Fatalf("got %v", err)
	}
}
