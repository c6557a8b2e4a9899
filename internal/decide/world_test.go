package decide

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/secretbus/secretbus/internal/fingerprint"
	"github.com/secretbus/secretbus/schema"
)

var (
	secret  = schema.Object{Cluster: "test", APIVersion: "v1", Kind: "Secret", Namespace: "ns", Name: "db"}
	testKey = mustKey("the key of these tests")
)

func mustKey(text string) *fingerprint.Key {
	key, err := fingerprint.NewKey([]byte(text))
	if err != nil {
		panic(err)
	}
	return key
}

func printOf(key *fingerprint.Key, data map[string]string) fingerprint.Print {
	var values []fingerprint.Value
	for name, value := range data {
		values = append(values, fingerprint.Value{Name: name, Data: []byte(value)})
	}
	return key.Print(secret, values)
}

// object is a Secret at one resource version.
type object struct {
	rv, uid                                    int
	data                                       map[string]string
	gone, terminating, paused, leftTheSelector bool
}

func (o object) sighting(how How, now Time) *Sighting {
	s := &Snapshot{Print: printOf(testKey, o.data), APIVersion: "v1", UID: strconv.Itoa(o.uid), CreatedAt: 1, Paused: o.paused}
	if o.terminating {
		s.DeletingAt = 2
	}
	return &Sighting{Snapshot: s, RV: strconv.Itoa(o.rv), Seen: now, Written: now, How: how}
}

func (o object) visible() bool { return !o.gone && !o.leftTheSelector }

// world is a cluster with one name in it, a log, and the replicas between them.
type world struct {
	*testing.T
	rand *rand.Rand
	// What may happen, beyond writes and delays.
	gaps, selector, restores bool

	now Time
	// writes is the cluster's history. It starts with no object.
	writes   []object
	uids     int
	log      []schema.Event
	replicas []*replica
	// buried holds the UIDs that have ever ceased to exist.
	buried map[string]bool
}

func (w *world) current() object { return w.writes[len(w.writes)-1] }

func (w *world) write() {
	o := w.current()
	o.rv += 1 + w.rand.IntN(3)
	o.data = maps.Clone(o.data)
	key, value := "k"+strconv.Itoa(w.rand.IntN(3)), strconv.Itoa(w.rand.IntN(2))
	switch choice := w.rand.IntN(12); {
	case o.gone:
		w.uids++
		o = object{rv: o.rv, uid: w.uids, data: map[string]string{key: value}}
	case choice < 2:
		o.gone, w.buried[strconv.Itoa(o.uid)] = true, true
	case choice == 2:
		o.terminating = true
	case choice == 3:
		o.paused = !o.paused
	case choice == 4:
		delete(o.data, key)
	case choice < 7 && w.selector:
		o.leftTheSelector = !o.leftTheSelector
	default:
		o.data[key] = value
	}
	w.writes = append(w.writes, o)
}

// restoreCluster takes etcd back, which restarts the API server.
func (w *world) restoreCluster() {
	kept := 1 + w.rand.IntN(len(w.writes))
	for _, o := range w.writes[kept-1:] {
		if back := w.writes[kept-1]; back.gone || o.uid != back.uid {
			w.buried[strconv.Itoa(o.uid)] = true
		}
	}
	w.writes = w.writes[:kept]
	for _, r := range w.replicas {
		r.watching, r.answer = false, nil
	}
}

// restoreLog takes the stream back, which every replica comes to notice.
func (w *world) restoreLog() {
	w.log = w.log[:w.rand.IntN(len(w.log)+1)]
	for _, r := range w.replicas {
		r.load()
		r.watching = false
	}
}

// replica does with a Track what a producer does, one small step at a time.
type replica struct {
	*world
	track Track
	// seq is how much of the log it has read, and seen how much of the history.
	seq, seen        int
	watching, viewed bool
	// sending and answer are I/O in flight, which began at sequence from.
	sending *Step
	answer  *Answer
	from    int
}

func (r *replica) load() {
	r.sending, r.answer, r.seq = nil, nil, len(r.log)
	if r.track.Load(nil); r.seq > 0 {
		r.track.Load(FromEvent(&r.log[r.seq-1]))
	}
}

func (r *replica) crash() {
	*r = replica{world: r.world}
	r.load()
}

func (r *replica) see(o object, how How) {
	if news, _ := r.track.See(o.sighting(how, r.now), r.viewed, r.gaps && r.rand.IntN(4) == 0); news {
		r.viewed = true
	}
}

// watch lists, or takes one event from the watch, and reports whether there was anything to do.
func (r *replica) watch() bool {
	if !r.watching {
		r.watching, r.viewed, r.seen = true, false, len(r.writes)
		if r.current().visible() {
			r.see(r.current(), Listed)
		}
		r.track.Recheck()
		return true
	}
	if r.seen == len(r.writes) {
		return false
	}
	was, is := r.writes[r.seen-1], r.writes[r.seen]
	r.seen++
	switch {
	case is.visible() && was.gone:
		r.see(is, Added)
	case is.visible() && !was.visible():
		r.see(is, Listed)
	case is.visible():
		r.see(is, Modified)
	case was.visible() && r.selector:
		r.see(is, Left)
	case was.visible():
		r.see(is, Deleted)
	}
	return true
}

func (r *replica) follow() bool {
	if r.seq == len(r.log) {
		return false
	}
	r.seq++
	r.track.Follow(FromEvent(&r.log[r.seq-1]), r.now)
	return true
}

// work starts or finishes one request, and reports whether there was anything to do.
func (r *replica) work() bool {
	switch {
	case r.sending != nil:
		r.finishPublish()
		return true
	case r.answer != nil:
		if r.seq == r.from {
			r.track.Answered(*r.answer, r.viewed && r.watching)
			r.viewed = r.viewed || r.answer.Ours
		}
		r.answer = nil
		return true
	}
	scene := Scene{Now: r.now, Cover: Pending, Baseline: 1, PeerWatches: true, PeerSees: true, Steady: true}
	if r.watching {
		scene.Cover, scene.Viewed, scene.Whole = Synced, r.viewed, !r.selector
	}
	plan := r.track.Plan(secret, scene)
	if r.sending, r.from = plan.Publish, r.seq; plan.Ask {
		o := r.current()
		r.answer = &Answer{RV: strconv.Itoa(o.rv), Ours: o.visible()}
		if !o.gone {
			r.answer.Found = o.sighting(Listed, r.now)
		}
	}
	return plan.Publish != nil || plan.Ask || plan.Wait > 0
}

func (r *replica) finishPublish() {
	step := r.sending
	if r.sending = nil; r.from != len(r.log) {
		if r.seq < len(r.log) {
			r.seq = len(r.log) - 1
			r.follow()
		}
		return
	}
	payload, err := step.Encode(secret)
	if err != nil {
		r.Fatal(err)
	}
	e, err := schema.Decode(secret.EventSubject(), payload)
	if err != nil {
		r.Fatalf("%v: %s", err, payload)
	}
	r.check(e)
	r.log = append(r.log, e)
	if ackLost := r.rand.IntN(5) == 0; !ackLost {
		r.seq = len(r.log)
		r.track.Stored(step)
	}
}

// step lets one thing happen.
func (w *world) step() {
	w.now = w.now.Add(time.Duration(w.rand.IntN(300_000)) * time.Microsecond)
	r := w.replicas[w.rand.IntN(len(w.replicas))]
	switch choice := w.rand.IntN(100); {
	case choice < 15:
		w.write()
	case choice < 40:
		r.watch()
	case choice < 52:
		r.follow()
	case choice < 94:
		r.work()
	case choice < 96 && w.gaps:
		r.watching = false
	case choice < 98 && w.gaps:
		r.crash()
	case choice == 98 && w.restores:
		w.restoreCluster()
	case choice == 99 && w.restores:
		w.restoreLog()
	}
}

// settle runs until nobody has anything to do, which a fight would prevent.
func (w *world) settle() {
	for range 2000 {
		w.now = w.now.Add(time.Second)
		busy := false
		for _, r := range w.replicas {
			busy = slices.Contains([]bool{r.watch(), r.follow(), r.work()}, true) || busy
		}
		if !busy {
			return
		}
	}
	w.Fatalf("the replicas do not come to rest: %s", w)
}
