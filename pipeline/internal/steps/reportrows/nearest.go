package reportrows

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

const neighbours = 4

// nearest returns the indices of each row's nearest candidates, nearest first.
// self gives the index that a row has among the candidates, if it is one.
func nearest(rows, candidates gram.Matrix, self func(row int) int) [][]int {
	found, _ := search.Nearest(context.Background(), rows, candidates, neighbours+1) // it fails only when its context ends
	near := make([][]int, len(found))
	for i := range found {
		own := self(i)
		others := slices.DeleteFunc(search.Indices(found[i]), func(j int) bool { return j == own })
		near[i] = others[:min(len(others), neighbours)]
	}
	return near
}
