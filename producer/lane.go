package producer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/decide"
	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/source"
)

const (
	// Objects in flight at once. One object never has two requests in flight.
	maxPublishing = 256
	maxAsking     = 32

	publishTimeout = 3 * time.Second
	failurePause   = 250 * time.Millisecond
	// conflictPause lets a rival's write, which a replicated stream is still storing, arrive.
	conflictPause = 5 * time.Millisecond
	complainEvery = 30 * time.Second
)

// lane does one sort of I/O, so that a slow API server holds up no publishing.
type lane struct {
	limit, workers int
	waiting        []*entry
	// do is called with the lock held, and releases it while it waits.
	do func(*epoch, *entry, decide.Plan)
}

func (p *Producer) dispatch(l *lane, e *entry) {
	e.busy, l.waiting = true, append(l.waiting, e)
	if l.workers < l.limit {
		l.workers++
		ep := p.epoch
		ep.running.Go(func() { p.work(ep, l) })
	}
}

func (p *Producer) work(ep *epoch, l *lane) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(l.waiting) > 0 && ep.isOpen() {
		e := l.waiting[0]
		if l.waiting = l.waiting[1:]; len(l.waiting) == 0 {
			l.waiting = nil
		}
		// A peer may have done the work while the entry waited.
		l.do(ep, e, p.plan(e))
		e.busy = false
		p.advance(e)
	}
	l.workers--
}

func (p *Producer) unlocked(wait func()) {
	p.mu.Unlock()
	defer p.mu.Lock()
	wait()
}

func (p *Producer) pause(ep *epoch, d time.Duration) {
	p.unlocked(func() { _ = retry.Sleep(ep.ctx, d) }) // The caller sees that the epoch has ended.
}

// publish stores a step, if the subject still ends with the message that it was planned on.
func (p *Producer) publish(ep *epoch, e *entry, plan decide.Plan) {
	if plan.Publish == nil {
		return
	}
	var (
		f   = &flight{step: plan.Publish, after: e.seq}
		o   = p.object(e)
		seq uint64
		err error
	)
	ep.flights[e] = f
	p.unlocked(func() {
		var payload []byte
		if payload, err = f.step.Encode(o); err == nil {
			f.payload.Store(&payload)
			seq, err = p.send(ep.ctx, e.subject, payload, f.after)
		}
	})
	delete(ep.flights, e)
	switch {
	case err == nil:
		if seq > e.seq {
			ep.unechoed[e.subject] = seq
		}
		p.stored(e, f, seq)
	case bus.IsConflict(err):
		p.metrics.conflicts.Inc()
		if e.seq == f.after {
			p.reread(ep, e)
		}
	case ep.isOpen():
		// If it was stored after all, the next attempt conflicts with it.
		p.publishFailed(err)
		p.pause(ep, failurePause)
	}
}

func (p *Producer) send(ctx context.Context, subject string, payload []byte, after uint64) (uint64, error) {
	if !p.connected() {
		return 0, errors.New("not connected to NATS")
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	sent := time.Now()
	ack, err := p.bus.JetStream().PublishMsg(ctx, bus.NewMessage(subject, payload), jetstream.WithExpectLastSequencePerSubject(after))
	if err != nil {
		return 0, err
	}
	p.metrics.published.Observe(time.Since(sent).Seconds())
	return ack.Sequence, nil
}

// stored is told of our own event by its acknowledgement and by its echo, in either order.
func (p *Producer) stored(e *entry, f *flight, seq uint64) {
	if seq > e.seq {
		e.seq = seq
		e.track.Stored(f.step)
	}
	if f.counted {
		return
	}
	f.counted = true
	p.setProblem("")
	p.metrics.events.WithLabelValues(shortType(f.step.Type)).Inc()
	if line := p.log.Debug(); line.Enabled() {
		line.Str("object", p.object(e).Path()).Str("type", shortType(f.step.Type)).Uint64("version", f.step.Version).Msg("published")
	}
}

func (p *Producer) publishFailed(err error) {
	p.metrics.failures.Inc()
	if refused, ok := errors.AsType[*jetstream.APIError](err); ok {
		p.setProblem(fmt.Sprintf("the stream refuses events (%s); if it is full, raise its limit or run `secretbus prune`", refused.Description))
	}
	p.complain(err, "cannot publish; changes wait in memory")
}

func (p *Producer) complain(err error, message string) {
	if time.Since(p.complained) > complainEvery {
		p.complained = time.Now()
		p.log.Warn().Err(err).Int("backlog", p.backlog).Msg(message)
	}
}

// ask gets the API server's word on an object, where the watches and the log disagree.
func (p *Producer) ask(ep *epoch, e *entry, plan decide.Plan) {
	if !plan.Ask {
		return
	}
	via := e.by
	for w := range p.scopes.covering(e) {
		if w.cover() == decide.Synced {
			via = w.session
		}
	}
	var (
		seq, o = e.seq, p.object(e)
		answer decide.Answer
		found  *source.Found
		err    error
	)
	var logged string
	if last := e.track.Last(); last != nil {
		logged = last.UID
	}
	p.unlocked(func() {
		if err = p.identify(ep.ctx); err == nil {
			found, answer.RV, err = p.kube.Lookup(ep.ctx, via.resource, o.Namespace, o.Name)
		}
		if err == nil && logged != "" && (found == nil || found.UID != logged) {
			// Another cluster would give this answer too, so a deletion relies on no earlier check.
			err = p.identifySince(ep.ctx, time.Now())
		}
	})
	switch {
	case !ep.isOpen():
	case err != nil:
		p.complain(err, "cannot confirm a change with the API server")
		p.pause(ep, 4*failurePause)
	case e.seq == seq:
		viewed := e.viewed()
		if found != nil {
			answer.Found, answer.Ours, answer.Peers = &found.Sighting, p.adopt(e, found), p.peers.pick(e, found)
		}
		e.track.Answered(answer, viewed)
	}
}

// adopt reports whether one of our watches picks an object, and leaves the entry in its care.
func (p *Producer) adopt(e *entry, found *source.Found) (ours bool) {
	for w := range p.scopes.covering(e) {
		if w.picks(found.Labels, found.Type) {
			if ours = true; w.cover() == decide.Synced && !e.viewed() {
				e.by = w.session
			}
		}
	}
	return ours
}
