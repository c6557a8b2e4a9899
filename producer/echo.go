package producer

import (
	"errors"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/retry"
)

const echoCheckEvery = time.Second

// checkEchoes finds a restore that took only events which were acknowledged but
// not yet read back. The reader cannot: its own place is still in the log.
func (p *Producer) checkEchoes(ep *epoch) error {
	for {
		if err := retry.Sleep(ep.ctx, echoCheckEvery); err != nil {
			return err
		}
		subject, seq := p.anyUnechoed(ep)
		if seq == 0 {
			continue
		}
		m, err := p.bus.Events.Last(ep.ctx, subject)
		if (err == nil || errors.Is(err, bus.ErrNotFound)) && m.Seq < seq {
			return bus.ErrRewound
		}
	}
}

// anyUnechoed picks at random. A lost event stays, so its turn comes.
func (p *Producer) anyUnechoed(ep *epoch) (subject string, seq uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for subject, seq := range ep.unechoed {
		return subject, seq
	}
	return "", 0
}
