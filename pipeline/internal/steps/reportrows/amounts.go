package reportrows

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
)

const (
	// notable is how many concepts are named for a row: those that it has most unusual amounts of.
	notable = 4
	// Only an amount within so many percent of either end stands out.
	notableTail = 10
	// usualRows of the sample say what amount is usual.
	usualRows = 500
)

// addAmounts measures the rows against the concepts that are vectors. Those that
// are columns would take another pass over the workers' shards.
func addAmounts(s *audit.Shown, vectors, sample gram.Matrix, concepts *conceptvectors.Bank) {
	if len(concepts.Vectors) == 0 {
		return
	}
	s.Concepts = concepts.Names[:len(concepts.Vectors)]
	unit := make([]float64, vectors.Dims)
	cosines := func(x []float32, use func(concept int, cosine float32)) {
		for d, v := range x {
			unit[d] = float64(v)
		}
		length := cmp.Or(floats.Norm(unit, 2), 1)
		for j, concept := range concepts.Vectors {
			use(j, float32(floats.Dot(unit, concept)/length))
		}
	}

	usual := make([][]float32, len(s.Concepts))
	for i := range min(sample.Len(), usualRows) {
		cosines(sample.Row(i), func(j int, cosine float32) { usual[j] = append(usual[j], cosine) })
	}
	for _, amounts := range usual {
		slices.Sort(amounts)
	}
	all := make([]audit.Amount, len(s.Concepts))
	for i := range vectors.Len() {
		cosines(vectors.Row(i), func(j int, cosine float32) {
			less, _ := slices.BinarySearch(usual[j], cosine)
			upTo, _ := slices.BinarySearch(usual[j], math.Nextafter32(cosine, 2))
			// Ties count half, so that a constant concept is typical of every row.
			all[j] = audit.Amount{Concept: j, Percentile: float32(math.Round(500*float64(less+upTo)/float64(len(usual[j]))) / 10)}
		})
		tail := func(a audit.Amount) float32 { return min(a.Percentile, 100-a.Percentile) }
		slices.SortFunc(all, func(a, b audit.Amount) int { return cmp.Or(cmp.Compare(tail(a), tail(b)), a.Concept-b.Concept) })
		s.Rows[i].Amounts = slices.DeleteFunc(slices.Clone(all[:min(notable, len(all))]), func(a audit.Amount) bool { return tail(a) > notableTail })
	}
}
