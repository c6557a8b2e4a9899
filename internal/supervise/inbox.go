package supervise

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/change"
	"github.com/secretbus/secretbus/schema"
)

// startWait is the longest that a slow NATS delays the command's first start.
const startWait = 2 * time.Second

// inbox counts the changes of all targets, and never blocks their watchers.
type inbox struct {
	ready chan struct{}

	mu    sync.Mutex
	count int
	last  schema.Event
}

// watch returns once each target's history is known, or cannot be had now.
func watch(ctx context.Context, js jetstream.JetStream, targets []change.Target, log zerolog.Logger) *inbox {
	in := &inbox{ready: make(chan struct{}, 1)}
	first, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	var started sync.WaitGroup
	for _, target := range targets {
		started.Add(1)
		go func() {
			w := change.New(js, target, log)
			if !js.Conn().IsConnected() || w.Start(first) != nil {
				log.Warn().Str("object", target.Path()).Msg("NATS is away: starting the command, and catching up when it is back")
			}
			started.Done()
			if err := w.Run(ctx, in.add); ctx.Err() == nil {
				log.Error().Err(err).Str("object", target.Path()).Msg("no longer watching; the command keeps running")
			}
		}()
	}
	started.Wait()
	return in
}

func (in *inbox) add(e schema.Event) {
	in.mu.Lock()
	in.count++
	in.last = e
	in.mu.Unlock()
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

// take returns how many changes came since the last call, and the newest.
func (in *inbox) take() (int, schema.Event) {
	in.mu.Lock()
	defer in.mu.Unlock()
	n := in.count
	in.count = 0
	return n, in.last
}
