package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testserver"
)

const secret = "hunter2"

// serve starts a mock, and returns the variables that point at it.
func serve(t *testing.T, handler http.HandlerFunc) (url string, env []string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL, append(testserver.S3Env(server.URL), "AWS_REGION=us-east-1")
}

func signed(env []string, more ...string) []string {
	return append(append(env, "AWS_ACCESS_KEY_ID=id-"+secret, "AWS_SECRET_ACCESS_KEY=key-"+secret), more...)
}

func serveObject(w http.ResponseWriter, r *http.Request, text string) {
	w.Header().Set("ETag", `"1"`)
	http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(text))
}

func TestEchoedCredentialsAreStruck(t *testing.T) {
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprint("\x1b[2Jbad request: ", r.Header), http.StatusBadRequest)
	})
	_, _, err := with(t, signed(env, "AWS_SESSION_TOKEN=token-"+secret)...).Get(t.Context(), root+"/key")
	if err == nil || !strings.Contains(err.Error(), "Credential=***") || strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("got %q", err)
	}
}

func TestThrottlingAndStallsAreRiddenOut(t *testing.T) {
	const text = "first half, second half"
	var requests atomic.Int32
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			serveObject(stalling{w, r.Context()}, r, text)
		default:
			if got := r.Header.Get("Range"); got != "bytes=10-22" {
				t.Errorf("resumed with %s", got)
			}
			serveObject(w, r, text)
		}
	})
	if got, _, err := with(t, signed(env, "EMBAUDIT_S3_TIMEOUT=1s")...).Get(t.Context(), root+"/key"); err != nil || string(got) != text {
		t.Errorf("got %q, %v", got, err)
	}
}

// stalling sends ten bytes of a response, and then nothing.
type stalling struct {
	http.ResponseWriter
	ctx context.Context
}

func (s stalling) Write(p []byte) (int, error) {
	_, _ = s.ResponseWriter.Write(p[:10])
	_ = http.NewResponseController(s.ResponseWriter).Flush()
	<-s.ctx.Done()
	return 10, s.ctx.Err()
}

// A reader must not take a server that has gone for a truncated file.
func TestGivingUpIsNoEndOfFile(t *testing.T) {
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		r.Method = http.MethodHead // the headers, without the body they promise
		serveObject(w, r, "text")
	})
	_, _, err := with(t, signed(env, "EMBAUDIT_S3_TIMEOUT=200ms")...).Get(t.Context(), root+"/key")
	if err == nil || !strings.Contains(err.Error(), "gave up") || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, ErrConfig) {
		t.Errorf("got %v", err)
	}
}

func TestCancelledListingIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("continuation-token") != "" {
			cancel()
		}
		fmt.Fprint(w, `<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>more</NextContinuationToken>
			<Contents><Key>a</Key></Contents></ListBucketResult>`)
	})
	if _, err := with(t, signed(env)...).List(ctx, root, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func with(t *testing.T, env ...string) *Client {
	testserver.Setenv(t, env...)
	return FromEnvironment()
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func wantConfigError(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, ErrConfig) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v; want ErrConfig, %q and no secret", err, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
