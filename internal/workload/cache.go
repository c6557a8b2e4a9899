package workload

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/rs/zerolog"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// ErrStale says that a workload had changed, been replaced or gone since it was
// cached. The cache is now up to date on it: look again.
var ErrStale = errors.New("the workload changed meanwhile")

// Cache holds a summary of every workload in some namespaces, indexed by the
// sources that it may follow. It includes the effect of its own patches at once.
type Cache struct {
	client  *Client
	log     zerolog.Logger
	changed func(before, after *Workload)
	ready   chan struct{}

	mu        sync.RWMutex
	workloads map[Key]*Workload
	index     map[indexKey]map[Key]struct{}
	scopes    map[scope]error // why each cannot be seen, or nil
	starting  map[scope]bool
}

// indexKey with no name holds the workloads that follow regular expressions.
type indexKey struct {
	namespace string
	source    Source
}

// NewCache sends nothing. No namespaces means all. changed is called after each
// change, with nil for a workload that was or is not there; it must not block.
func NewCache(client *Client, namespaces []string, log zerolog.Logger, changed func(before, after *Workload)) *Cache {
	c := &Cache{
		client: client, log: log, changed: changed, ready: make(chan struct{}),
		workloads: map[Key]*Workload{}, index: map[indexKey]map[Key]struct{}{},
		scopes: map[scope]error{}, starting: map[scope]bool{},
	}
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		for kind := range kindTable {
			s := scope{Kind(kind), namespace}
			c.scopes[s], c.starting[s] = errNotListed, true
		}
	}
	return c
}

// Get returns a workload, or nil.
func (c *Cache) Get(key Key) *Workload {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.workloads[key]
}

// MayFollow returns the workloads to ask [Workload.Follows] about a source.
func (c *Cache) MayFollow(namespace string, s Source) []Key {
	c.mu.RLock()
	defer c.mu.RUnlock()
	byName := c.index[indexKey{namespace, s}]
	keys := slices.Collect(maps.Keys(byName))
	for key := range c.index[indexKey{namespace: namespace}] {
		if _, listed := byName[key]; !listed {
			keys = append(keys, key)
		}
	}
	return keys
}

// Select returns the workloads that pass the test.
func (c *Cache) Select(pass func(*Workload) bool) []*Workload {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var found []*Workload
	for _, w := range c.workloads {
		if pass(w) {
			found = append(found, w)
		}
	}
	return found
}

// Roll patches the record onto a workload. That is its only request, unless
// the patch is rejected and it has to learn whether that is [ErrStale].
func (c *Cache) Roll(ctx context.Context, w *Workload, r Record) error {
	patched, err := c.client.patch(ctx, w, r)
	if err == nil {
		c.refresh(w, patched)
		return nil
	}
	// A failed test is answered like any other invalid patch.
	if !apierrors.IsInvalid(err) && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return err
	}
	current, getErr := c.client.get(ctx, w.Key)
	switch {
	case apierrors.IsNotFound(getErr):
		current = nil
	case getErr != nil:
		return getErr
	case w.sameGuard(current):
		return err
	}
	c.refresh(w, current)
	return ErrStale
}

// refresh takes in an answer about w, unless the watch has since seen w go.
func (c *Cache) refresh(w, current *Workload) {
	c.update(w.Key, func(cached *Workload) *Workload {
		if cached == nil || cached.UID != w.UID {
			return cached
		}
		return newer(cached, current)
	})
}

// newer picks between a cached summary and one just received, either of which may be nil.
func newer(cached, received *Workload) *Workload {
	if cached != nil && received != nil {
		if order, err := resourceversion.CompareResourceVersion(received.ResourceVersion, cached.ResourceVersion); err == nil && order <= 0 {
			return cached
		}
	}
	return received
}

func (c *Cache) update(key Key, choose func(cached *Workload) *Workload) {
	c.mu.Lock()
	before := c.workloads[key]
	after := choose(before)
	if after == before {
		c.mu.Unlock()
		return
	}
	for _, k := range indexKeys(before) {
		if delete(c.index[k], key); len(c.index[k]) == 0 {
			delete(c.index, k)
		}
	}
	for _, k := range indexKeys(after) {
		if c.index[k] == nil {
			c.index[k] = map[Key]struct{}{}
		}
		c.index[k][key] = struct{}{}
	}
	if before != nil && after != nil && before.UID == after.UID {
		after.inherit(before)
	}
	if c.workloads[key] = after; after == nil {
		delete(c.workloads, key)
	}
	c.mu.Unlock()
	c.changed(before, after)
}

func indexKeys(w *Workload) []indexKey {
	if w == nil {
		return nil
	}
	var keys []indexKey
	for _, s := range w.Sources() {
		keys = append(keys, indexKey{w.Namespace, s})
	}
	if w.FollowsPatterns() {
		keys = append(keys, indexKey{namespace: w.Namespace})
	}
	return keys
}
