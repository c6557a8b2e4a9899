package decide

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/secretbus/secretbus/schema"
)

var (
	noon   = At(time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))
	synced = Scene{Now: noon, Cover: Synced, Viewed: true, Whole: true, Steady: true}
)

// drain stores every planned event, and returns their types.
func drain(t *Track, sc Scene) (types []string) {
	for plan := t.Plan(secret, sc); plan.Publish != nil; plan = t.Plan(secret, sc) {
		types = append(types, strings.Split(string(plan.Publish.Type), ".")[3])
		t.Stored(plan.Publish)
	}
	return types
}

func value(rv, uid int) object {
	return object{rv: rv, uid: uid, data: map[string]string{"k": strconv.Itoa(rv)}}
}

func baselined() *Track {
	t := &Track{}
	t.See(value(1, 1).sighting(Listed, noon), false, false)
	drain(t, synced)
	return t
}

func TestTransitionsMergePastTheLimit(t *testing.T) {
	track, last := baselined(), 3*MaxQueued
	for rv := 2; rv <= last; rv++ {
		track.See(value(rv, 1).sighting(Modified, noon), true, false)
	}
	if track.Weight() != MaxQueued {
		t.Errorf("%d transitions wait, want %d", track.Weight(), MaxQueued)
	}
	if got := drain(track, synced); len(got) != MaxQueued || track.Last().RV != strconv.Itoa(last) || track.Weight() != 0 {
		t.Errorf("%d events end at %s, and leave a weight of %d", len(got), track.Last().RV, track.Weight())
	}
}

func TestACrowdedQueueStaysShortAndKeepsItsDeletions(t *testing.T) {
	for name, c := range map[string]struct {
		ending []How
		want   string
	}{
		"seen live":      {[]How{Modified, Deleted}, "updated deleted created deleted created"},
		"by a selector":  {[]How{Modified, Left}, "updated deleted created"},
		"found in lists": {[]How{Modified}, "updated"},
	} {
		track, rv, longest := baselined(), 1, 0
		see := func(uid int, how How) {
			rv++
			track.See(value(rv, uid).sighting(how, noon), true, true)
			longest = max(longest, track.Weight())
		}
		for uid := 1; uid < 500; uid++ {
			for _, how := range c.ending {
				see(uid, how)
			}
			see(uid+1, Added)
		}
		got := strings.Join(drain(track, synced), " ")
		if longest > 5 || !strings.HasPrefix(got, c.want) || (track.Last().UID != "500" && !track.Plan(secret, synced).Ask) {
			t.Errorf("%s: up to %d waited, and gave %q, ending at UID %s", name, longest, got, track.Last().UID)
		}
	}
}

func TestWhatToDoAboutAnObjectOutOfSight(t *testing.T) {
	for name, c := range map[string]struct {
		scene         Scene
		peerPublished bool
		want          string
	}{
		"a synced watch lacks it":     {scene: Scene{Cover: Synced}, want: "ask"},
		"a watch is still listing":    {scene: Scene{Cover: Pending, Steady: true}, want: "nothing"},
		"the watch is forbidden":      {scene: Scene{Cover: Denied, Steady: true}, want: "nothing"},
		"no watch":                    {scene: Scene{Steady: true}, want: "unwatched"},
		"no watch but a peer's":       {scene: Scene{Steady: true, PeerWatches: true}, want: "deferred"},
		"no watch, peers unknown":     {want: "wait"},
		"no watch, a peer published":  {scene: Scene{Steady: true}, peerPublished: true, want: "wait"},
		"rejected":                    {scene: Scene{Cover: Denied, Unauthorized: true, Steady: true, PeerWatches: true}, want: "unauthorized"},
		"rejected, but a peer is not": {scene: Scene{Cover: Denied, Unauthorized: true, Steady: true, PeerSees: true}, want: "deferred"},
		"rejected, a peer published":  {scene: Scene{Cover: Denied, Unauthorized: true, Steady: true}, peerPublished: true, want: "wait"},
	} {
		var track Track
		if track.Load(baselined().Last()); c.peerPublished {
			track.Follow(track.Last(), noon)
		}
		c.scene.Now = noon
		got := "nothing"
		switch plan := track.Plan(secret, c.scene); {
		case plan.Publish != nil:
			got = string(plan.Publish.State)
		case plan.Ask:
			got = "ask"
		case plan.Wait > 0:
			got = "wait"
		case plan.Deferred:
			got = "deferred"
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestAWatchThatMissedARestoreIsNotBelieved(t *testing.T) {
	track := baselined()
	track.See(value(50, 1).sighting(Modified, noon), true, false)
	drain(track, synced)
	peer := &Track{}
	peer.See(value(20, 1).sighting(Listed, noon), false, false)
	drain(peer, synced)
	track.Follow(peer.Last(), noon)

	track.See(value(51, 1).sighting(Deleted, noon), true, false)
	later := synced
	later.Now = noon.Add(time.Minute)
	if plan := track.Plan(secret, later); !plan.Ask {
		t.Fatalf("the plan is %+v, want to ask", plan)
	}
}

func TestAnObjectWithNoHistory(t *testing.T) {
	for baseline, want := range map[Time][]string{0: {"observed"}, 1: {"created", "deleting"}, 2: {"observed"}} {
		var track Track
		track.See(object{rv: 1, uid: 1, terminating: true}.sighting(Listed, noon), false, false)
		scene := synced
		scene.Baseline = baseline
		if got := drain(&track, scene); !slices.Equal(got, want) {
			t.Errorf("created at 1, with a baseline at %d: %v, want %v", baseline, got, want)
		}
	}
}

func TestTheCapHasRoomForAThousandKeys(t *testing.T) {
	keys := func(from, to int, value string) map[string]string {
		data := map[string]string{}
		for i := from; i < to; i++ {
			data[fmt.Sprintf("%0253d", i)] = value
		}
		return data
	}
	var track Track
	track.See(object{rv: 1, uid: 1, data: keys(0, 1000+schema.MaxRemoved, "1")}.sighting(Listed, noon), false, false)
	drain(&track, synced)
	track.See(object{rv: 2, uid: 1, data: keys(0, 1000, "1")}.sighting(Modified, noon+1000), true, false)
	drain(&track, synced)
	full := object{rv: 3, uid: 1, data: keys(0, 1000, "2")}.sighting(Modified, noon+123456000)
	full.Labels = map[string]string{"all": strings.Repeat("x", 48<<10)}
	track.See(full, true, false)
	step := track.Plan(secret, synced).Publish
	if payload, err := step.Encode(secret); err != nil || step.KeysOmitted || len(payload) > schema.MaxEventBytes {
		t.Errorf("%d bytes, keys omitted: %t, error: %v", len(payload), step.KeysOmitted, err)
	}
}

func TestCompareRV(t *testing.T) {
	for _, c := range []struct {
		a, b    string
		order   int
		ordered bool
	}{
		{"9", "10", -1, true},
		{"340282366920938463463374607431768211455", "18446744073709551616", 1, true},
		{"opaque", "opaque", 0, true},
		{"opaque", "7", 0, false},
	} {
		if order, ordered := CompareRV(c.a, c.b); order != c.order || ordered != c.ordered {
			t.Errorf("%s and %s: %d, %t", c.a, c.b, order, ordered)
		}
	}
}
