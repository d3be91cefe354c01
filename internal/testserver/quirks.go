package testserver

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
)

// A Quirk makes MinIO act as another store does. It returns the status and code with which to refuse a request, or 0.
type Quirk func(m *MinIO, r *http.Request) (status int, code string)

// Quirks are those that are reported of real stores, by name.
var Quirks = map[string]Quirk{
	"quoted ETags never match": func(_ *MinIO, r *http.Request) (int, string) {
		return when(strings.HasPrefix(r.Header.Get("If-Match"), `"`), http.StatusPreconditionFailed), "PreconditionFailed"
	},
	"no ETag ever matches": func(_ *MinIO, r *http.Request) (int, string) {
		return when(r.Header.Get("If-Match") != "", http.StatusPreconditionFailed), "PreconditionFailed"
	},
	"no conditional writes": func(_ *MinIO, r *http.Request) (int, string) {
		return when(r.Header.Get("If-Match")+r.Header.Get("If-None-Match") != "", http.StatusNotImplemented), "NotImplemented"
	},
	"a missing source is denied":  missingSource(http.StatusForbidden, "AccessDenied"),
	"a missing source is invalid": missingSource(http.StatusBadRequest, "InvalidArgument"),
}

func missingSource(status int, code string) Quirk {
	return func(m *MinIO, r *http.Request) (int, string) {
		source, _ := url.PathUnescape(r.Header.Get("X-Amz-Copy-Source"))
		bucket, key, isCopy := strings.Cut(strings.TrimPrefix(source, "/"), "/")
		if !isCopy {
			return 0, ""
		}
		_, err := m.Client.StatObject(r.Context(), bucket, key, minio.StatObjectOptions{})
		return when(err != nil, status), code
	}
}

func when(refused bool, status int) int {
	if refused {
		return status
	}
	return 0
}

// EnvWith is Env for meeting the server with a quirk, until the test ends.
func (m *MinIO) EnvWith(t testing.TB, quirk Quirk) []string {
	proxy := &httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", m.Addr },
		ErrorLog: log.New(io.Discard, "", 0), // clients may hang up
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, code := quirk(m, r)
		if status == 0 {
			proxy.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}))
	t.Cleanup(server.Close)
	return m.EnvVia(server.Listener.Addr().String())
}
