package consumer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/retry"
)

// Consumer is one instance of a named, durable reader of the log.
type Consumer struct {
	config  Config
	handler Handler
	bus     *bus.Bus
	ledger  *ledger.Ledger
	log     zerolog.Logger
	metrics *metrics

	instance string
	ready    chan struct{}
	setReady func()
	handled  recent
	// quiet thins out the log lines that every object would repeat in an outage.
	quiet zerolog.BurstSampler
	// known is the newest state that this instance has seen. It outlives a bus
	// that loses the stored one.
	known *ledger.State
	// knownHeld is the held work that goes with known, if that is this instance's own.
	knownHeld map[string]ledger.Held
}

// New checks the configuration and returns a consumer. It sends nothing.
func New(js jetstream.JetStream, config Config, handler Handler) (*Consumer, error) {
	if js == nil || handler == nil {
		return nil, errors.New("consumer: a JetStream connection and a handler are required")
	}
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("consumer: %w", err)
	}
	config = config.withDefaults()
	m, err := newMetrics(config)
	if err != nil {
		return nil, fmt.Errorf("consumer: %w", err)
	}
	log := config.Logger.With().Str("consumer", config.Name).Logger()
	b := bus.New(js, log)
	// The host name only helps people to find the active instance.
	host, _ := os.Hostname()
	c := &Consumer{
		config: config, handler: handler, bus: b, log: log, metrics: m,
		ledger:   ledger.New(b, config.Cluster, config.Name),
		instance: host + "-" + rand.Text()[:8],
		ready:    make(chan struct{}),
		quiet:    zerolog.BurstSampler{Burst: 5, Period: time.Minute},
	}
	c.setReady = sync.OnceFunc(func() { close(c.ready) })
	return c, nil
}

// Ready is closed once the consumer is receiving or standing by. It misses no
// event stored after that.
func (c *Consumer) Ready() <-chan struct{} { return c.ready }

// Run consumes until ctx ends, then lets the calls under way finish and returns
// nil. It waits for NATS whenever that is away, and creates missing streams. It
// fails only if the server's setup would break a promise, or the connection is
// closed. Call it once.
func (c *Consumer) Run(ctx context.Context) error {
	for {
		l, state, err := c.acquire(ctx)
		if err == nil {
			err = newSession(c, l, state).run(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case bus.IsFatal(err):
			return err
		}
		c.log.Warn().Err(err).Msg("stopped receiving; starting again")
		if retry.Sleep(ctx, standbyPoll) != nil {
			return nil
		}
	}
}
