package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"sync/atomic"
	"time"
)

// A fault answers a request to S3 in its own way. It may pass it on to s3.
type fault func(w http.ResponseWriter, r *http.Request, s3 http.Handler)

// A link is one process's way to the site's S3, on which a test can put a fault.
type link struct {
	env   []string
	fault atomic.Pointer[fault]
}

func (s *site) newLink() *link {
	l := new(link)
	s3 := &httputil.ReverseProxy{
		// The Host header stays, since the signature covers it.
		Rewrite:  func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", s.toS3.Addr },
		ErrorLog: log.New(io.Discard, "", 0),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f := l.fault.Load(); f != nil && *f != nil {
			(*f)(w, r, s3)
		} else {
			s3.ServeHTTP(w, r)
		}
	}))
	s.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	l.env = s.bucket.EnvVia(server.Listener.Addr().String())
	return l
}

func (l *link) set(f fault) *link {
	l.fault.Store(&f)
	return l
}

// with returns the site, for starting processes that have some more variables.
func (s *site) with(env ...string) *site {
	other := *s
	other.env = slices.Concat(s.env, env)
	return &other
}

// trickle sends a byte of each answer every 5 seconds.
func trickle(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
	reply := httptest.NewRecorder()
	s3.ServeHTTP(reply, r)
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	_ = reply.Result().Write(trickler{conn})
}

type trickler struct{ io.Writer }

func (t trickler) Write(p []byte) (int, error) {
	for i := range p {
		if _, err := t.Writer.Write(p[i : i+1]); err != nil {
			return i, err
		}
		time.Sleep(5 * time.Second)
	}
	return len(p), nil
}

// answer gives the chosen requests one of S3's errors.
func answer(status int, code string, chosen func(*http.Request) bool) fault {
	return func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if chosen(r) {
			http.Error(w, "<Error><Code>"+code+"</Code></Error>", status)
		} else {
			s3.ServeHTTP(w, r)
		}
	}
}

func refuse(chosen func(*http.Request) bool) fault {
	return answer(http.StatusForbidden, "AccessDenied", chosen)
}

var hideShards = answer(http.StatusNotFound, "NoSuchKey", func(r *http.Request) bool { return r.Method != http.MethodPut && isShard(r.URL.Path) })
