package preview

import (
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
		if got := convert(t.Context(), table.Preview{Text: name}, top+"/data").Image != nil; got != want {
			t.Errorf("%q: got an image: %v, want %v", name, got, want)
		}
	}
}
