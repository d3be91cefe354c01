package compact_test

import (
	"fmt"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
)

func ExampleNearest() {
	rows := compact.Round(nil, gram.Matrix{Data: []float32{1, 2, -3, 1, 2, 2}, Dims: 2})
	probes := compact.NewProbes(gram.Matrix{Data: []float32{-3, 0, 2, 3}, Dims: 2})
	index, dist2 := make([]int32, rows.Len()), make([]float32, rows.Len())
	compact.Nearest(probes, rows, index, dist2)
	fmt.Printf("%v %.1f\n", index, dist2)
	// Output: [1 0 1] [2.0 1.0 1.0]
}
