package neighbours

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

// Among returns the vertices of some rows in memory. Only the first so many, which are distinct, centred
// and in a random order, are in any list. Labels has an index for each row, or -1.
func Among(ctx context.Context, rows gram.Matrix, labels []int32, candidates int) ([]Vertex, error) {
	const depth = 32
	stored := rows.Slice(0, candidates)
	lists, err := search.AllNearest(ctx, stored, depth)
	if err != nil {
		return nil, err
	}
	further, err := search.Nearest(ctx, rows.Slice(candidates, rows.Len()), stored, depth+1)
	scale, offsets := search.Measure(stored, nil, int64(candidates)), make([]float32, rows.Len())
	gram.Distances(make([]float32, rows.Dims), rows, offsets)
	usual := slices.Sorted(slices.Values(offsets[:candidates]))[candidates/2]

	vertices := make([]Vertex, rows.Len())
	for i, near := range append(lists, further...) {
		t := tag{Row: uint32(i), Mate: uint32(i), Label: int16(labels[i]), Apart: float32(math.Sqrt(float64(offsets[i] + usual)))}
		if i >= candidates && near[0].Dist2 <= scale.CopyRadius*scale.CopyRadius { // the baseline has this very row
			t.Mate, near = uint32(near[0].Index), near[1:]
		}
		list, dist2 := make([]entry, len(near)), make([]float32, len(near))
		for k, n := range near {
			list[k], dist2[k] = entry{Row: uint32(n.Index), Dist2: n.Dist2, Label: int16(labels[n.Index])}, n.Dist2
			vertices[i].List = append(vertices[i].List, Edge{uint32(n.Index), n.Dist2, labels[n.Index]})
		}
		twins, _ := scale.Twins(dist2)
		vertices[i].Node = newNode(t, twins, list[twins:])
	}
	return vertices, err
}
