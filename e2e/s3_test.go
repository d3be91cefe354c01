package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

// allow returns the statements that let a user list the keys that match, and do the actions to them.
func allow(keys, actions string) string {
	return fmt.Sprintf(`{"Effect": "Allow", "Action": [%s], "Resource": "arn:aws:s3:::audits/%s"},
		{"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "arn:aws:s3:::audits", "Condition": {"StringLike": {"s3:prefix": %[2]q}}}`, actions, keys)
}

func TestBucketsAsCompaniesSetThemUp(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	server := testserver.StartMinIO(t, testserver.Options{Region: "eu-west-1"})
	local := newShell(t)
	local.blobs("x.npy", 150, 4)
	for _, key := range []string{"embeddings/a.npy", "embeddings/b.npy", "day=1/a.npy", "day=2/a.npy", "private/a.npy", "listed/a.npy"} {
		if _, err := server.Client.FPutObject(t.Context(), testserver.Bucket, key, filepath.Join(local.dir, "x.npy"), minio.PutObjectOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	want := func(t *testing.T, env []string, code int, text, data, out string, more ...string) {
		t.Helper()
		stdout, stderr := newShell(t, env...).producer(code, append([]string{"run", "--data", "s3://audits/" + data, "--out", "s3://" + out}, more...)...)
		if !strings.Contains(stdout+stderr, text) {
			t.Errorf("want %q in\n%s%s", text, stdout, stderr)
		}
	}

	const read, write = `"s3:GetObject"`, `"s3:GetObject", "s3:PutObject", "s3:DeleteObject"`
	scoped := server.AddUser("scoped", `{"Version": "2012-10-17", "Statement": [`+strings.Join([]string{
		allow("embeddings/*", read), allow("day=*", read), allow("listed/*", `"s3:GetObjectTagging"`), allow("results/*", write),
	}, ",")+"]}")
	for _, c := range []struct {
		data string
		code int
		want string
	}{
		{"embeddings/", 0, "300 rows"},
		{"embeddings", 0, "300 rows"},
		{"embeddings/*.npy", 0, "300 rows"},
		{"day=*/a.npy", 0, "300 rows"},
		{"embeddings/c.npy", 2, "no such file"},
		{"private/", 2, "check the credentials"},
		{"listed/a.npy", 2, "check the credentials"},
	} {
		t.Run("a policy on a prefix, for "+c.data, func(t *testing.T) {
			want(t, scoped, c.code, c.want, c.data, "audits/results/{date}", "--set", "baseline=previous")
		})
	}

	t.Run("the documented policy", func(t *testing.T) {
		policy := blocks(t, filepath.Join(testenv.Root(), "docs", "storage.md"), "json")[0]
		want(t, server.AddUser("reader", policy), 0, "300 rows", "embeddings/", "audits/results/{date}")
	})

	t.Run("a wrong region", func(t *testing.T) {
		want(t, append(scoped, "AWS_REGION=us-west-2"), 0, "150 rows", "embeddings/a.npy", "audits/results/far")
	})

	t.Run("Object Lock", func(t *testing.T) {
		err := server.Client.MakeBucket(t.Context(), "locked", minio.MakeBucketOptions{ObjectLocking: true})
		if err == nil {
			err = server.Client.SetObjectLockConfig(t.Context(), "locked", new(minio.Compliance), new(uint(1)), new(minio.Days))
		}
		if err != nil {
			t.Fatal(err)
		}
		// MinIO keeps the versions as AWS does, but only AWS insists on a checksum.
		target := &url.URL{Scheme: "http", Host: server.Addr}
		strict := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut && r.Header.Get("Content-Md5")+r.Header.Get("X-Amz-Copy-Source") == "" {
				http.Error(w, "<Error><Code>InvalidRequest</Code><Message>Content-MD5 HTTP header is required</Message></Error>", http.StatusBadRequest)
				return
			}
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}))
		defer strict.Close()
		for range 2 {
			want(t, server.EnvVia(strict.Listener.Addr().String()), 0, "300 rows", "embeddings/", "locked/audit")
		}
	})
}

func TestAnExpiredTokenExits2(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>ExpiredToken</Code></Error>", http.StatusBadRequest)
	}))
	defer server.Close()
	s := newShell(t, append(testserver.S3Env(server.URL), "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=hunter2", "AWS_SESSION_TOKEN=hunter3")...)
	if _, log := s.producer(2, "run", "--data", "s3://audits/x.npy", "--out", "out"); !strings.Contains(log, "token has expired") {
		t.Errorf("got %s", log)
	}
}
