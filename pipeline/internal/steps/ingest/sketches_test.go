package ingest

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// sketchesOf ingests rows of two whole numbers, which centring does not round.
func sketchesOf(t *testing.T, rows, shardRows int, value func(row int) int) (*Outcome, *audit.DriftSketches) {
	var values []float32
	for row := range rows {
		values = append(values, float32(value(row)), 7)
	}
	s := spec.Default()
	s.Data.Path, s.Data.ShardRows = filepath.Join(t.TempDir(), "x.npy"), spec.AutoInt(shardRows)
	testenv.WriteNPY(t, s.Data.Path, values, 2)
	p, r := start(t, s)
	out := must(p.Run(t.Context(), r))
	return out, must(out.Sketch(t.Context(), r, dataset.NoText))
}

func TestTheSketchesHaveWhatTheSampleLacks(t *testing.T) {
	t.Parallel()
	// Every tenth row is one vector, and the last 500 rows repeat the first.
	value := func(row int) int { return min(row%10, 1) * (row % 7000) }
	out, s := sketchesOf(t, 7500, 1000, value)
	var want gram.Matrix
	for row := range 7000 {
		if (row == 0 || row%10 != 0) && !slices.Contains(out.Sample.Numbers, int64(row)) {
			want = gram.Matrix{Data: append(want.Data, float32(value(row)), 7), Dims: 2}
		}
	}
	if want.Len() != 6301-SampleRows || !slices.Equal(s.Sketches, drift.Sketch(want)) {
		t.Errorf("%d bytes of sketches, and %d vectors beyond the sample", len(s.Sketches), want.Len())
	}
	if len(s.Copies) != keptPiles || s.Copies[0] != 750 || s.Copies[1] != 2 || !slices.Equal(s.Piles.Vectors[:4], []float32{0, 7, 1, 7}) {
		t.Errorf("the piles are %+v, with %v rows", s.Piles, s.Copies)
	}
}

func TestTheSketchesOfALargeTable(t *testing.T) {
	t.Parallel()
	const rows, distinct = 80_000, 76_001
	value := func(row int) int { return min(row%20, 1) * row }
	out, s := sketchesOf(t, rows, 16_000, value)
	near := func(got, want int64) bool { return math.Abs(float64(got)/float64(want)-1) < 0.06 }
	if sketches := int64(len(s.Sketches) / drift.SketchBytes(2)); !near(sketches, SketchRows) || !near(Distinct(&out.Sample, rows), distinct) {
		t.Errorf("%d sketches, of about %d vectors", sketches, Distinct(&out.Sample, rows))
	}
	if len(s.Copies) != 1 || !near(s.Copies[0], rows/20) {
		t.Errorf("the piles have %v rows", s.Copies)
	}
	if _, other := sketchesOf(t, rows, 7000, value); !slices.Equal(other.Sketches, s.Sketches) || !slices.Equal(other.Copies, s.Copies) {
		t.Error("other shards give other sketches")
	}
}
