package natstest

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/testwait"
)

// probeTimeout bounds one request of a wait. A cluster with no leader leaves
// requests unanswered, so the wait has to ask again.
const probeTimeout = 2 * time.Second

// Connect opens a connection that reconnects for ever, and promptly. The
// caller closes it through Conn().
func Connect(url string, opts ...nats.Option) (jetstream.JetStream, error) {
	defaults := []nats.Option{
		nats.MaxReconnects(-1),
		nats.ReconnectWait(25 * time.Millisecond),
		nats.ReconnectJitter(0, 0),
		nats.Timeout(30 * time.Second),
	}
	nc, err := nats.Connect(url, append(defaults, opts...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(30*time.Second))
	if err != nil {
		nc.Close()
		return nil, err
	}
	return js, nil
}

func awaitJetStream(js jetstream.JetStream) error {
	return testwait.Until(context.Background(), "JetStream to answer", func() error {
		if !js.Conn().IsConnected() {
			return nats.ErrDisconnected
		}
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		_, err := js.AccountInfo(ctx)
		return err
	})
}
