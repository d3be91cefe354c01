package search_test

import (
	"context"
	"fmt"
	"log"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

// Rows 0 and 2 are equally near to 3, so the lower comes first.
func ExampleNearest() {
	rows := gram.Matrix{Dims: 1, Data: []float32{1, 10, 5, 12}}
	nearest, err := search.Nearest(context.Background(), gram.Matrix{Dims: 1, Data: []float32{3, 12}}, rows, 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(nearest)
	// Output: [[{0 4} {2 4}] [{3 0} {1 4}]]
}
