package gram_test

import (
	"context"
	"fmt"
	"log"

	"github.com/embaudit/embaudit/engine/gram"
)

// Kernel means measure density: the last point is alone.
func ExampleKernel_Means() {
	x := gram.Matrix{Dims: 2, Data: []float32{
		0, 0,
		0, 1,
		1, 0,
		9, 9,
	}}
	means, err := gram.Kernel{Gamma: 0.5}.Means(context.Background(), x, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", means)
	// Output: [0.553 0.494 0.494 0.250]
}

func ExampleNearest() {
	centres := gram.Matrix{Dims: 1, Data: []float32{0, 10}}
	x := gram.Matrix{Dims: 1, Data: []float32{1, 5, 7}}
	index, dist2 := make([]int32, x.Len()), make([]float32, x.Len())
	if err := gram.Nearest(context.Background(), centres, x, index, dist2); err != nil {
		log.Fatal(err)
	}
	fmt.Println(index, dist2)
	// Output: [0 0 1] [1 25 9]
}
