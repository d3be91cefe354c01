package neighbours_test

import (
	"math"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/neighbours"
	"github.com/embaudit/embaudit/internal/testenv"
)

func TestCompactRowsGetNearlyTheSameFindings(t *testing.T) {
	const n, sampled, dims, blobs = 3000, 1000, 48, 5
	for _, shift := range []float32{0, 1000} { // the second is too far out for bytes
		values, blob := testenv.Blobs(1, n, dims, blobs)
		labels := make([]int32, n)
		for i, b := range blob {
			if labels[i] = int32(b); i%50 == 0 {
				labels[i] = int32(b+1) % blobs
			}
			values[i*dims] += shift
		}
		x := gram.Matrix{Data: values, Dims: dims}
		sample := neighbours.Sample{Vectors: x.Slice(0, sampled), Labels: labels[:sampled], LabelRows: slices.Repeat([]int64{n / blobs}, blobs)}
		model, err := neighbours.Fit(t.Context(), sample, sampled)
		if err != nil {
			t.Fatal(err)
		}
		rest := x.Slice(sampled, n)
		want, _ := model.Judge(t.Context(), rest, nil, labels[sampled:], nil)
		got, err := model.Judge(t.Context(), rest, new(compact.Round(nil, rest)), labels[sampled:], nil)
		if err != nil || slices.Equal(got, want) != (shift > 0) {
			t.Fatalf("shifted by %g: error %v, and the findings are the same: %t", shift, err, slices.Equal(got, want))
		}
		for i, f := range got {
			if w := want[i]; f.Label != w.Label || math.Abs(float64(f.Outlier/w.Outlier-1)) > 0.005 || math.Abs(float64(f.Doubt-w.Doubt)) > 0.02 {
				t.Fatalf("row %d: got %+v, want about %+v", i, f, w)
			}
		}
	}
}
