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
	want := []Request{{"a", "GET", "in/x.npy", 0, size}, {"b", "PUT", "out/y", size, 0}}
	for _, r := range want {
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
	}
	if got := m.Requests(); !slices.Equal(got, want) {
		t.Errorf("recorded %v, want %v", got, want)
	}
}
