package producer

import (
	"reflect"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/source"
	"github.com/secretbus/secretbus/schema"
)

const (
	// startSettle lets replicas that start together hear of each other.
	startSettle = 2 * time.Second
	// longestEcho is the most time between two of our own heartbeats, as read
	// back, that leaves no live peer's unread or expired.
	longestEcho = 3 * roster.HeartbeatEvery
)

// peers is what the other producers of the cluster say of themselves.
type peers struct {
	live   map[string]*peer
	scopes index[*scope]
	// vague says that some peer has more watches than it could list.
	vague bool
	// echoed is when our own heartbeat last came back. Until settled, peers may
	// be missing only because NATS was away for them too.
	echoed, settled time.Time
}

type peer struct {
	roster.Producer
	heard time.Time
}

// steady reports whether a peer that is not listed can be taken not to run.
func (ps *peers) steady(now time.Time) bool {
	return now.After(ps.settled) && now.Sub(ps.echoed) < longestEcho
}

func (ps *peers) settle(now time.Time, first bool) {
	if ps.settled = now.Add(roster.HeartbeatLife); first {
		ps.settled = now.Add(startSettle)
	}
}

// cover reports whether a peer has a watch for the object, and whether it works.
func (ps *peers) cover(e *entry) (watches, sees bool) {
	if len(ps.scopes) == 0 {
		return ps.vague, ps.vague
	}
	for s := range ps.scopes.covering(e) {
		watches, sees = true, sees || s.State == roster.WatchSynced || s.State == roster.WatchSyncing
	}
	return watches || ps.vague, sees || ps.vague
}

func (ps *peers) pick(e *entry, found *source.Found) bool {
	for s := range ps.scopes.covering(e) {
		if s.picks(found.Labels, found.Type) {
			return true
		}
	}
	return ps.vague
}

// followRoster follows the peers, the record and imports. It calls heard once
// our own heartbeat is there: no peer should meet an event of ours before it.
func (p *Producer) followRoster(ep *epoch, heard func()) error {
	own := roster.ProducerKey(p.cluster, p.id)
	apply := func(e bus.Entry) (peersChanged bool) {
		switch e.Key {
		case bus.ImportKey:
			if e.Value != nil {
				ep.end(bus.ErrImporting)
			}
		case roster.RecordKey(p.cluster):
			ep.reread = true
			ep.tend.raise()
		case own:
			peersChanged = p.peers.echo(time.Now())
			heard()
		default:
			return p.peers.hear(e, time.Now())
		}
		return peersChanged
	}
	filters := []string{bus.ImportKey, roster.RecordKey(p.cluster), schema.Token(p.cluster) + ".producer.*"}
	return p.bus.Clusters.Watch(ep.ctx, filters, func(entries []bus.Entry) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.peers.live = map[string]*peer{}
		// Its absence is news too.
		apply(bus.Entry{Key: roster.RecordKey(p.cluster)})
		for _, e := range entries {
			apply(e)
		}
		p.peersChanged()
		p.changed.raise()
	}, func(e bus.Entry) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if apply(e) {
			p.peersChanged()
		}
	})
}

// echo notes our own heartbeat, and forgets the peers that have had none.
func (ps *peers) echo(now time.Time) (changed bool) {
	if !ps.echoed.IsZero() && now.Sub(ps.echoed) >= longestEcho {
		ps.settle(now, false)
	}
	ps.echoed = now
	for key, peer := range ps.live {
		if now.Sub(peer.heard) > roster.HeartbeatLife {
			delete(ps.live, key)
			changed = true
		}
	}
	return changed
}

func (ps *peers) hear(e bus.Entry, now time.Time) (changed bool) {
	old := ps.live[e.Key]
	beat, err := bus.Decode[roster.Producer](e)
	if err != nil {
		delete(ps.live, e.Key)
		return old != nil
	}
	ps.live[e.Key] = &peer{beat, now}
	return old == nil || old.WatchesOmitted != beat.WatchesOmitted || !reflect.DeepEqual(old.Watches, beat.Watches)
}

// peersChanged takes up what was left to peers that may be gone now.
func (p *Producer) peersChanged() {
	p.peers.scopes, p.peers.vague = index[*scope]{}, false
	for _, peer := range p.peers.live {
		p.peers.vague = p.peers.vague || peer.WatchesOmitted > 0
		for _, w := range peer.Watches {
			if s := newScope(w); w.State != roster.WatchRefused {
				p.peers.scopes.add(s, &s)
			}
		}
	}
	deferred := p.deferred
	p.deferred = map[*entry]bool{}
	for e := range deferred {
		e.track.Recheck()
		p.advance(e)
	}
}
