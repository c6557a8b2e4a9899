package decide

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/secretbus/secretbus/schema"
)

const (
	seeds        = 100
	stepsPerSeed = 400
)

// A failure names its seed; -run with that name repeats it.
func TestFoldingTheLogGivesTheClustersState(t *testing.T) {
	for name, rules := range map[string]world{
		"delays":   {},
		"gaps":     {gaps: true},
		"selector": {gaps: true, selector: true},
		"restores": {gaps: true, selector: true, restores: true},
	} {
		for seed := range uint64(seeds) {
			t.Run(fmt.Sprintf("%s/seed=%d", name, seed), func(t *testing.T) {
				w := rules
				w.T, w.rand = t, rand.New(rand.NewPCG(seed, 0))
				w.selector = w.selector && (!w.restores || seed%2 == 0)
				w.run()
			})
		}
	}
}

func (w *world) run() {
	w.now, w.writes, w.buried = At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)), []object{{rv: 1, gone: true}}, map[string]bool{}
	for range 1 + w.rand.IntN(3) {
		r := &replica{world: w}
		r.watch()
		w.replicas = append(w.replicas, r)
	}
	for range 2 {
		for range stepsPerSeed / 2 {
			w.step()
		}
		w.settle()
		w.checkFold()
	}
	events := len(w.log)
	if want := w.transitions(); !w.gaps && events != want {
		w.Fatalf("%d transitions gave %d events: %s", want, events, w)
	}
	for _, r := range w.replicas {
		r.crash()
	}
	if w.settle(); len(w.log) != events {
		w.Fatalf("a restart with no change published: %s", w)
	}
}

func (w *world) transitions() (n int) {
	for i, is := range w.writes[1:] {
		if was := w.writes[i]; was.gone != is.gone || was.terminating != is.terminating || was.paused != is.paused || !maps.Equal(was.data, is.data) {
			n++
		}
	}
	return n
}

func (w *world) checkFold() {
	var got schema.Data
	if len(w.log) > 0 {
		got = w.log[len(w.log)-1].Data
	}
	o := w.current()
	if !o.visible() {
		if got.State == schema.StatePresent || got.State == schema.StateTerminating || (!w.selector && got.State == schema.StateUnwatched) {
			w.Fatalf("the log says %s of %+v: %s", got.State, o, w)
		}
		return
	}
	state := schema.StatePresent
	if o.terminating {
		state = schema.StateTerminating
	}
	if got.State != state || got.UID != strconv.Itoa(o.uid) || got.Paused != o.paused || got.Fingerprint != printOf(testKey, o.data).Whole.String() {
		w.Fatalf("the log does not end at %+v: %s", o, w)
	}
}

// check holds each event, as it is stored, to the promises.
func (w *world) check(e schema.Event) {
	var last schema.Event
	if len(w.log) > 0 {
		last = w.log[len(w.log)-1]
	}
	d, was := e.Data, last.Data
	standing := was.UID != "" && was.State != schema.StateGone
	for problem, broken := range map[string]bool{
		"a gap in the numbering":        d.Version != was.Version+1,
		"time does not increase":        !e.Time.After(last.Time),
		"a false delete":                d.State == schema.StateGone && !w.buried[d.UID],
		"a new UID without a deletion":  standing && d.UID != was.UID,
		"a new UID that is not created": was.State == schema.StateGone && e.Type != schema.TypeCreated,
		"the same thing twice":          d.State == was.State && d.Fingerprint == was.Fingerprint && d.Paused == was.Paused,
		"changedAt is wrong":            !dated(d.Fingerprint != was.Fingerprint, d.ChangedAt, was.ChangedAt, last, e),
	} {
		if broken {
			w.Fatalf("%s in %+v after: %s", problem, e, w)
		}
	}
	for name, key := range d.Keys {
		if old := was.Keys[name]; !dated(key.Fingerprint != old.Fingerprint, key.ChangedAt, old.ChangedAt, last, e) {
			w.Fatalf("key %s has the wrong time in %+v after: %s", name, e, w)
		}
	}
}

// dated reports whether a time was carried over, or for a change, lies between the two events.
func dated(changed bool, at, before time.Time, last, e schema.Event) bool {
	if !changed {
		return at.Equal(before)
	}
	return at.After(last.Time) && !at.After(e.Time)
}

func (w *world) String() string {
	var b strings.Builder
	for _, o := range w.writes[max(0, len(w.writes)-8):] {
		fmt.Fprintf(&b, "\nwrite %+v", o)
	}
	for _, e := range w.log[max(0, len(w.log)-8):] {
		fmt.Fprintf(&b, "\n%s uid=%s rv=%s inferred=%t", e.Type, e.Data.UID, e.Data.ResourceVersion, e.Data.Inferred)
	}
	return b.String()
}
