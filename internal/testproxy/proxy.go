// Package testproxy is a loopback TCP proxy that breaks connections on demand.
package testproxy

import (
	"net"
	"sync"
	"testing"

	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/testwait"
)

// Proxy forwards connections to one target until it is told to misbehave.
type Proxy struct {
	addr, target string
	workers      sync.WaitGroup

	mu       sync.Mutex
	changed  *sync.Cond
	listener net.Listener // nil while refusing
	stalled  bool
	links    map[*link]struct{}
	accepted int
}

// Listen starts a proxy to target, a host:port. The caller closes it.
func Listen(target string) (*Proxy, error) {
	addr, err := freeport.Addr()
	if err != nil {
		return nil, err
	}
	p := &Proxy{addr: addr, target: target, links: map[*link]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	if err := p.Heal(); err != nil {
		return nil, err
	}
	return p, nil
}

// New starts a proxy that lasts as long as the test.
func New(t testing.TB, target string) *Proxy {
	t.Helper()
	p, err := Listen(target)
	testwait.Must(t, err)
	t.Cleanup(p.Close)
	return p
}

// Addr is the host:port to connect to in place of the target.
func (p *Proxy) Addr() string { return p.addr }

// Accepted counts the connections taken so far.
func (p *Proxy) Accepted() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.accepted
}

// Cut closes the open connections, and drops what a stall was holding.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Refuse cuts the open connections and refuses new ones until Heal.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		_ = p.listener.Close()
		p.listener = nil
	}
	p.cut()
}

// Stall holds back all traffic, on open and new connections, until Heal.
// Neither side sees an error.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled = true
}

// Blackhole silences the open connections for good, as a firewall that has
// forgotten them does. New connections work.
func (p *Proxy) Blackhole() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.silenced = true
	}
}

// Heal ends Refuse and Stall. Traffic that was held back is delivered.
func (p *Proxy) Heal() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled = false
	p.changed.Broadcast()
	if p.listener != nil {
		return nil
	}
	listener, err := net.Listen("tcp", p.addr)
	if err != nil {
		return err
	}
	p.listener = listener
	p.workers.Go(func() { p.accept(listener) })
	return nil
}

// Close ends the proxy, its connections and its goroutines.
func (p *Proxy) Close() {
	p.Refuse()
	p.workers.Wait()
}

func (p *Proxy) cut() {
	for l := range p.links {
		p.drop(l)
	}
}
