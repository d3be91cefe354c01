package reportrows

import (
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

const (
	neighbours = 4
	// blockValues is how much of the candidates stays in the CPU's cache while all rows meet it.
	blockValues = 1 << 15
)

// nearest returns the indices of each row's nearest candidates, nearest first.
// self gives the index that a row has among the candidates, if it is one.
func nearest(rows, candidates gram.Matrix, self func(row int) int) [][]int {
	type search struct {
		self  int
		dist2 []float32
	}
	near, searches := make([][]int, rows.Len()), make([]search, rows.Len())
	for i := range searches {
		searches[i].self = self(i)
	}
	dist2 := make([]float32, max(blockValues/max(rows.Dims, 1), 16))
	for first := 0; first < candidates.Len(); first += len(dist2) {
		block := candidates.Slice(first, min(first+len(dist2), candidates.Len()))
		for i := range searches {
			s := &searches[i]
			gram.Distances(rows.Row(i), block, dist2[:block.Len()])
			for j, d := range dist2[:block.Len()] {
				if len(s.dist2) == neighbours && d >= s.dist2[neighbours-1] || first+j == s.self {
					continue
				}
				at, kept := len(s.dist2), min(len(s.dist2), neighbours-1)
				for at > 0 && s.dist2[at-1] > d {
					at--
				}
				s.dist2, near[i] = slices.Insert(s.dist2[:kept], at, d), slices.Insert(near[i][:kept], at, first+j)
			}
		}
	}
	return near
}
