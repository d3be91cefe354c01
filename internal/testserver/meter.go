package testserver

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// A Network says how far away a [Meter] makes its server seem.
type Network struct {
	Latency time.Duration // added to each request
	Rate    int           // bytes a second, each way, for each process; 0 is no limit
}

// A Meter is an HTTP proxy in front of an S3 server. It slows requests down as
// a network would, and records them.
type Meter struct {
	t         testing.TB
	target    string
	network   Network
	latency   atomic.Int64
	transport *http.Transport

	mu        sync.Mutex
	transfers []*transfer
}

// A Request is one that a [Meter] has seen. Its counts are of the bodies' bytes.
type Request struct {
	Process, Method string
	Key             string // within the bucket; "" for a listing
	Up, Down        int64
	Began           time.Time
}

type transfer struct {
	Request
	up, down atomic.Int64
}

// NewMeter returns a meter for the server at target, which speaks plain HTTP.
func NewMeter(t testing.TB, target string, network Network) *Meter {
	m := &Meter{t: t, target: target, network: network, transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}
	m.SetLatency(network.Latency)
	t.Cleanup(m.transport.CloseIdleConnections)
	return m
}

// SetLatency changes the delay of later requests.
func (m *Meter) SetLatency(d time.Duration) { m.latency.Store(int64(d)) }

// Addr returns a new loopback address for one process to reach the server by,
// until the test ends.
func (m *Meter) Addr(process string) string {
	up, down := m.network.limiter(), m.network.limiter()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		t := &transfer{Request: Request{Process: process, Method: r.Method, Key: key, Began: time.Now()}}
		m.mu.Lock()
		m.transfers = append(m.transfers, t)
		m.mu.Unlock()

		select {
		case <-time.After(time.Duration(m.latency.Load())):
		case <-m.t.Context().Done():
		}
		r.Body = &meteredBody{r.Body, r.Context(), up, &t.up}
		proxy := httputil.ReverseProxy{
			// The Host header stays, since the signature covers it.
			Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", m.target },
			ModifyResponse: func(response *http.Response) error {
				response.Body = &meteredBody{response.Body, r.Context(), down, &t.down}
				return nil
			},
			Transport: m.transport,
			ErrorLog:  log.New(io.Discard, "", 0), // clients may hang up
		}
		proxy.ServeHTTP(w, r)
	}))
	m.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.Listener.Addr().String()
}

// Requests returns all requests so far, ended or not.
func (m *Meter) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests := make([]Request, len(m.transfers))
	for i, t := range m.transfers {
		requests[i] = t.Request
		requests[i].Up, requests[i].Down = t.up.Load(), t.down.Load()
	}
	return requests
}

// burst is the most bytes that pass at once.
const burst = 64 << 10

func (n Network) limiter() *rate.Limiter {
	if n.Rate == 0 {
		return rate.NewLimiter(rate.Inf, burst)
	}
	return rate.NewLimiter(rate.Limit(n.Rate), burst)
}

type meteredBody struct {
	io.ReadCloser
	ctx     context.Context
	limiter *rate.Limiter
	count   *atomic.Int64
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p[:min(len(p), burst)])
	if err := b.limiter.WaitN(b.ctx, n); err != nil {
		return 0, err
	}
	b.count.Add(int64(n))
	return n, err
}
