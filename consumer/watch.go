package consumer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/change"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/schema"
)

// Watch names the object that [CancelOnChange] or [Updates] follows. Namespace
// and Name are required.
//
// A change is new content, a deletion or a creation. History, edits of metadata,
// a new fingerprint key and a rebuilt log are none. While the object is paused,
// changes are held. A watch has no durable name, so every replica of a service
// sees every change.
type Watch struct {
	// Cluster is the cluster that holds the object: "default" if empty.
	Cluster string
	// Kind is "Secret", the default, or "ConfigMap".
	Kind      string
	Namespace string
	Name      string
	// Keys, if set, are the only keys whose change, coming or going counts.
	Keys []string
	// Logger is silent if zero.
	Logger zerolog.Logger
}

// ChangeError is the cause of a context that [CancelOnChange] has cancelled.
type ChangeError struct {
	// Event brought the change, or ended the pause that held it.
	Event schema.Event
}

func (e *ChangeError) Error() string {
	if state := e.Event.Data.State; state == schema.StateGone || state == schema.StateAbsent {
		return e.Event.Data.Path() + " was deleted"
	}
	return e.Event.Data.Path() + " changed"
}

// CancelOnChange returns a context that is cancelled at the watched object's
// next change, with a [*ChangeError] as its [context.Cause]. If the connection
// is closed for good, that error is the cause instead. Call cancel when done.
//
// It blocks until NATS answers or ctx ends. No change after its return is
// missed, so call it first and read the Secret second.
func CancelOnChange(ctx context.Context, js jetstream.JetStream, w Watch) (_ context.Context, cancel context.CancelFunc, _ error) {
	watcher, err := w.start(ctx, js)
	if err != nil {
		return nil, nil, err
	}
	ctx, end := context.WithCancelCause(ctx)
	go func() {
		end(watcher.Run(ctx, func(e schema.Event) { end(&ChangeError{Event: e}) }))
	}()
	return ctx, func() { end(nil) }, nil
}

// Updates returns a channel that gives an event after each change of the
// watched object. Changes that come faster than they are received merge into
// the newest. The channel is closed when ctx ends, or the connection is closed
// for good.
//
// It blocks until NATS answers or ctx ends. No change after its return is
// missed, so call it first and read the Secret second.
func Updates(ctx context.Context, js jetstream.JetStream, w Watch) (<-chan schema.Event, error) {
	watcher, err := w.start(ctx, js)
	if err != nil {
		return nil, err
	}
	updates := make(chan schema.Event, 1)
	go func() {
		defer close(updates)
		err := watcher.Run(ctx, func(e schema.Event) {
			select {
			case <-updates:
			default:
			}
			updates <- e // there is room: nobody else sends
		})
		if ctx.Err() == nil {
			w.Logger.Error().Err(err).Msg("no more updates")
		}
	}()
	return updates, nil
}

func (w Watch) start(ctx context.Context, js jetstream.JetStream) (*change.Watcher, error) {
	kind, err := kinds.Parse("", cmp.Or(w.Kind, kinds.Secret.Name))
	if err != nil || (kind != kinds.Secret && kind != kinds.ConfigMap) {
		return nil, fmt.Errorf("watch: kind %q is not Secret or ConfigMap; use a Consumer for other kinds", w.Kind)
	}
	target := change.Target{
		Object: schema.Object{
			Cluster: cmp.Or(w.Cluster, "default"), APIVersion: kind.APIVersion, Kind: kind.Name,
			Namespace: w.Namespace, Name: w.Name,
		},
		Keys: slices.Clone(w.Keys),
	}
	if err := target.Validate(); err != nil {
		return nil, fmt.Errorf("watch: %w", err)
	}
	watcher := change.New(js, target, w.Logger)
	if err := watcher.Start(ctx); err != nil {
		return nil, fmt.Errorf("watch %s: %w", target.Path(), err)
	}
	return watcher, nil
}
