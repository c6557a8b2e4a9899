package producer

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/decide"
	"github.com/secretbus/secretbus/schema"
)

// flight is an event on its way to the log.
type flight struct {
	step  *decide.Step
	after uint64
	// payload lets the event's echo be known without decoding it.
	payload atomic.Pointer[[]byte]
	counted bool
}

func (p *Producer) subjects() string { return schema.Filter{Cluster: p.cluster}.EventSubject() }

// followLog keeps each entry's last event up to date, until the epoch ends.
func (p *Producer) followLog(ep *epoch, loaded func()) error {
	query := bus.Query{Subjects: []string{p.subjects()}, LastPerSubject: true, AwaitImport: true, CaughtUp: loaded}
	return p.bus.Events.Follow(ep.ctx, query, func(m bus.Message) error {
		if p.known(ep, m) {
			return nil
		}
		event, err := p.decode(ep, m)
		if err != nil {
			return err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		e := p.entries[m.Subject]
		if event != nil {
			e = p.entry(m.Subject, event.Data.Object)
		}
		if e != nil && m.Seq > e.seq {
			p.learn(ep, e, m.Seq, event)
			p.advance(e)
		}
		return nil
	})
}

// known takes in our own events, and passes over what has been read before.
func (p *Producer) known(ep *epoch, m bus.Message) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !ep.hasEvents {
		ep.hasEvents = true
		ep.tend.raise()
	}
	if m.Seq >= ep.unechoed[m.Subject] {
		delete(ep.unechoed, m.Subject)
	}
	e := p.entries[m.Subject]
	if e == nil {
		return false
	}
	if f := ep.flights[e]; f != nil {
		if sent := f.payload.Load(); sent != nil && bytes.Equal(*sent, m.Data) {
			p.stored(e, f, m.Seq)
		}
	}
	return m.Seq <= e.seq
}

// decode returns the message's event. For junk it returns the last one before it, or nil.
func (p *Producer) decode(ep *epoch, m bus.Message) (*schema.Event, error) {
	event, err := schema.Decode(m.Subject, m.Data)
	if err == nil {
		return &event, nil
	}
	p.log.Debug().Uint64("seq", m.Seq).Msg("passing over a message that is no event")
	// Should this find a later event, no harm is done: the guard on the junk's sequence fails.
	if event, _, err = p.bus.Latest(ep.ctx, m.Subject); errors.Is(err, bus.ErrNotFound) {
		return nil, nil
	}
	return &event, err
}

// learn sets an entry's last message, which another producer may have written.
func (p *Producer) learn(ep *epoch, e *entry, seq uint64, event *schema.Event) {
	e.seq = seq
	if event == nil {
		return
	}
	last := decide.FromEvent(event)
	if !ep.opened {
		e.track.Load(last)
		return
	}
	if last.Live() && !p.terms.accepts(last.KeyID) {
		ep.end(errors.New("another producer publishes under another key"))
	}
	e.track.Follow(last, decide.Now())
}

// reread fetches what a publish conflicted with, rather than wait for it.
func (p *Producer) reread(ep *epoch, e *entry) {
	var (
		known = e.seq
		m     bus.Message
		event *schema.Event
		err   error
	)
	p.unlocked(func() {
		if m, err = p.bus.Events.Last(ep.ctx, e.subject); err == nil && m.Seq > known {
			event, err = p.decode(ep, m)
		}
	})
	switch {
	case err != nil && !errors.Is(err, bus.ErrNotFound):
		p.pause(ep, failurePause)
	case m.Seq < known:
		ep.end(bus.ErrRewound)
	case m.Seq > e.seq:
		p.learn(ep, e, m.Seq, event)
	case m.Seq == known:
		p.pause(ep, conflictPause)
	}
}

// logKeys lists the fingerprint keys of the objects that exist, or if there are
// none and no record says better, of those that did.
func (p *Producer) logKeys(recorded bool) []string {
	live, past := map[string]bool{}, map[string]bool{}
	for _, e := range p.entries {
		switch last := e.track.Last(); {
		case last == nil || last.KeyID == "":
		case last.Live():
			live[last.KeyID] = true
		default:
			past[last.KeyID] = true
		}
	}
	if len(live) == 0 && !recorded {
		live = past
	}
	return slices.Sorted(maps.Keys(live))
}
