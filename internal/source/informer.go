package source

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/secretbus/secretbus/internal/decide"
	"github.com/secretbus/secretbus/internal/roster"
)

// Sink receives what an informer finds.
type Sink struct {
	// See is called with each sighting, in order. It may keep the item.
	See func(*Item)
	// Share, if set, is called with each item of a list as it arrives. See gets
	// them only once the list is whole, and until then they should hold no copies.
	Share func(*Item)
	// Synced is called once, after the list, with the server's time at its start.
	Synced func(started time.Time)
	// Verify is called before a broken watch goes on; an error ends it instead.
	Verify func(context.Context) error
}

// run is the life of one informer: one list, and the watch that follows it.
// Left alone, an informer would hide failures and back off for up to a minute,
// so the first failure ends the run.
type run struct {
	client   *Client
	resource Resource
	watch    roster.Watch
	sink     Sink
	fail     context.CancelCauseFunc
	streams  sync.WaitGroup

	// The informer makes its requests one after another, which orders these.
	started time.Time
	listed  bool
	broken  bool
}

// Inform lists and watches until ctx ends or something fails, and returns why.
// It leaves nothing running.
func (c *Client) Inform(ctx context.Context, r Resource, w roster.Watch, sink Sink) *Error {
	ctx, fail := context.WithCancelCause(quiet(ctx))
	defer fail(nil)
	if sink.Share == nil {
		sink.Share = func(*Item) {}
	}
	run := &run{client: c, resource: r, watch: w, sink: sink, fail: fail}
	see := func(object any) {
		// A tombstone would need a second list, which a run never makes.
		if item, ok := object.(*Item); ok {
			sink.See(item)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		Logger:        new(logr.Discard()),
		ListerWatcher: &cache.ListWatch{ListWithContextFunc: run.list, WatchFuncWithContext: run.open},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: see, UpdateFunc: func(_, object any) { see(object) }, DeleteFunc: see,
		},
	})
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(ctx) })
	select {
	case <-informer.HasSyncedChecker().Done():
		sink.Synced(run.started)
	case <-ctx.Done():
	}
	running.Wait()
	run.streams.Wait()
	return Explain(context.Cause(ctx))
}

// end stops the run, and returns an error that the informer will not retry.
func (r *run) end(err error) error {
	f := Explain(err)
	r.fail(f)
	return f
}

// list serves where lists cannot be streamed. It ignores the informer's
// options, which would allow a stale answer.
func (r *run) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	if r.listed {
		return nil, r.end(errRelist)
	}
	r.started = r.client.serverTime()
	list, err := r.client.list(ctx, r.resource, r.watch, r.sink.Share)
	if err != nil {
		return nil, r.end(err)
	}
	r.listed, r.broken = true, false
	return list, nil
}

// verify makes sure that a watch which broke off can go on from rv. A cluster
// that was restored meanwhile would accept it, and then say nothing.
func (r *run) verify(ctx context.Context, rv string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := r.sink.Verify(ctx); err != nil {
		return err
	}
	w := r.watch
	w.Selector = ""
	list, err := r.client.page(ctx, r.resource, w, metav1.ListOptions{Limit: 1}, func(metav1.Object) error { return nil })
	if err != nil {
		return err
	}
	if order, _ := decide.CompareRV(list.GetResourceVersion(), rv); order < 0 {
		return errRelist
	}
	return nil
}
