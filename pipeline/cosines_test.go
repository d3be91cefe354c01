package pipeline_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/embaudit/embaudit/internal/testenv"
)

// Shards hold centred float32, in which a row far shorter than the others has no direction left.
func TestCosinesOfRowsOfAnyLength(t *testing.T) {
	t.Parallel()
	const rows, dims = 900, 8
	s, vectors := banked(t, rows, 2, 1, "summary=false", "importance.tests=[global]", "data.shard_rows=200")
	var y, z []float64
	for i, x := range slices.Collect(slices.Chunk(vectors[0], dims)) {
		floats.AddConst(1, x)
		cosine := func(v []float64) float64 { return floats.Dot(v, x) / floats.Norm(v, 2) / floats.Norm(x, 2) }
		y, z = append(y, cosine(vectors[2])), append(z, cosine(vectors[1][:dims]))
		floats.Scale(math.Pow(10, []float64{0, 0, 0, 9, -5, -60}[i%6]), x)
	}
	testenv.WriteNPY(t, s.Data.Path, vectors[0], dims)
	near(t, "the effect", verdictsOn(summarize(t, s), "global", "0")["0"].Effect, stat.Correlation(y, z, nil), 1e-7)
}
