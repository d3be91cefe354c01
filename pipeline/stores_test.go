package pipeline_test

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/storage"
)

func TestOtherStoresServeAsInputAndOut(t *testing.T) {
	testenv.Slow(t)
	server := testserver.StartMinIO(t, testserver.Options{})
	values, _ := testenv.Blobs(1, 300, 8, 3)
	local := specOver(t, values, 8, nil)
	want := summarize(t, local).Audit
	for name, quirk := range testserver.Quirks {
		t.Run(name, func(t *testing.T) {
			testserver.Setenv(t, server.EnvWith(t, quirk)...)
			root := "s3://" + testserver.Bucket + "/" + strings.ReplaceAll(name, " ", "-")
			store, err := storage.New(root)
			data, unread := os.ReadFile(local.Data.Path)
			if err != nil || unread != nil || store.Put(t.Context(), "x.npy", data) != nil {
				t.Fatal("cannot upload the input", err, unread)
			}
			s := with(t, local, "data.path="+root+"/x.npy", "out="+root+"/out")
			var log bytes.Buffer
			if got := mustRun(t, s, pipeline.Options{Log: slog.New(slog.NewTextHandler(&log, nil))}).Result.Audit; got != want {
				t.Errorf("the audit is %s, want %s", got, want)
			}
			if strings.Contains(log.String(), "conditional writes") != strings.HasPrefix(name, "no ") {
				t.Errorf("the log says: %s", &log)
			}
			if _, err := pipeline.Report(t.Context(), s); err != nil {
				t.Error(err)
			}
		})
	}
}
