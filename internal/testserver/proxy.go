package testserver

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A Proxy relays TCP connections to a server, until the test cuts it.
type Proxy struct {
	Addr string

	mu     sync.Mutex
	cut    bool
	limit  int64
	conns  map[net.Conn]bool
	relays sync.WaitGroup
}

// StartProxy relays a new loopback address to target until the test ends.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &Proxy{Addr: listener.Addr().String(), conns: map[net.Conn]bool{}}
	p.relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.relays.Go(func() { p.relay(client, target) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
		p.relays.Wait()
	})
	return p
}

// Cut drops every connection, and each new one until Restore.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
	for conn := range p.conns {
		_ = conn.Close()
	}
	clear(p.conns)
}

// Restore undoes Cut and Limit.
func (p *Proxy) Restore() { p.Limit(0) }

// Limit drops each new connection once the server has sent n bytes on it.
func (p *Proxy) Limit(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut, p.limit = false, n
}

func (p *Proxy) relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()

	p.mu.Lock()
	cut, limit := p.cut, p.limit
	p.conns[server] = true
	p.mu.Unlock()
	if cut {
		return
	}
	p.relays.Go(func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	})
	if limit > 0 {
		_, _ = io.CopyN(client, server, limit)
	} else {
		_, _ = io.Copy(client, server)
	}
}
