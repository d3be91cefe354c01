package report

import (
	"math"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

func rowsOf(values []float32, dims int) [][]float32 {
	return slices.Collect(slices.Chunk(values, dims))
}

func TestLayoutKeepsClustersApart(t *testing.T) {
	const anchors = 600
	for _, scale := range []float32{1e-20, 1, 1e14} {
		values, blob := testenv.Blobs(1, anchors+100, 64, 12)
		for i := range values {
			values[i] *= scale
		}
		points := layout(rowsOf(values, 64), anchors)
		strays := 0
		for i, p := range points {
			nearest, least := -1, math.Inf(1)
			for j, q := range points[:anchors] {
				if d := math.Hypot(float64(p.x-q.x), float64(p.y-q.y)); d < least && j != i {
					nearest, least = j, d
				}
			}
			if blob[nearest] != blob[i] {
				strays++
			}
		}
		if strays > len(points)/100 {
			t.Errorf("scale %g: %d of %d points lie next to another cluster", scale, strays, len(points))
		}
	}
}

func TestLayoutOfDegenerateRows(t *testing.T) {
	line, _ := testenv.Blobs(2, 50, 1, 2)
	for name, vectors := range map[string][][]float32{
		"two rows":      {{0, 1}, {1, 0}},
		"all equal":     slices.Repeat([][]float32{{3, 3}}, 40),
		"one dimension": rowsOf(line, 1),
	} {
		for _, p := range layout(vectors, len(vectors)) {
			if inside := 0 <= p.x && p.x <= 1 && 0 <= p.y && p.y <= 1; !inside {
				t.Fatalf("%s: %v is outside the unit square", name, p)
			}
		}
	}
}
