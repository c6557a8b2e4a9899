package cleanup

import (
	"slices"
	"testing"
	"time"

	"github.com/secretbus/secretbus/schema"
)

func TestDeparture(t *testing.T) {
	var (
		live, leaving, gone = step{"present", "a"}, step{"terminating", "a"}, step{"gone", "a"}
		back, goneAgain     = step{"present", "b"}, step{"gone", "b"}
		unwatched, denied   = step{"unwatched", "a"}, step{"unauthorized", "a"}
		absent              = step{"absent", ""}

		early = []schema.State{"terminating"}
		all   = []schema.State{"terminating", "gone", "absent", "unauthorized"}
	)
	for name, tc := range map[string]struct {
		states    []schema.State
		history   []step
		delivered string
		first     string // "" if the rule does not fire
	}{
		"live":                             {all, []step{live}, "0", ""},
		"gone":                             {nil, []step{live, gone}, "1", "1"},
		"terminating, not opted in":        {nil, []step{live, leaving}, "1", ""},
		"gone counts from the delete":      {nil, []step{live, leaving, gone}, "2", "2"},
		"terminating, opted in":            {early, []step{live, leaving}, "1", "1"},
		"updates do not restart the wait":  {early, []step{live, leaving, leaving, leaving}, "3", "1"},
		"deleting then deleted is one":     {early, []step{live, leaving, gone}, "2", "1"},
		"an earlier event of the same run": {early, []step{live, leaving, gone}, "1", "1"},
		"terminating implies gone":         {early, []step{live, gone}, "1", "1"},
		"registered again":                 {all, []step{live, gone, back}, "1", ""},
		"an event of an earlier departure": {all, []step{live, gone, back, goneAgain}, "1", ""},
		"the later departure":              {all, []step{live, gone, back, goneAgain}, "3", "3"},
		"replaced unseen by one that goes": {early, []step{gone, {"terminating", "b"}}, "1", "1"},
		"left the selector":                {all, []step{live, unwatched}, "1", ""},
		"sight lost while terminating":     {early, []step{leaving, unwatched}, "0", ""},
		"absent, not opted in":             {early, []step{absent}, "0", ""},
		"absent, opted in":                 {all, []step{absent}, "0", "0"},
		"unauthorized, not opted in":       {early, []step{live, denied}, "1", ""},
		"unauthorized, opted in":           {all, []step{live, denied}, "1", "1"},
		"access is back":                   {all, []step{live, denied, live}, "1", ""},
		"a state of a later release":       {all, []step{live, {"archived", "a"}}, "1", ""},
		"an event that the log lacks":      {all, []step{live, gone}, "7", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := mustCompile(t, Rule{When: hubCluster, States: tc.states, Delete: []Target{ownSecret}})
			history := historyOf(tc.history...)
			d, fires := r.departure(history, tc.delivered)
			if fires != (tc.first != "") || d.first.ID != tc.first || d.since.ID != tc.first {
				t.Fatalf("fires = %t from event %q, want from %q", fires, d.first.ID, tc.first)
			}
			if fires && d.latest.ID != history[len(history)-1].ID {
				t.Errorf("judges event %s, not the latest", d.latest.ID)
			}
		})
	}
}

// A second cleanup would take what was created since the first.
func TestLosingSightRestartsTheWaitAndNotTheCleanup(t *testing.T) {
	var (
		live, gone, denied = step{"present", "a"}, step{"gone", "a"}, step{"unauthorized", "a"}
		all                = []schema.State{"terminating", "unauthorized"}
	)
	for name, tc := range map[string]struct {
		states       []schema.State
		history      []step
		first, since string
	}{
		"the credentials die afterwards": {all, []step{live, gone, denied}, "1", "2"},
		"found gone when access is back": {all, []step{live, denied, gone}, "1", "2"},
		"found gone a second time":       {nil, []step{live, gone, denied, gone}, "1", "3"},
		"denied, but not opted in":       {nil, []step{live, denied, gone}, "2", "2"},
		"restored in between":            {nil, []step{gone, live, gone}, "2", "2"},
	} {
		r := mustCompile(t, Rule{When: hubCluster, States: tc.states, Delete: []Target{ownSecret}})
		if d, _ := r.departure(historyOf(tc.history...), tc.since); d.first.ID != tc.first || d.since.ID != tc.since {
			t.Errorf("%s: began with %q and waits from %q, want %q and %q", name, d.first.ID, d.since.ID, tc.first, tc.since)
		}
	}
}

func TestOnlyAnEditThatChangesNothingLetsACleanupGoOn(t *testing.T) {
	r := mustCompile(t, Rule{When: hubCluster, States: []schema.State{"terminating"}, Delete: []Target{ownSecret}})
	for name, tc := range map[string]struct {
		judged, newer step
		paused, want  bool
	}{
		"edited while terminating": {step{"terminating", "a"}, step{"terminating", "a"}, false, true},
		"paused":                   {step{"terminating", "a"}, step{"terminating", "a"}, true, false},
		"another object":           {step{"terminating", "a"}, step{"terminating", "b"}, false, false},
		"gone, perhaps inferred":   {step{"terminating", "a"}, step{"gone", "a"}, false, false},
		"registered again":         {step{"gone", "a"}, step{"present", "b"}, false, false},
		"restored and gone again":  {step{"gone", "a"}, step{"gone", "a"}, false, false},
	} {
		history := historyOf(tc.judged, tc.newer)
		history[1].Data.Paused = tc.paused
		if r.stands(departure{latest: history[0]}, history[1].Event) != tc.want {
			t.Errorf("%s: stands = %t", name, !tc.want)
		}
	}
}

func TestTheWaitRunsOnTheBusClock(t *testing.T) {
	r := mustCompile(t, Rule{When: hubCluster, Delete: []Target{ownSecret}})
	history := historyOf(step{"gone", "a"})
	history[0].Time = t0.Add(-time.Hour)
	d, _ := r.departure(history, "0")
	if got := r.remaining(d, at(12)); got != 18*time.Second {
		t.Errorf("%s of the default 30s remain after 12s", got)
	}
}

func TestBeganTakesTheEarliestClock(t *testing.T) {
	for name, tc := range map[string]struct {
		state                        schema.State
		event, stored, stamp, wanted time.Time
	}{
		"stored late":               {"gone", at(0), at(60), time.Time{}, at(0)},
		"the producer's clock fast": {"gone", at(60), at(0), time.Time{}, at(0)},
		"terminating, seen late":    {"terminating", at(60), at(60), at(0), at(0)},
		"a grace period ahead":      {"terminating", at(0), at(0), at(30), at(0)},
	} {
		first := record{schema.Event{Time: tc.event, Data: schema.Data{State: tc.state, DeletionTimestamp: tc.stamp}}, tc.stored}
		if got := (departure{first: first}).began(); !got.Equal(tc.wanted) {
			t.Errorf("%s: began at %s, want %s", name, got, tc.wanted)
		}
	}
}

func TestWhenPicks(t *testing.T) {
	r := mustCompile(t, Rule{
		When:   When{Cluster: "hub", APIVersion: "fleet.test/v1", Kind: "members", Namespace: "fleet", Name: "${cluster}", Selector: "env=prod"},
		Delete: []Target{ownSecret},
	})
	for name, tc := range map[string]struct {
		edit func(*schema.Data)
		want bool
	}{
		"the object":        {func(*schema.Data) {}, true},
		"another version":   {func(d *schema.Data) { d.APIVersion = "fleet.test/v2" }, true},
		"another group":     {func(d *schema.Data) { d.APIVersion = "other.test/v1" }, false},
		"another cluster":   {func(d *schema.Data) { d.Cluster = "east" }, false},
		"another namespace": {func(d *schema.Data) { d.Namespace = "other" }, false},
		"another name":      {func(d *schema.Data) { d.Name = "west" }, false},
		"no labels":         {func(d *schema.Data) { d.Labels = nil }, false},
	} {
		d := schema.Data{Object: member("fleet", "east"), Labels: map[string]string{"env": "prod"}}
		if tc.edit(&d); r.picks(d) != tc.want {
			t.Errorf("%s: picked = %t", name, !tc.want)
		}
	}
	if own := mustCompile(t, Rule{When: When{Kind: "Node"}, Delete: []Target{ownSecret}}); own.cluster != "east" {
		t.Errorf("when.cluster defaults to %q", own.cluster)
	}
}

func TestDoubtsLastUntilEachIsReleased(t *testing.T) {
	for name, tc := range map[string]struct {
		policy          Inferred
		data            schema.Data
		also            []doubt
		released, wants []doubt
	}{
		"none":                      {},
		"inferred, by default":      {data: schema.Data{Inferred: true}},
		"seen live":                 {policy: InferredHold},
		"inferred, held":            {policy: InferredHold, data: schema.Data{Inferred: true}, wants: []doubt{doubtInferred}},
		"moved":                     {data: schema.Data{Paused: true}, wants: []doubt{doubtPaused}},
		"replaced":                  {data: schema.Data{ReplacedBy: "b"}, wants: []doubt{doubtReplaced}},
		"released":                  {data: schema.Data{Paused: true}, released: []doubt{doubtPaused}},
		"moved after a release":     {data: schema.Data{Paused: true}, released: []doubt{doubtBreaker}, wants: []doubt{doubtPaused}},
		"the CRD of a known burst":  {also: []doubt{doubtKindMissing}, released: []doubt{doubtBreaker}},
		"a burst after the release": {also: []doubt{doubtBreaker}, released: []doubt{doubtKindMissing}, wants: []doubt{doubtBreaker}},
	} {
		r := mustCompile(t, Rule{When: hubCluster, Inferred: tc.policy, Delete: []Target{ownSecret}})
		doubts := append(r.doubts(departure{latest: record{Event: schema.Event{Data: tc.data}}}), tc.also...)
		if got := (progress{Released: tc.released}).unanswered(doubts); !slices.Equal(got, tc.wants) {
			t.Errorf("%s: got %v, want %v", name, got, tc.wants)
		}
	}
}
