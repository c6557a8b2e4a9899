package workload

import (
	"errors"
	"fmt"
)

var (
	errNotListed    = errors.New("not listed yet")
	errNotInstalled = errors.New("the kind is not installed")
	errOutside      = errors.New("the namespace is not among restart.namespaces")
)

// scope is what one watch sees: a kind in one namespace, or in all.
type scope struct {
	kind      Kind
	namespace string
}

func (s scope) String() string {
	if s.namespace == "" {
		return s.kind.resource() + " in all namespaces"
	}
	return s.kind.resource() + " in namespace " + s.namespace
}

func (s scope) holds(key Key) bool {
	return key.Kind == s.kind && (s.namespace == "" || s.namespace == key.Namespace)
}

// Ready is closed once each kind has been listed in each namespace, or the API
// server has said why not.
func (c *Cache) Ready() <-chan struct{} { return c.ready }

// Behind returns an error while the API server is away, so that the cache may
// lack workloads of the namespace. A kind that it forbids does not count.
func (c *Cache) Behind(namespace string) error {
	for kind := range kindTable {
		if err := c.watchError(Kind(kind), namespace); outage(err) {
			return fmt.Errorf("cannot watch workloads: %w", err)
		}
	}
	return nil
}

// Hidden returns an error if the cache is not allowed to see a workload.
func (c *Cache) Hidden(key Key) error {
	if err := c.watchError(key.Kind, key.Namespace); err != nil && !outage(err) && !errors.Is(err, errNotInstalled) {
		return err
	}
	return nil
}

// Refused counts the watches that the API server refuses.
func (c *Cache) Refused() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	n := 0
	for _, err := range c.scopes {
		if err != nil && !Away(err) {
			n++
		}
	}
	return n
}

func outage(err error) bool {
	return Away(err) && !errors.Is(err, errNotInstalled) && !errors.Is(err, errOutside)
}

func (c *Cache) watchError(kind Kind, namespace string) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, s := range []scope{{kind, ""}, {kind, namespace}} {
		if err, watched := c.scopes[s]; watched {
			return err
		}
	}
	return errOutside
}

// report records how a watch stands, and logs a change.
func (c *Cache) report(s scope, err error) {
	c.mu.Lock()
	before := c.scopes[s]
	c.scopes[s] = err
	if c.starting[s] && !outage(err) {
		if delete(c.starting, s); len(c.starting) == 0 {
			close(c.ready)
		}
	}
	c.mu.Unlock()

	first := errors.Is(before, errNotListed)
	switch {
	case err == nil && before != nil && !first:
		c.log.Info().Msg("watching " + s.String())
	case err == nil, errors.Is(err, errNotInstalled):
	case !first && before != nil && !errors.Is(before, errNotInstalled) && outage(before) == outage(err):
		// It has been said.
	case outage(err):
		c.log.Warn().Err(err).Msg("waiting for the API server, to watch " + s.String())
	default:
		c.log.Warn().Err(err).Msg("cannot watch " + s.String() + ", so none is rolled; grant get, list, watch and patch, or set restart.namespaces")
	}
}
