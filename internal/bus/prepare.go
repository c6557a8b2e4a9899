package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/retry"
)

// minServer is the first release whose sequence guards can be retried safely.
var minServer = []int{2, 12, 1}

// Prepare waits until the server is up and every stream exists, creating those
// that are missing. It fails only with a [RefusedError], a closed connection,
// or when ctx ends.
func (b *Bus) Prepare(ctx context.Context) error { return b.Await(ctx, 0) }

// Await repeats [Bus.Ensure] until it succeeds or fails for good.
func (b *Bus) Await(ctx context.Context, replicas int) error {
	return retry.Until(ctx, b.log, "NATS", func() error {
		err := b.Ensure(ctx, replicas)
		if IsFatal(err) {
			return backoff.Permanent(err)
		}
		return err
	})
}

// IsFatal reports whether err is one that no waiting mends.
func IsFatal(err error) bool {
	_, refused := errors.AsType[*RefusedError](err)
	return refused || errors.Is(err, nats.ErrConnectionClosed)
}

// Ensure makes one attempt to check the server and the streams, and to create
// what is missing. With replicas above 0 it sets that count on every stream;
// with 0, a new stream takes the count of those that exist.
func (b *Bus) Ensure(ctx context.Context, replicas int) error {
	if err := b.checkServer(); err != nil {
		return err
	}
	var missing []jetstream.StreamConfig
	found := 1
	for _, want := range b.layout() {
		info, err := b.info(ctx, want.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			missing = append(missing, want)
			continue
		}
		if err != nil {
			return err
		}
		have := info.Config
		if err := checkSettings(have, want); err != nil {
			return err
		}
		found = max(found, have.Replicas)
		if replicas > 0 && have.Replicas != replicas {
			have.Replicas = replicas
			if _, err := b.js.UpdateStream(ctx, have); err != nil {
				return fmt.Errorf("set %d replicas on stream %s: %w", replicas, have.Name, err)
			}
		}
	}
	if replicas == 0 {
		replicas = found
	}
	for _, want := range missing {
		want.Replicas = replicas
		if err := b.create(ctx, want); err != nil {
			return err
		}
	}
	return nil
}

// AwaitReplicas blocks until every stream has all its copies. One that was just
// given more does not survive the loss of a node before that.
func (b *Bus) AwaitReplicas(ctx context.Context) error {
	return retry.Until(ctx, b.log, "the replicas", func() error {
		for _, want := range b.layout() {
			info, err := b.info(ctx, want.Name)
			if err != nil {
				return err
			}
			copies := 1
			if info.Cluster != nil {
				for _, peer := range info.Cluster.Replicas {
					if peer.Current {
						copies++
					}
				}
			}
			if copies < info.Config.Replicas {
				return fmt.Errorf("stream %s has %d of %d", want.Name, copies, info.Config.Replicas)
			}
		}
		return nil
	})
}

func (b *Bus) create(ctx context.Context, c jetstream.StreamConfig) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := b.js.CreateStream(ctx, c)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		// The server does not answer a request that permissions forbid.
		return fmt.Errorf("create stream %s: no answer; if this user may not create streams, run `secretbus init` as one who may", c.Name)
	case err != nil:
		return fmt.Errorf("create stream %s: %w", c.Name, plain(err))
	}
	b.log.Info().Str("stream", c.Name).Int("replicas", c.Replicas).Msg("created stream")
	return nil
}

func (b *Bus) info(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := b.js.Stream(ctx, name)
	if domain := b.js.Options().Domain; domain != "" && errors.Is(err, nats.ErrNoResponders) {
		err = fmt.Errorf("JetStream domain %q does not answer; is the name right, and the leaf node connected? (%w)", domain, err)
	} else if errors.Is(err, nats.ErrNoResponders) {
		err = fmt.Errorf("JetStream does not answer; is it enabled on this server? (%w)", err)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, plain(err))
	}
	return stream.CachedInfo(), nil
}

func (b *Bus) checkServer() error {
	nc := b.js.Conn()
	if nc.IsClosed() {
		return errors.Join(nats.ErrConnectionClosed, nc.LastError())
	}
	version, payload := nc.ConnectedServerVersion(), nc.MaxPayload()
	if version == "" {
		if err := nc.LastError(); err != nil {
			return fmt.Errorf("%w: %w", errNotConnected, err)
		}
		return errNotConnected
	}
	if err := checkVersion(version); err != nil {
		return err
	}
	if payload < minMessageBytes {
		return &RefusedError{fmt.Sprintf("NATS setting max_payload is refused: %d bytes would not fit a large object; set it to 1MB or more", payload)}
	}
	return nil
}

func checkVersion(version string) error {
	have := make([]int, 3)
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &have[0], &have[1], &have[2]); err != nil || slices.Compare(have, minServer) < 0 {
		return &RefusedError{fmt.Sprintf("NATS server %s is too old: upgrade it to %d.%d.%d or later",
			version, minServer[0], minServer[1], minServer[2])}
	}
	return nil
}
