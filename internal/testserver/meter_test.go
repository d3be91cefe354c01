package testserver

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMeterCountsAndSlows(t *testing.T) {
	const size = 3 * burst
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		_, _ = w.Write(make([]byte, size-n))
	}))
	defer server.Close()
	m := NewMeter(t, server.Listener.Addr().String(), Network{Latency: 30 * time.Millisecond, Rate: 40 * burst})
	want := []Request{{Process: "a", Method: "GET", Key: "in/x.npy", Down: size}, {Process: "b", Method: "PUT", Key: "out/y", Up: size}}
	for i, r := range want {
		request, err := http.NewRequest(r.Method, "http://"+m.Addr(r.Process)+"/bucket/"+r.Key, strings.NewReader(strings.Repeat("x", int(r.Up))))
		must(t, err)
		begun := time.Now()
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		_, err = io.Copy(io.Discard, response.Body)
		must(t, err)
		must(t, response.Body.Close())
		if took := time.Since(begun); took < 80*time.Millisecond { // the first burst is free
			t.Errorf("%s took only %v", r.Method, took)
		}
		if want[i].Began = m.Requests()[i].Began; want[i].Began.Before(begun) {
			t.Errorf("%s began at %v, before it was sent", r.Method, want[i].Began)
		}
	}
	if got := m.Requests(); !slices.Equal(got, want) {
		t.Errorf("recorded %v, want %v", got, want)
	}
}
