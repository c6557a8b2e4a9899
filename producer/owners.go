package producer

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/secretbus/secretbus/internal/demand"
	"github.com/secretbus/secretbus/internal/roster"
)

// Request asks for one named object, or without a Name, for a whole kind.
type Request struct {
	// APIVersion may be left out: it is that of the [Config.OnDemand] entry.
	APIVersion string
	Kind       string
	Namespace  string
	Name       string
}

// owner is who wants a watch. The zero owner is the configuration.
type owner struct {
	name  string
	onBus bool
}

// holding is what one owner asked for.
type holding struct {
	watches []*watch
	refused []roster.Watch
}

// watchSet is the running watches, counted by owner.
type watchSet struct {
	watches map[string]*watch
	scopes  index[*watch]
	owners  map[owner]holding
	// life is what watches run under. It is nil before Run.
	life    context.Context
	stopped bool
}

func newWatchSet() watchSet {
	return watchSet{watches: map[string]*watch{}, scopes: index[*watch]{}, owners: map[owner]holding{}}
}

// Declare replaces all that an owner wants watched; with no requests, it wants
// nothing. A watch starts with its first owner and stops with its last.
//
// If [Config.OnDemand] does not allow a request, Declare says why and changes
// nothing. It does not block, and may be called before Run. Declarations hold
// for this Producer only, and end with it.
func (p *Producer) Declare(name string, requests ...Request) error {
	if name == "" {
		return errors.New("the owner is empty; name whoever needs the watches")
	}
	scopes := make([]scope, len(requests))
	for i, r := range requests {
		var err error
		if scopes[i], err = p.policy.grant(demand.Request(r)); err != nil {
			return fmt.Errorf("cannot watch %s %q in namespace %q: %w", r.Kind, r.Name, r.Namespace, err)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	who := owner{name: name}
	if !p.fits(who, scopes) {
		return errTooManyWatches
	}
	p.own(who, scopes, nil)
	return nil
}

var errTooManyWatches = fmt.Errorf("a producer runs at most %d watches; watch a whole kind instead", demand.MaxWatches)

// fits reports whether the watches stay within their limit once an owner has these.
func (p *Producer) fits(who owner, scopes []scope) bool {
	if len(p.watches)+len(scopes) <= demand.MaxWatches {
		return true
	}
	after := map[string]bool{}
	for key := range p.watches {
		after[key] = true
	}
	for _, w := range p.owners[who].watches {
		if w.owners == 1 {
			delete(after, w.key)
		}
	}
	for _, s := range scopes {
		after[s.Key()] = true
	}
	return len(after) <= max(demand.MaxWatches, len(p.watches))
}

func (p *Producer) followDeclarations(ctx context.Context) error {
	return demand.Follow(ctx, p.bus, p.cluster, p.declareFromBus, sync.OnceFunc(func() { close(p.declared) }))
}

// declareFromBus grants what it can, and keeps a reason for each of the rest.
func (p *Producer) declareFromBus(d demand.Stored) {
	if d.Fault != nil {
		p.log.Warn().Err(d.Fault).Str("key", d.Key).Msg("refused a declaration")
	}
	var (
		scopes  []scope
		refused []roster.Watch
	)
	refuse := func(w roster.Watch, reason error) {
		w.State, w.Reason = roster.WatchRefused, reason.Error()
		refused = append(refused, w)
	}
	for _, r := range d.Watches {
		if s, err := p.policy.grant(r); err != nil {
			refuse(roster.Watch{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}, err)
		} else {
			scopes = append(scopes, s)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	who := owner{d.Key, true}
	if !p.fits(who, scopes) {
		// What runs already goes on.
		asked := scopes
		scopes = nil
		for _, s := range asked {
			if p.watches[s.Key()] != nil {
				scopes = append(scopes, s)
			} else {
				refuse(s.Watch, errTooManyWatches)
			}
		}
	}
	if len(refused) > 0 && len(refused) != len(p.owners[who].refused) {
		p.log.Warn().Str("owner", d.Owner).Int("watches", len(refused)).Str("reason", refused[0].Reason).Msg("refused declared watches")
	}
	p.own(who, scopes, refused)
}

// own replaces an owner's watches. Those that it keeps are not disturbed.
func (p *Producer) own(who owner, scopes []scope, refused []roster.Watch) {
	held := holding{refused: refused}
	taken := map[*watch]bool{}
	for _, s := range scopes {
		if w := p.watchFor(s); !taken[w] {
			taken[w], held.watches = true, append(held.watches, w)
			w.owners++
		}
	}
	for _, w := range p.owners[who].watches {
		if w.owners--; w.owners == 0 {
			p.release(w)
		}
	}
	if p.owners[who] = held; len(scopes)+len(refused) == 0 {
		delete(p.owners, who)
	}
	p.changed.raise()
}

func (p *Producer) watchFor(s scope) *watch {
	key := s.Key()
	if p.watches[key] == nil {
		w := &watch{scope: s, key: key}
		p.watches[key] = w
		p.scopes.add(s, w)
		p.start(w)
	}
	return p.watches[key]
}

func (p *Producer) release(w *watch) {
	delete(p.watches, w.key)
	p.scopes.remove(w.scope, w)
	if w.stop != nil {
		w.stop()
	}
	w.endSession()
	w.rejected = false
	p.sweep(w)
}

// startWatches reports false if it has been called before.
func (p *Producer) startWatches(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life != nil {
		return false
	}
	p.life = ctx
	for _, w := range p.watches {
		p.start(w)
	}
	return true
}

func (p *Producer) start(w *watch) {
	if p.life != nil && !p.stopped {
		ctx, stop := context.WithCancel(p.life)
		w.stop = stop
		p.watching.Go(func() { p.keep(ctx, w) })
	}
}

// stopWatches waits for the watches, whose life has ended.
func (p *Producer) stopWatches() {
	p.mu.Lock()
	p.stopped = true
	p.mu.Unlock()
	p.watching.Wait()
}
