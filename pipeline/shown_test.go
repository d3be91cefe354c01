package pipeline_test

import (
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// The table is larger than the sample, so that some listed rows have to be fetched.
func TestShownRowsAgreeWithTheData(t *testing.T) {
	t.Parallel()
	const rows, dims, concepts = 6000, 8, 3
	values, labels := labelledBlobs(5, rows, dims, 4)
	vectors := make([][]float64, rows)
	for i, v := range values {
		vectors[i/dims] = append(vectors[i/dims], float64(v))
	}
	s := specOver(t, values, dims, labels, "data.shard_rows=700", "data.preview=label", "summary={prototypes: 8, criticisms: 4, per_label: true}",
		"importance={tests: [global], sample_rows: 100, repeats: 1, max_steps: 10}")
	s.Importance.Concepts.Path = testenv.WriteNPY(t, filepath.Join(t.TempDir(), "concepts.npy"), values[:concepts*dims], dims)
	s.Importance.Classes.Path = s.Importance.Concepts.Path
	r, lines := auditRows(t, s)
	shown := evidenceOf(t, s).Shown

	var amounts [concepts][]float64
	for j := range amounts {
		for _, x := range vectors {
			amounts[j] = append(amounts[j], floats.Dot(x, vectors[j])/floats.Norm(x, 2))
		}
	}
	has := map[int64]bool{}
	for _, row := range shown.Rows {
		has[row.Row] = true
	}
	for _, o := range r.Findings.Outliers {
		if !has[o.Row] {
			t.Errorf("the outlier in row %d is not shown", o.Row)
		}
	}
	if len(has) != len(shown.Rows) || len(has) < 1500 {
		t.Fatalf("%d rows are shown, of which %d differ", len(shown.Rows), len(has))
	}

	for i, row := range shown.Rows {
		l := lines[row.Row]
		want := audit.RowFindings{
			Prototype: *l.Prototype, OutlierScore: l.OutlierScore, LabelDoubt: doubtOf(l), Suggested: valueOr(l.SuggestedLabel, ""), CopyOf: valueOr(l.CopyOf, -1),
			Nearest: l.Nearest, Similarity: l.Similarity, NearCopyOf: l.NearCopyOf,
		}
		if !reflect.DeepEqual(*row.Findings, want) || row.ID != l.ID || row.Label != *l.Label || i < 1000 && row.Preview.Text != row.Label {
			t.Fatalf("%+v has the findings %+v, want %+v", row, row.Findings, want)
		}
		if !row.NearAmongAll && slices.ContainsFunc(r.Findings.Outliers, func(o result.Outlier) bool { return o.Row == row.Row }) {
			t.Errorf("the outlier in row %d lacks its true neighbours", row.Row)
		}
		if i%50 != 0 && i < len(shown.Rows)-60 { // the listed rows are last
			continue
		}
		distance := func(other int64) float64 { return floats.Distance(vectors[row.Row], vectors[other], 2) }
		var distances []float64
		for other := range int64(rows) {
			if has[other] || row.NearAmongAll {
				distances = append(distances, distance(other))
			}
		}
		slices.Sort(distances)
		for k, other := range row.Near[:4] {
			near(t, "a neighbour's distance", distance(other), distances[k+1], 1e-4)
		}
		for concept := range concepts {
			less := floats.Count(func(x float64) bool { return x < amounts[concept][row.Row] }, amounts[concept])
			want, at := 100*float64(less)/rows, slices.IndexFunc(row.Amounts, func(a audit.Amount) bool { return a.Concept == concept })
			// Percentiles come from 500 rows. Those within 10 of either end are listed.
			if tail := min(want, 100-want); at < 0 && tail < 5 || at >= 0 && (tail > 15 || math.Abs(float64(row.Amounts[at].Percentile)-want) > 7) {
				t.Errorf("row %d has %+v, want the percentile %.1f for concept %d", row.Row, row.Amounts, want, concept)
			}
		}
	}
}
