package e2e

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

// auditInput runs the producer on some data, and reports whether it wrote a result.
func auditInput(t *testing.T, data string, env ...string) (exit int, output string, wrote bool) {
	t.Helper()
	out := t.TempDir()
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t, "producer"), "run", "--data", data, "--out", out)
	cmd.Env = append(os.Environ(), env...)
	printed, _ := cmd.CombinedOutput()
	if bytes.Contains(printed, []byte("goroutine ")) || bytes.Contains(printed, []byte("runtime error")) {
		t.Errorf("the output shows a crash:\n%s", printed)
	}
	_, err := os.Stat(filepath.Join(out, "result.json"))
	return cmd.ProcessState.ExitCode(), string(printed), !errors.Is(err, fs.ErrNotExist)
}

func TestBadInputsExit2WithTheirCause(t *testing.T) {
	const row57 = `row 57, column "embedding": `
	causes := map[string]string{
		"bit_flip_with_page_checksum": "a page does not match its checksum",
		"csv_numpy_elided":            `printed with "..."`,
		"damaged_page_header":         "the file is damaged",
		"duplicate_ids":               "Ids are not unique",
		"empty_vector":                row57 + "the vector is empty",
		"inf":                         "of the vector is infinite",
		"nan":                         "of the vector is NaN",
		"null_element":                row57 + "an element of the vector is null",
		"null_vector":                 row57 + "the vector is null",
		"null_vector_polars_array":    row57 + "the vector is null",
		"pickled_object":              "pickled Python objects",
		"ragged_row":                  row57 + "the vector has length",
		"truncated":                   "the file is truncated",
		"truncated_stream":            "the file is truncated",
		"zero_rows":                   "the table has no rows",
	}
	paths, _ := filepath.Glob(filepath.Join(testenv.Root(), "storage/table/testdata/forms-bad/*"))
	if len(paths) < len(causes) {
		t.Fatalf("found only %d files", len(paths))
	}
	for _, path := range paths {
		kind, _, _ := strings.Cut(filepath.Base(path), ".")
		want := 2
		if kind == "duplicate_ids" {
			want = 0
		}
		exit, output, wrote := auditInput(t, path)
		if exit != want || wrote != (want == 0) || causes[kind] == "" || !strings.Contains(output, causes[kind]) {
			t.Errorf("%s: exit %d, want %d and %q:\n%s", path, exit, want, causes[kind], output)
		}
	}
}

// TestAFailedReadExits1 serves a file as S3 would, until a download breaks off
// in the middle. Later downloads are refused for good, which ends the retries.
func TestAFailedReadExits1(t *testing.T) {
	values, _ := testenv.Blobs(1, 20_000, 32, 3)
	data, err := os.ReadFile(testenv.WriteNPY(t, filepath.Join(t.TempDir(), "x.npy"), values, 32))
	if err != nil {
		t.Fatal(err)
	}
	var broken atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if broken.Load() && r.Method == http.MethodGet {
			http.Error(w, "<Error><Code>InvalidObjectState</Code></Error>", http.StatusBadRequest)
			return
		}
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Unix(1e9, 0), &breaking{bytes.NewReader(data), &broken})
	}))
	defer server.Close()

	exit, output, wrote := auditInput(t, "s3://bucket/x.npy", append(testserver.S3Env(server.URL), "EMBAUDIT_S3_AUTH=anonymous")...)
	if exit != 1 || wrote || !broken.Load() || !strings.Contains(output, "s3://bucket/x.npy") {
		t.Errorf("exit %d, result written: %t, fault met: %t\n%s", exit, wrote, broken.Load(), output)
	}
}

// A breaking reader fails in the second half of its bytes.
type breaking struct {
	*bytes.Reader
	broken *atomic.Bool
}

func (b *breaking) Read(p []byte) (int, error) {
	if int64(b.Len()) < b.Size()/2 {
		b.broken.Store(true)
		return 0, errors.New("broken")
	}
	return b.Reader.Read(p)
}
