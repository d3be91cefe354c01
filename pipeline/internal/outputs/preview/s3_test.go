package preview

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/table"
)

func TestPathsInS3(t *testing.T) {
	testserver.Setenv(t, testserver.StartMinIO(t, testserver.Options{}).Env()...)
	const top = "s3://" + testserver.Bucket
	bucket, err := storage.New(top)
	must(t, err)
	for _, key := range []string{"data/sub/a b.png", "data-private/c.png", "secret.png"} {
		must(t, bucket.Put(t.Context(), key, encodePNG(t, flag(4, 4))))
	}
	for name, want := range map[string]bool{
		"sub/a b.png": true, top + "/data/sub/a b.png": true, "missing.png": false,
		"../secret.png": false, "%2e%2e/secret.png": false, top + "/secret.png": false, top + "/data-private/c.png": false,
	} {
		if got, err := newDecoder(top+"/data", plenty).convert(t.Context(), table.Preview{Text: name}, side); err != nil || (got.Image != nil) != want {
			t.Errorf("%q: got %+v, %v; want an image: %v", name, got, err, want)
		}
	}
}

func TestAnOutageIsNotAMissingImage(t *testing.T) {
	for status, outage := range map[int]bool{http.StatusServiceUnavailable: true, http.StatusForbidden: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		defer server.Close()
		testserver.Setenv(t, append(testserver.S3Env(server.URL), "EMBAUDIT_S3_AUTH=anonymous", "EMBAUDIT_S3_TIMEOUT=10ms", "AWS_REGION=us-east-1")...)
		if _, err := newDecoder("s3://bucket/data", plenty).convert(t.Context(), table.Preview{Text: "a.png"}, side); (err != nil) != outage {
			t.Errorf("status %d: got %v", status, err)
		}
	}
}
