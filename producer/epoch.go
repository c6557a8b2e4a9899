package producer

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/source"
)

const epochPause = 100 * time.Millisecond

var errOtherCluster = errors.New("the cluster's identity has changed")

// epoch is one unbroken reading of the log. Whatever casts doubt on what was
// read ends it, and the next starts from nothing. The watches outlive it.
type epoch struct {
	ctx     context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	// tend asks for the record to be looked at.
	tend signal

	// The producer's lock guards the rest.
	opened             bool
	publishing, asking lane
	flights            map[*entry]*flight
	baselines          index[*roster.Baseline]
	recorded           map[string]bool
	// unechoed has, by subject, the events that were acknowledged but not yet read back.
	unechoed map[string]uint64
	// hasEvents says that the log is not empty, and anchored that the record knows.
	hasEvents, anchored bool
	// reread says that the record has been written since it was read.
	reread bool
}

// isOpen reports whether events may be published. ep may be nil.
func (ep *epoch) isOpen() bool { return ep != nil && ep.opened && ep.ctx.Err() == nil }

// serve runs one epoch after another.
func (p *Producer) serve(ctx context.Context) error {
	for first := true; ; first = false {
		err := p.runEpoch(ctx, first)
		if _, refused := errors.AsType[refusal](err); refused || bus.IsFatal(err) || ctx.Err() != nil {
			return err
		}
		p.log.Warn().Err(err).Msg("reading the log again")
		if err := retry.Sleep(ctx, epochPause); err != nil {
			return err
		}
		if err := p.bus.Prepare(ctx); err != nil {
			return err
		}
	}
}

func (p *Producer) runEpoch(ctx context.Context, first bool) error {
	if err := p.awaitImport(ctx); err != nil {
		return err
	}
	ep := &epoch{
		tend: newSignal(), flights: map[*entry]*flight{}, unechoed: map[string]uint64{},
		publishing: lane{limit: maxPublishing, do: p.publish}, asking: lane{limit: maxAsking, do: p.ask},
	}
	ep.ctx, ep.end = context.WithCancelCause(ctx)
	p.mu.Lock()
	p.epoch = ep
	p.mu.Unlock()
	defer p.closeEpoch(ep)

	loaded, heard := make(chan struct{}), make(chan struct{})
	ep.running.Go(func() { ep.end(p.followLog(ep, func() { close(loaded) })) })
	ep.running.Go(func() { ep.end(p.followRoster(ep, sync.OnceFunc(func() { close(heard) }))) })
	ep.running.Go(func() { ep.end(p.checkEchoes(ep)) })
	if first {
		ep.try(retry.Until(ep.ctx, p.log, "the API server", func() error {
			// Rejected credentials are for the watches to report.
			if err := p.identify(ep.ctx); err != nil && source.Explain(err).State != roster.WatchUnauthorized {
				return err
			}
			return nil
		}))
	}
	for _, done := range []chan struct{}{loaded, heard, p.declared} {
		select {
		case <-done:
		case <-ep.ctx.Done():
			return context.Cause(ep.ctx)
		}
	}
	ep.try(p.open(ep, first))
	for {
		select {
		case <-ep.tend:
			ep.try(p.tend(ep))
		case <-ep.ctx.Done():
			return context.Cause(ep.ctx)
		}
	}
}

func (ep *epoch) try(err error) {
	if err != nil {
		ep.end(err)
	}
}

func (p *Producer) awaitImport(ctx context.Context) error {
	if errors.Is(p.bus.CheckImport(ctx), bus.ErrImporting) {
		p.mu.Lock()
		p.setProblem(bus.ErrImporting.Error())
		p.mu.Unlock()
	}
	return p.bus.AwaitImport(ctx)
}

// open starts publishing, once the log proves to be this producer's.
func (p *Producer) open(ep *epoch, first bool) error {
	record, uid, err := p.admit(ep, first)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.uid != uid {
		return errOtherCluster
	}
	p.log.Info().Str("keyId", record.KeyID).Int("objects", len(p.entries)).Msg("read the log")
	ep.opened = true
	ep.setBaselines(record)
	p.setProblem("")
	p.peers.settle(time.Now(), first)
	for _, e := range p.entries {
		p.advance(e)
	}
	for _, w := range p.watches {
		p.sweep(w)
	}
	p.changed.raise()
	return nil
}

func (p *Producer) closeEpoch(ep *epoch) {
	// Under the lock, so that no worker starts after it.
	p.mu.Lock()
	ep.end(nil)
	p.mu.Unlock()
	ep.running.Wait()

	p.mu.Lock()
	defer p.mu.Unlock()
	p.epoch = nil
	clear(p.owed)
	for _, e := range p.entries {
		e.seq, e.busy = 0, false
		e.track.Load(nil)
	}
	// A log that has lost its history cannot show that a watch lags, so they all list again.
	for _, w := range p.watches {
		w.endSession()
	}
	p.changed.raise()
}

// identify stops all publishing if the API server turns out to be another cluster's.
func (p *Producer) identify(ctx context.Context) error { return p.identifySince(ctx, time.Time{}) }

// identifySince takes no answer from before since.
func (p *Producer) identifySince(ctx context.Context, since time.Time) error {
	uid, err := p.kube.Identity(ctx, since)
	p.mu.Lock()
	defer p.mu.Unlock()
	if uid != "" && uid != p.uid {
		if p.uid = uid; p.epoch.isOpen() {
			p.epoch.end(errOtherCluster)
		}
	}
	return err
}
