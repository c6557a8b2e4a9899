package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/testwait"
)

const (
	ballastSubject = "chaos.ballast"
	// headroom keeps the new limit above what is stored by the time it applies.
	// A limit below that would make the server evict events.
	headroom     = 2 << 20
	leastBallast = 64
)

// fill gives the stream a limit, and uses up the room with ballast until no event fits.
func fill(ctx context.Context, f *fault) error {
	err := f.editStream(ctx, func(info *jetstream.StreamInfo) { info.Config.MaxBytes = int64(info.State.Bytes) + headroom })
	if err != nil {
		return err
	}
	size := headroom / 4
	err = testwait.Until(ctx, "the stream to be full", func() error {
		ctx, cancel := context.WithTimeout(ctx, natsTimeout)
		defer cancel()
		for size >= leastBallast {
			_, err := f.js.Publish(ctx, ballastSubject, make([]byte, size))
			if err != nil && !strings.Contains(err.Error(), "maximum bytes exceeded") {
				return err
			} else if err != nil {
				size /= 2
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	f.report("the stream is full")
	return errors.Join(sleep(ctx, time.Second), f.hold(ctx, briefHold), f.dropBallast(ctx),
		f.editStream(ctx, func(info *jetstream.StreamInfo) { info.Config.MaxBytes = -1 }))
}

func (r *rig) addBallastSubject(ctx context.Context) error {
	return r.editStream(ctx, func(info *jetstream.StreamInfo) {
		info.Config.Subjects = []string{info.Config.Subjects[0], ballastSubject}
	})
}

func (r *rig) editStream(ctx context.Context, edit func(*jetstream.StreamInfo)) error {
	return testwait.Until(ctx, "the stream's settings to change", func() error {
		ctx, cancel := context.WithTimeout(ctx, natsTimeout)
		defer cancel()
		info, err := r.streamInfo(ctx, eventStream)
		if err != nil {
			return err
		}
		edit(info)
		_, err = r.js.UpdateStream(ctx, info.Config)
		return err
	})
}

func (r *rig) dropBallast(ctx context.Context) error {
	return testwait.Until(ctx, "the ballast to go", func() error {
		ctx, cancel := context.WithTimeout(ctx, natsTimeout)
		defer cancel()
		stream, err := r.js.Stream(ctx, eventStream)
		if err != nil {
			return err
		}
		return stream.Purge(ctx, jetstream.WithPurgeSubject(ballastSubject))
	})
}
