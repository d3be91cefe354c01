package pipeline_test

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// A tableLine is one row of the per-row table, as its readers see it.
type tableLine struct {
	Row            int64    `parquet:"row"`
	ID             string   `parquet:"id"`
	Label          *string  `parquet:"label"`
	Segment        *string  `parquet:"segment"`
	Prototype      *int64   `parquet:"prototype"`
	Distance       *float32 `parquet:"distance"`
	Witness        *float32 `parquet:"witness"`
	OutlierScore   float32  `parquet:"outlier_score"`
	LabelDoubt     *float32 `parquet:"label_doubt"`
	SuggestedLabel *string  `parquet:"suggested_label"`
	CopyOf         *int64   `parquet:"copy_of"`
	IsNew          *bool    `parquet:"is_new"`

	BaselineDistance *float32 `parquet:"baseline_distance"`
	Nearest          *int64   `parquet:"nearest"`
	Similarity       *float32 `parquet:"similarity"`
	NearestAcross    *int64   `parquet:"nearest_across"`
	SimilarityAcross *float32 `parquet:"similarity_across"`
	NearCopyOf       *int64   `parquet:"near_copy_of"`
	Leaked           bool     `parquet:"leaked"`
	LabelConflict    bool     `parquet:"label_conflict"`
	Keep             bool     `parquet:"keep"`

	Predicted *string `parquet:"predicted"`
	Slice     *int64  `parquet:"slice"`
}

// auditRows runs an audit and reads its per-row table.
func auditRows(t *testing.T, s *spec.Spec) (r *result.Result, lines []tableLine) {
	t.Helper()
	outcome := mustRun(t, s, pipeline.Options{})
	files, _ := filepath.Glob(filepath.Join(outcome.Run.Out, outcome.Result.Findings.Table, "*"))
	for _, file := range files {
		some, err := parquet.ReadFile[tableLine](file)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, some...)
	}
	if int64(len(lines)) != outcome.Result.Data.Rows {
		t.Fatalf("%d lines for %d rows", len(lines), outcome.Result.Data.Rows)
	}
	return outcome.Result, lines
}

func valueOr[T any](p *T, otherwise T) T { return *cmp.Or(p, &otherwise) }

// topRows returns the rows with the highest scores.
func topRows(lines []tableLine, n int, score func(tableLine) float32) (rows []int64) {
	for _, l := range slices.SortedStableFunc(slices.Values(lines), func(a, b tableLine) int { return cmp.Compare(score(b), score(a)) })[:n] {
		rows = append(rows, l.Row)
	}
	return rows
}

func doubtOf(l tableLine) float32   { return valueOr(l.LabelDoubt, -1) }
func oddnessOf(l tableLine) float32 { return l.OutlierScore }

func TestDirtyTickets(t *testing.T) {
	t.Parallel()
	s := spec.Default()
	s.Data.Path, s.Data.Segment, s.Out = testenv.Shared(t, "tickets/dirty.parquet"), "planted", t.TempDir()
	r, lines := auditRows(t, with(t, s, "summary=false"))
	among := func(rows []int64, kinds ...string) int {
		return len(slices.DeleteFunc(rows, func(row int64) bool { return !slices.Contains(kinds, valueOr(lines[row].Segment, "")) }))
	}
	if few, more := among(topRows(lines, 60, doubtOf), "mislabel"), among(topRows(lines, 120, doubtOf), "mislabel"); few < 45 || more < 58 {
		t.Errorf("the top 60 hold %d wrong labels, and the top 120 hold %d", few, more)
	}
	distinct := slices.DeleteFunc(slices.Clone(lines), func(l tableLine) bool { return l.CopyOf != nil })
	if n := among(topRows(distinct, 30, oddnessOf), "html", "foreign", "empty"); n != 21 {
		t.Errorf("without copies, the top 30 hold %d of the 20 HTML and foreign rows and the blank one", n)
	}
	pile := r.Findings.Piles[0]
	for _, l := range lines {
		if blank := valueOr(l.Segment, "") == "empty"; blank != (valueOr(l.CopyOf, l.Row) == pile.Row) || pile.Rows != 10 {
			t.Fatalf("the largest pile is %+v, and row %d is blank: %v", pile, l.Row, blank)
		}
	}
}

// spoilt is labelled blobs with an outlier in row 7, wrong labels in rows 50 and 750, copies of
// row 3 in rows 505 and 899, and a pile of all but equal vectors in rows 100, 110, ... 690.
func spoilt(t *testing.T, settings ...string) (s *spec.Spec, values []float32, labels []string) {
	const rows, dims = 900, 24
	values, labels = labelledBlobs(21, rows, dims, 3)
	vector := func(row int) []float32 { return values[row*dims:][:dims] }
	vector(7)[0] += 40
	for _, row := range []int{50, 750} {
		labels[row] = map[bool]string{true: "blob 1", false: "blob 0"}[labels[row] == "blob 0"]
	}
	for _, row := range []int{505, 899} {
		copy(vector(row), vector(3))
		labels[row] = labels[3]
	}
	for row := 110; row < 700; row += 10 {
		copy(vector(row), vector(100))
		vector(row)[row%dims] += 1e-5 * float32(row)
	}
	s = specOver(t, values, dims, nil, "data.shard_rows=200", "summary={prototypes: 9, criticisms: 5}", "data.segment=shop")
	metadata := "id,label,shop\n"
	for row, label := range labels {
		metadata += fmt.Sprintf("r%d,%s,%s\n", row, label, []string{"east", "west", "west"}[row%3])
	}
	s.Data.Metadata = testenv.WriteFile(t, filepath.Join(t.TempDir(), "meta.csv"), metadata)
	return with(t, s, settings...), values, labels
}

func TestPlantedFaultsAreFound(t *testing.T) {
	t.Parallel()
	s, _, labels := spoilt(t, "gates.max_copy_share=0.05")
	r, lines := auditRows(t, s)
	f := r.Findings
	for row, l := range lines {
		want := int64(-1)
		if row == 505 || row == 899 {
			want = 3
		} else if 100 < row && row < 700 && row%10 == 0 {
			want = 100
		}
		if l.Row != int64(row) || l.ID != fmt.Sprint("r", row) || *l.Label != labels[row] || (*l.Segment == "east") != (row%3 == 0) ||
			valueOr(l.CopyOf, -1) != want || l.IsNew != nil {
			t.Fatalf("line %d is %+v, and should be a copy of %d", row, l, want)
		}
	}
	wantPiles := []result.Pile{{Row: 100, ID: "r100", Label: labels[100], Rows: 60, Share: 60.0 / 900}, {Row: 3, ID: "r3", Label: labels[3], Rows: 3, Share: 3.0 / 900}}
	if !slices.Equal(f.Piles, wantPiles) || f.CopyShare != 61.0/900 {
		t.Errorf("the piles are %+v, with a copy share of %v", f.Piles, f.CopyShare)
	}
	if !strings.Contains(warningOf(r, "large_pile"), `"r100"`) || r.Gates[0].Status != result.GateFailed {
		t.Errorf("the warnings are %+v, and the gates %+v", r.Warnings, r.Gates)
	}
	if f.OutlierRows != 1 || f.Outliers[0].ID != "r7" {
		t.Errorf("%d rows stand out, led by %+v", f.OutlierRows, f.Outliers[0])
	}
	_, truth := labelledBlobs(21, 900, 24, 3)
	for _, suspect := range f.LabelSuspects[:2] {
		if suspect.Row != 50 && suspect.Row != 750 || suspect.SuggestedLabel != truth[suspect.Row] || *f.WrongLabelRows != 2 {
			t.Errorf("%d labels look wrong, among them %+v", *f.WrongLabelRows, suspect)
		}
	}
	if want := []result.SegmentCount{{Segment: "west", Rows: 600, Share: 2.0 / 3}, {Segment: "east", Rows: 300, Share: 1.0 / 3}}; !slices.Equal(f.Segments, want) {
		t.Errorf("the segments are %+v", f.Segments)
	}
}

func TestTheTableAgreesWithTheSummary(t *testing.T) {
	t.Parallel()
	for _, perLabel := range []bool{false, true} {
		s, values, labels := spoilt(t, fmt.Sprint("summary.per_label=", perLabel))
		r, lines := auditRows(t, s)
		distance := func(a, b int64) (sum float64) {
			for j := range int64(24) {
				sum += math.Pow(float64(values[24*a+j]-values[24*b+j]), 2)
			}
			return math.Sqrt(sum)
		}
		mixes := map[int64]map[string]int64{}
		for _, p := range r.Summary.Prototypes {
			mixes[p.Row] = map[string]int64{}
		}
		for _, l := range lines {
			least := math.Inf(1)
			for _, p := range r.Summary.Prototypes {
				if !perLabel || p.Label == *l.Label {
					least = min(least, distance(l.Row, p.Row))
				}
			}
			if math.Abs(float64(*l.Distance)-least) > 1e-4 || math.Abs(distance(l.Row, *l.Prototype)-least) > 1e-4 {
				t.Fatalf("row %d lies %v from prototype %d, and the nearest %v", l.Row, *l.Distance, *l.Prototype, least)
			}
			mixes[*l.Prototype][labels[l.Row]]++
		}
		for _, c := range r.Summary.Criticisms {
			if got := float64(*lines[c.Row].Witness); math.Abs(got-c.Witness) > 1e-6 {
				t.Errorf("row %d has the witness %v in the table, and %v as a criticism", c.Row, got, c.Witness)
			}
		}
		for i, p := range r.Summary.Prototypes {
			got, rows := map[string]int64{}, int64(0)
			for _, l := range r.Findings.Prototypes[i].Labels {
				got[l.Label], rows = l.Rows, rows+l.Rows
			}
			if diff := gocmp.Diff(mixes[p.Row], got); diff != "" || rows != p.Rows {
				t.Errorf("prototype %d has %d rows, and its mix %d (-want +got):\n%s", p.Row, p.Rows, rows, diff)
			}
		}
	}
}

func TestCleanDataLooksClean(t *testing.T) {
	t.Parallel()
	for _, dims := range []int{1, 2, 3, 32} { // in few dimensions the labels overlap, and rows lie close by chance
		values, labels := labelledBlobs(22, 2000, dims, 4)
		r := summarize(t, specOver(t, values, dims, labels, "summary=false"))
		if f := r.Findings; *f.WrongLabelRows > 2 || f.CopyShare > 0 || dims == 32 && f.OutlierRows > 2 || len(r.Warnings) > 0 {
			t.Errorf("%d dimensions: %d wrong labels, %d outliers, piles %+v and warnings %v", dims, *f.WrongLabelRows, f.OutlierRows, f.Piles, r.Warnings)
		}
	}
}

func TestLabelsThatCannotBeChecked(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(23, 60, 4, 2)
	each := make([]string, 60)
	for i := range each {
		each[i] = fmt.Sprint("item ", i)
	}
	for name, labels := range map[string][]string{"none": nil, "one": slices.Repeat([]string{"cat"}, 60), "one for each row": each} {
		r, lines := auditRows(t, specOver(t, values, 4, labels))
		for _, l := range lines {
			if l.LabelDoubt != nil || l.SuggestedLabel != nil || (l.Label == nil) != (labels == nil) || l.ID != fmt.Sprint(l.Row) || !(l.OutlierScore > 0) {
				t.Fatalf("%s: got %+v", name, l)
			}
		}
		if f := r.Findings; f.WrongLabelRows != nil || f.LabelSuspects != nil || len(f.Outliers) != 20 {
			t.Errorf("%s: got %+v", name, f)
		}
	}
}

func TestTinyTables(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		values []float32
		labels []string
		scores []float32
		copies float64
	}{
		{[]float32{5}, []string{"a"}, []float32{0}, 0},
		{[]float32{0, 1, 10}, []string{"a", "a", "b"}, []float32{5.5, 5, 9.5}, 0},
		{[]float32{2, 2, 2}, nil, []float32{0, 0, 0}, 2.0 / 3},
		{[]float32{0, 1, 10, 11}, []string{"a", "a", "b", "b"}, []float32{22.0 / 3, 20.0 / 3, 20.0 / 3, 22.0 / 3}, 0},
	} {
		r, lines := auditRows(t, specOver(t, c.values, 1, c.labels))
		for i, l := range lines {
			if math.Abs(float64(l.OutlierScore-c.scores[i])) > 1e-4 || doubtOf(l) > 0.1 {
				t.Errorf("%v: row %d has the outlier score %v and the doubt %v", c.values, i, l.OutlierScore, doubtOf(l))
			}
		}
		if f := r.Findings; f.CopyShare != c.copies || f.OutlierRows > 0 {
			t.Errorf("%v: got %+v", c.values, f)
		}
	}
}

func TestSkippedRowsHaveNoLine(t *testing.T) {
	t.Parallel()
	values, labels := labelledBlobs(24, 300, 4, 2)
	copy(values[4*250:], values[4*120:4*121])
	for _, row := range []int{0, 99, 100, 299} {
		values[4*row] = float32(math.NaN())
	}
	for _, perLabel := range []bool{false, true} {
		_, lines := auditRows(t, specOver(t, values, 4, labels, "data.on_bad_row=skip", "data.shard_rows=100", fmt.Sprint("summary.per_label=", perLabel)))
		for i, l := range lines {
			if math.IsNaN(float64(values[4*l.Row])) || i > 0 && l.Row <= lines[i-1].Row || *l.Label != labels[l.Row] || (valueOr(l.CopyOf, 0) == 120) != (l.Row == 250) {
				t.Fatalf("line %d is %+v", i, l)
			}
		}
	}
}

func TestNearCopiesCountAsExactOnes(t *testing.T) {
	t.Parallel()
	s := spec.Default()
	s.Data.Path, s.Out = mishap("near-copies.npy"), t.TempDir()
	r := summarize(t, s)
	prototypes, criticisms := picksOf(r.Summary)
	if r.Summary.Gamma > 1 || !slices.Contains(slices.Concat(prototypes, criticisms), 399) {
		t.Errorf("gamma is %v, and the criticisms are %v", r.Summary.Gamma, criticisms)
	}
	if f := r.Findings; f.Outliers[0].Row != 399 || len(f.Piles) != 1 || f.Piles[0].Share != 0.8 || warningOf(r, "large_pile") == "" {
		t.Errorf("the worst outlier is %+v, and the piles are %+v", f.Outliers[0], f.Piles)
	}
}

func TestFingerprintsTellInputsApart(t *testing.T) {
	t.Parallel()
	for _, perLabel := range []bool{false, true} {
		s, _, labels := spoilt(t, "data={segment: null, fingerprint: text}", fmt.Sprint("summary.per_label=", perLabel))
		same := map[int]int{899: 3, 120: 110, 8: 9} // rows 8 and 9 have different vectors
		metadata := "label,text\n"
		for row, label := range labels {
			metadata += fmt.Sprintf("%s,t%d\n", label, cmp.Or(same[row], row))
		}
		testenv.WriteFile(t, s.Data.Metadata, metadata)
		r, lines := auditRows(t, s)
		copies := map[int64]int64{}
		for _, l := range lines {
			if l.CopyOf != nil {
				copies[l.Row] = *l.CopyOf
			}
		}
		if diff := gocmp.Diff(map[int64]int64{899: 3, 120: 110}, copies); diff != "" || len(r.Findings.Piles) != 2 || r.Findings.CopyShare != 2.0/900 {
			t.Errorf("the piles are %+v, and the copies (-want +got):\n%s", r.Findings.Piles, diff)
		}
		if !strings.Contains(warningOf(r, "same_vector"), "number 59 ") || warningOf(r, "large_pile") != "" {
			t.Errorf("the warnings are %+v", r.Warnings)
		}
	}
}

func TestTheWarningsOfATablesMakerAreRepeated(t *testing.T) {
	t.Parallel()
	r := summarize(t, specOver(t, []float32{1, 2}, 1, nil, "data.warnings=[{code: files_left_out, message: 100% of them}]"))
	if warningOf(r, "files_left_out") != "100% of them" {
		t.Errorf("got %+v", r.Warnings)
	}
}

func TestATableReplacesOnlyItsForerunner(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(25, 50, 4, 2)
	s := specOver(t, values, 4, nil)
	s.Out = filepath.Dir(s.Data.Path)
	s.Data.Path = s.Out // so that the table lies among the input's files
	first := filepath.Join(s.Out, summarize(t, s).Findings.Table)

	if _, err := pipeline.Run(t.Context(), with(t, s, "data.metadata="+first), pipeline.Options{}); !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), "would replace") {
		t.Errorf("with its own table as an input, the audit ended with %v", err)
	}
	notes := testenv.WriteFile(t, filepath.Join(first, "notes.parquet"), "mine")
	r, _ := auditRows(t, with(t, s, "summary.prototypes=3"))
	if left, _ := filepath.Glob(filepath.Join(first, "*")); r.Data.Rows != 50 || !slices.Equal(left, []string{notes}) {
		t.Errorf("%d rows were audited, and of the first table %v is left", r.Data.Rows, left)
	}

	// A crash before result.json leaves a table that none names.
	orphan := filepath.Join(s.Out, "audit", "rows-"+strings.Repeat("0", 24))
	files := listFiles(t, s.Out)
	if err := os.CopyFS(orphan, os.DirFS(filepath.Join(s.Out, r.Findings.Table))); err != nil {
		t.Fatal(err)
	}
	if err := pipeline.Clean(t.Context(), s, pipeline.Options{}); err != nil || !slices.Equal(listFiles(t, s.Out), files) {
		t.Errorf("cleaning gave %v, and left %v", err, listFiles(t, s.Out))
	}
}

func TestADamagedTableIsNotPublished(t *testing.T) {
	t.Parallel()
	s, _, _ := spoilt(t)
	mustRun(t, s, pipeline.Options{KeepScratch: true})
	files, _ := filepath.Glob(filepath.Join(s.WorkDir(), "*", "scratch", "*", "v*", "table", "*.parquet"))
	data, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, files[0], strings.Replace(string(data), "blob", "blub", 1))
	r := summarize(t, s)
	if got, err := os.ReadFile(filepath.Join(s.Out, r.Findings.Table, "part-000000.parquet")); err != nil || string(got) != string(data) {
		t.Errorf("the table differs: %v", err)
	}
}
