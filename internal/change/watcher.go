// Package change follows one object in the log, and tells a change of its
// content from everything else that makes an event. It only reads: it has no
// durable name, and creates no stream.
package change

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/schema"
)

// Kubernetes allows no other names, so a watch on one would never fire.
var (
	namespaceSyntax = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	nameSyntax      = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`)
	keySyntax       = regexp.MustCompile(`^[A-Za-z0-9._-]{1,253}$`)
)

// Target is a Secret or ConfigMap, and the keys of it that count: all, if none.
type Target struct {
	schema.Object
	Keys []string
}

// Validate refuses a target that cannot exist.
func (t Target) Validate() error {
	switch {
	case !namespaceSyntax.MatchString(t.Namespace):
		return fmt.Errorf("%q is not a namespace: use up to 63 lower-case letters, digits and '-'", t.Namespace)
	case !nameSyntax.MatchString(t.Name):
		return fmt.Errorf("%q is not the name of a %s: use up to 253 lower-case letters, digits, '-' and '.'", t.Name, t.Kind)
	}
	for _, key := range t.Keys {
		if !keySyntax.MatchString(key) {
			return fmt.Errorf("%q is not a key of a %s: use up to 253 letters, digits, '-', '_' and '.'", key, t.Kind)
		}
	}
	return nil
}

// Watcher reports the changes of one target. Its methods are for one goroutine.
type Watcher struct {
	bus     *bus.Bus
	log     zerolog.Logger
	subject string
	tracker tracker
	at      bus.Position
}

// New sends nothing. Unless [Watcher.Start] succeeds, changes count from now,
// going by the times in the events.
func New(js jetstream.JetStream, target Target, log zerolog.Logger) *Watcher {
	log = log.With().Str("object", target.Path()).Logger()
	return &Watcher{
		bus: bus.New(js, log), log: log, subject: target.EventSubject(),
		tracker: tracker{keys: target.Keys, since: time.Now(), late: true},
	}
}

// Start waits for NATS, and takes all that the log holds as history. From then
// on no change is missed, whatever the clocks say.
func (w *Watcher) Start(ctx context.Context) error {
	return retry.Until(ctx, w.log, "NATS", func() error {
		t := tracker{keys: w.tracker.keys, since: w.tracker.since}
		at, err := w.readHistory(ctx, &t)
		switch {
		case errors.Is(err, nats.ErrConnectionClosed):
			return backoff.Permanent(err)
		case errors.Is(err, bus.ErrNotFound), errors.Is(err, jetstream.ErrStreamNotFound):
			w.log.Warn().Str("subject", w.subject).Msg("the log has no event for this object yet; check the name and the cluster, and that a producer watches it")
		case err != nil:
			return err
		}
		w.tracker, w.at = t, at
		return nil
	})
}

func (w *Watcher) readHistory(ctx context.Context, t *tracker) (bus.Position, error) {
	last, err := w.bus.Events.Last(ctx, w.subject)
	if err != nil {
		return bus.Position{}, err
	}
	if e, ok := w.decode(last); ok && informs(e.Data.State) {
		t.remember(e)
		return last.Position, nil
	}
	return last.Position, w.bus.Events.Read(ctx, bus.Query{Subjects: []string{w.subject}}, func(m bus.Message) error {
		if m.After(last.Position) {
			return nil
		}
		if e, ok := w.decode(m); ok && !t.repeats(e) {
			t.remember(e)
		}
		return nil
	})
}

// Run calls signal with each event that brings a change, or ends the pause that
// held one. It returns when ctx ends or the connection is closed for good.
func (w *Watcher) Run(ctx context.Context, signal func(schema.Event)) error {
	for {
		err := w.bus.Events.Follow(ctx, bus.Query{Subjects: []string{w.subject}, After: w.at}, func(m bus.Message) error {
			return w.take(ctx, m, signal)
		})
		if !errors.Is(err, bus.ErrRewound) && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		w.at, w.tracker.rewound = bus.Position{}, true
		if err := w.awaitStream(ctx); err != nil {
			return err
		}
	}
}

func (w *Watcher) take(ctx context.Context, m bus.Message, signal func(schema.Event)) error {
	e, ok := w.decode(m)
	if !ok {
		return nil
	}
	// Asked only here, so that the usual case needs no right on any bucket.
	if e.imported {
		if err := w.bus.AwaitImport(ctx); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
	}
	held := w.tracker.owed
	if w.tracker.next(e) {
		signal(e.Event)
	} else if w.tracker.owed && !held {
		w.log.Info().Str("event", e.ID).Msg("holding a change while the object is paused")
	}
	return nil
}

func (w *Watcher) awaitStream(ctx context.Context) error {
	return retry.Until(ctx, w.log, "a producer to create the log", func() error {
		_, err := w.bus.Events.Info(ctx)
		if errors.Is(err, nats.ErrConnectionClosed) {
			return backoff.Permanent(err)
		}
		return err
	})
}

func (w *Watcher) decode(m bus.Message) (entry, bool) {
	e, err := schema.Decode(w.subject, m.Data)
	if err != nil && !errors.Is(err, schema.ErrUnknownType) {
		w.log.Warn().Uint64("seq", m.Seq).Msg("passing over a message that is no event of this object")
	}
	return entry{Event: e, stored: m.Stored, imported: m.Header.Get(bus.ImportHeader) != ""}, err == nil
}
