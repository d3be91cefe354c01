package audit_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

func save(t *testing.T, out *storage.Store, preview string) *audit.Audit {
	rows := shard.Rows{Numbers: []int64{4}, IDs: []string{"a"}, Vectors: []float32{1, 2}, Dims: 2}
	a := &audit.Audit{
		Result:   &result.Result{Format: result.Format, Data: result.Data{Rows: 1, Dims: 2}, Summary: &result.Summary{Prototypes: []result.Prototype{{Row: 4}}}},
		Sketches: &audit.DriftSketches{Sketches: []byte(preview), Piles: rows, Copies: []int64{3}},
		Sample:   rows, Prototypes: rows, Basis: audit.Basis{Previews: map[int64]audit.Preview{4: {Text: preview}}},
		Display: audit.Display{Evidence: audit.Evidence{Explained: []audit.Explained{{Row: 4}}}},
	}
	files, err := a.Files()
	if err := errors.Join(err, audit.Write(t.Context(), out, files)); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestALaterAuditReplacesOnlyOurFiles(t *testing.T) {
	out, _ := storage.New(t.TempDir())
	if _, err := audit.Load(t.Context(), out); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty folder gave %v", err)
	}
	first, want := save(t, out, "first"), save(t, out, "second")
	mine := first.Result.Audit + "/notes.txt"
	if err := errors.Join(out.Put(t.Context(), mine, nil), audit.Prune(t.Context(), out, want.Result.Audit)); err != nil {
		t.Fatal(err)
	}
	got, err := audit.Load(t.Context(), out)
	if diff := cmp.Diff(want, got, alike...); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if left, _ := out.List(t.Context(), first.Result.Audit); len(left) != 1 || left[0].Key != mine {
		t.Errorf("left of the first audit: %v", left)
	}
}

func TestDamageIsNamed(t *testing.T) {
	out, _ := storage.New(t.TempDir())
	folder := save(t, out, "").Result.Audit
	for want, damage := range map[string]func() error{
		"is missing":                                func() error { return out.Delete(t.Context(), folder+"/sample.arrow") },
		"manifest.json is missing":                  func() error { return out.Delete(t.Context(), folder+"/manifest.json") },
		"sketches.bin does not match":               func() error { return out.Put(t.Context(), folder+"/sketches.bin", []byte{1}) },
		"report.json does not match":                func() error { return out.Put(t.Context(), folder+"/report.json", []byte("{}")) },
		"manifest.json does not match its checksum": func() error { return out.Put(t.Context(), folder+"/manifest.json", []byte("{}")) },
		"no audit folder":                           func() error { return out.Put(t.Context(), audit.ResultKey, []byte(`{"format": 1, "audit": "../x"}`)) },
		"result.json does not match its checksum": func() error {
			return out.Put(t.Context(), audit.ResultKey, []byte(`{"format": 1, "audit": "`+folder+`"}`))
		},
	} {
		save(t, out, "")
		if err := damage(); err != nil {
			t.Fatal(err)
		}
		_, err := audit.Load(t.Context(), out)
		if _, ok := errors.AsType[*audit.UnreadableError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestABaselineDoesWithoutWhatOnlyTheReportShows(t *testing.T) {
	out, _ := storage.New(t.TempDir())
	want := save(t, out, "a text")
	if err := out.Delete(t.Context(), want.Result.Audit+"/report.json"); err != nil {
		t.Fatal(err)
	}
	got, err := audit.LoadBasis(t.Context(), out)
	want.Display = audit.Display{}
	if diff := cmp.Diff(want, got, alike...); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

var alike = []cmp.Option{cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(audit.Table{}), cmpopts.IgnoreUnexported(audit.Audit{})}
