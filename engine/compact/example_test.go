package compact_test

import (
	"fmt"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
)

func ExampleDistances() {
	rows := compact.Round(nil, gram.Matrix{Data: []float32{1, 2, -3, 1, 2, 2}, Dims: 2})
	probes := compact.NewProbes(gram.Matrix{Data: []float32{-3, 0, 2, 3}, Dims: 2})
	dist2 := make([]float32, probes.Len()*rows.Len())
	compact.Distances(probes, rows, dist2)
	fmt.Printf("%.0f\n", dist2)
	// Output: [20 1 29 2 29 1]
}
