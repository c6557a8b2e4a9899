package testproxy

import "net"

// link is a client's connection and the proxy's own to the target. The proxy's
// mutex guards its flags.
type link struct {
	client, server    net.Conn
	silenced, dropped bool
}

func (p *Proxy) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", p.target)
		if err != nil {
			_ = client.Close()
			continue
		}
		p.open(listener, &link{client: client, server: server})
	}
}

func (p *Proxy) open(from net.Listener, l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != from { // Refuse came between the accept and now.
		p.drop(l)
		return
	}
	p.accepted++
	p.links[l] = struct{}{}
	p.workers.Go(func() { p.forward(l, l.client, l.server) })
	p.workers.Go(func() { p.forward(l, l.server, l.client) })
}

func (p *Proxy) forward(l *link, from, to net.Conn) {
	buf := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buf)
		// A stall holds back the end of the connection as well as its data.
		if !p.awaitPassage(l) {
			return
		}
		if _, err := to.Write(buf[:n]); err != nil || readErr != nil {
			break
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(l)
}

// awaitPassage blocks while traffic is held, and reports whether l is still open.
func (p *Proxy) awaitPassage(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for (p.stalled || l.silenced) && !l.dropped {
		p.changed.Wait()
	}
	return !l.dropped
}

// drop needs the mutex held.
func (p *Proxy) drop(l *link) {
	l.dropped = true
	_ = l.client.Close()
	_ = l.server.Close()
	delete(p.links, l)
	p.changed.Broadcast()
}
