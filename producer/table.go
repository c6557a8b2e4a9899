package producer

import (
	"time"

	"github.com/secretbus/secretbus/internal/decide"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/internal/source"
	"github.com/secretbus/secretbus/schema"
)

// table holds every object that is watched or not yet buried, by subject.
type table struct {
	entries map[string]*entry
	kinds   map[kinds.Kind]*kind
	// backlog counts the dirty entries, and weight sums their queues'.
	backlog, weight int
	// owed lists the sessions that count as synced only once an entry is clean.
	owed map[*entry][]*session
	// deferred holds the entries that were left to a peer.
	deferred map[*entry]bool
}

type kind struct {
	kinds.Kind
	groupKind string
}

type entry struct {
	subject         string
	kind            *kind
	namespace, name string
	// seq is that of the subject's last message, which may be junk.
	seq   uint64
	track decide.Track
	// by is the session behind the newest sighting.
	by     *session
	wakeAt decide.Time
	// dirty says that something is still to be done; busy, that a lane has it.
	dirty, busy bool
}

func newTable() table {
	return table{entries: map[string]*entry{}, kinds: map[kinds.Kind]*kind{}, owed: map[*entry][]*session{}, deferred: map[*entry]bool{}}
}

func (e *entry) viewed() bool { return e.by != nil && !e.by.ended }

func (p *Producer) object(e *entry) schema.Object {
	return schema.Object{Cluster: p.cluster, APIVersion: e.kind.APIVersion, Kind: e.kind.Name, Namespace: e.namespace, Name: e.name}
}

// entry finds or makes an object's entry.
func (t *table) entry(subject string, o schema.Object) *entry {
	e := t.entries[subject]
	if e == nil {
		e = &entry{subject: subject, kind: t.kind(o), namespace: o.Namespace, name: o.Name}
		t.entries[subject] = e
	}
	return e
}

func (t *table) kind(o schema.Object) *kind {
	name := kinds.Kind{APIVersion: o.APIVersion, Name: o.Kind}
	if t.kinds[name] == nil {
		t.kinds[name] = &kind{name, o.GroupKind()}
	}
	return t.kinds[name]
}

func (p *Producer) objectOf(s *session, item *source.Item) schema.Object {
	return schema.Object{Cluster: p.cluster, APIVersion: s.resource.APIVersion, Kind: s.resource.Kind, Namespace: item.Namespace, Name: item.Name}
}

// share keeps a restart from holding each unchanged object twice: as logged, and as listed.
func (p *Producer) share(s *session, item *source.Item) {
	subject := p.objectOf(s, item).EventSubject()
	p.mu.Lock()
	defer p.mu.Unlock()
	if e := p.entries[subject]; e != nil {
		e.track.Share(&item.Sighting)
		if e.namespace == item.Namespace && e.name == item.Name {
			item.Namespace, item.Name = e.namespace, e.name
		}
	}
}

// see takes in what a session's informer found.
func (p *Producer) see(s *session, item *source.Item) {
	o := p.objectOf(s, item)
	subject := o.EventSubject()
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.ended {
		return
	}
	e := p.entry(subject, o)
	weight := e.track.Weight()
	news, merged := e.track.See(&item.Sighting, e.viewed(), p.weight >= decide.MaxQueuedWeight)
	p.weight += e.track.Weight() - weight
	if merged {
		p.metrics.merged.Inc()
	}
	if news {
		// The server's spelling of the kind counts, and the informer's strings can be shared.
		e.by, e.kind, e.namespace, e.name = s, p.kind(o), o.Namespace, o.Name
		p.advance(e)
	}
}

// advance starts whatever an entry needs next. It is safe to call at any time.
func (p *Producer) advance(e *entry) {
	if !e.dirty {
		e.dirty = true
		p.backlog++
	}
	if e.busy || !p.epoch.isOpen() {
		return
	}
	switch plan := p.plan(e); {
	case plan.Publish != nil:
		p.dispatch(&p.epoch.publishing, e)
	case plan.Ask:
		p.dispatch(&p.epoch.asking, e)
	case plan.Wait > 0:
		p.advanceAfter(e, plan.Wait)
	default:
		p.rest(e)
	}
}

func (p *Producer) plan(e *entry) decide.Plan {
	weight := e.track.Weight()
	plan := e.track.Plan(p.object(e), p.scene(e))
	p.weight += e.track.Weight() - weight
	if plan.Deferred {
		p.deferred[e] = true
	}
	return plan
}

func (p *Producer) advanceAfter(e *entry, wait time.Duration) {
	at := decide.Now().Add(wait)
	if e.wakeAt != 0 && e.wakeAt <= at {
		return
	}
	e.wakeAt = at
	time.AfterFunc(wait, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if e.wakeAt == at {
			e.wakeAt = 0
			p.advance(e)
		}
	})
}

// rest notes that the log says all there is to say of an entry.
func (p *Producer) rest(e *entry) {
	e.dirty, e.wakeAt = false, 0
	if p.backlog--; p.backlog == 0 {
		p.caughtUp()
	}
	for _, s := range p.owed[e] {
		if s.owed--; s.owed == 0 {
			p.epoch.tend.raise()
		}
	}
	delete(p.owed, e)
	if e.track.Spent() && !p.deferred[e] {
		delete(p.entries, e.subject)
	}
}

// scene gathers what the decision needs to know beyond the entry itself.
func (p *Producer) scene(e *entry) decide.Scene {
	now := decide.Now()
	sc := decide.Scene{Now: now, Viewed: e.viewed(), Steady: p.peers.steady(time.Now())}
	for w := range p.scopes.covering(e) {
		cover := w.cover()
		sc.Cover = max(sc.Cover, cover)
		sc.Whole = sc.Whole || (cover == decide.Synced && w.Selector == "")
		sc.Named = sc.Named || (cover == decide.Synced && w.names(e))
		sc.Unauthorized = sc.Unauthorized || (w.rejected && w.names(e))
	}
	sc.PeerWatches, sc.PeerSees = p.peers.cover(e)
	if last := e.track.Last(); e.by != nil && (last == nil || last.UID == "") {
		sc.Baseline = p.epoch.baselineFor(e)
	}
	return sc
}
