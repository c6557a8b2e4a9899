package workload

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/internal/retry"
)

const (
	pageSize    = 250
	pageTimeout = time.Minute
	// watchLife is the least time for which a watch is asked to last.
	watchLife = 5 * time.Minute

	outagePause  = time.Second
	installPause = 5 * time.Second
	// Refusals are retried ever more slowly, since each is a line in the audit log.
	longestRefusalPause = 30 * time.Second
)

var errWatchEnded = errors.New("the watch ended at once")

// Run keeps the cache up to date until ctx ends.
//
// It does not use client-go's reflector, which hides a refused connection,
// backs off for up to a minute, and holds a whole list before trimming it.
func (c *Cache) Run(ctx context.Context) {
	c.mu.RLock()
	scopes := slices.Collect(maps.Keys(c.scopes))
	c.mu.RUnlock()
	var watches sync.WaitGroup
	for _, s := range scopes {
		watches.Go(func() { c.follow(ctx, s) })
	}
	watches.Wait()
}

func (c *Cache) follow(ctx context.Context, s scope) {
	refusalPause := outagePause
	for {
		version, err := c.list(ctx, s)
		for err == nil {
			version, err = c.watch(ctx, s, version)
		}
		pause := outagePause
		switch {
		case ctx.Err() != nil:
			return
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err):
			err = errWatchEnded
		case s.kind == Rollout && apierrors.IsNotFound(err):
			err, pause = errNotInstalled, installPause
			c.replace(s, nil)
		case Away(err) && errors.Is(c.watchError(s.kind, s.namespace), errNotInstalled):
			// The other watches tell whether there is an outage.
			err, pause = errNotInstalled, installPause
		case !Away(err):
			pause, refusalPause = refusalPause, min(2*refusalPause, longestRefusalPause)
		}
		c.report(s, err)
		if retry.Sleep(ctx, pause) != nil {
			return
		}
	}
}

func (c *Cache) request(s scope, options metav1.ListOptions) *rest.Request {
	return c.client.rest(s.kind).Get().NamespaceIfScoped(s.namespace, s.namespace != "").Resource(s.kind.resource()).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// list reads a scope afresh, summarizing page by page, and returns its version.
func (c *Cache) list(ctx context.Context, s scope) (string, error) {
	if s.kind == Rollout {
		// Anyone may ask this, so a cluster without Argo needs no rights on Rollouts.
		if err := c.client.argo.Get().Timeout(requestTimeout).Do(ctx).Error(); apierrors.IsNotFound(err) {
			return "", err
		}
	}
	found := map[Key]*Workload{}
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page := s.kind.newList()
		if err := c.request(s, options).Timeout(pageTimeout).Do(ctx).Into(page); err != nil {
			return "", err
		}
		err := meta.EachListItem(page, func(object runtime.Object) error {
			w, err := Summarize(object, c.client.reloader)
			if err == nil {
				found[w.Key] = w
			}
			return err
		})
		if err != nil {
			return "", err
		}
		listed, err := meta.ListAccessor(page)
		if err != nil {
			return "", err
		}
		if options.Continue = listed.GetContinue(); options.Continue == "" {
			c.replace(s, found)
			return listed.GetResourceVersion(), nil
		}
	}
}

// replace makes a list the truth, even where it is older than the cache, as it
// is after etcd has been restored.
func (c *Cache) replace(s scope, found map[Key]*Workload) {
	for _, w := range c.Select(func(w *Workload) bool { return s.holds(w.Key) && found[w.Key] == nil }) {
		c.update(w.Key, func(*Workload) *Workload { return nil })
	}
	for key, w := range found {
		c.update(key, func(*Workload) *Workload { return w })
	}
}

// watch applies changes until the server ends the watch, and returns the version reached.
func (c *Cache) watch(ctx context.Context, s scope, version string) (string, error) {
	life := watchLife + rand.N(watchLife) //nolint:gosec // jitter
	ctx, cancel := context.WithTimeout(ctx, life+requestTimeout)
	defer cancel()
	options := metav1.ListOptions{Watch: true, ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(life.Seconds()))}
	began := time.Now()
	stream, err := c.request(s, options).Watch(ctx)
	if err != nil {
		return "", err
	}
	defer stream.Stop()
	c.report(s, nil)
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		w, err := Summarize(event.Object, c.client.reloader)
		if err != nil {
			return "", err
		}
		version = w.ResourceVersion
		c.apply(event.Type, w)
	}
	if time.Since(began) < outagePause {
		return "", errWatchEnded
	}
	return version, nil
}

func (c *Cache) apply(what watch.EventType, w *Workload) {
	if what == watch.Bookmark {
		return
	}
	if what == watch.Added {
		w.Birth.Seen, w.Birth.Exact = time.Now(), true
	}
	c.update(w.Key, func(cached *Workload) *Workload {
		if what == watch.Deleted && cached != nil && cached.UID == w.UID {
			return nil
		}
		if what == watch.Deleted {
			return cached
		}
		return newer(cached, w)
	})
}
