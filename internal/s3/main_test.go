package s3

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
)

// The tests point every service at a mock. Should a mistake address any other
// host, the request ends at this proxy, which Go never uses for loopback.
func TestMain(m *testing.M) {
	var strays atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		strays.Add(1)
		fmt.Fprintln(os.Stderr, "FAIL: a test asked for", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(max(m.Run(), min(1, int(strays.Load()))))
}
