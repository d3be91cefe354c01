package search

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

const (
	// Where a squared norm is over so many times the spacing, dot products lose
	// the distances between neighbours, and the search subtracts.
	productsReach = 1e3
	// Compact queries are used where the square of what rounding moved them is below this share of the spacing.
	compactReach = 1.0 / 20
)

// Groups are centred rows among which many queries seek the nearest of each group. That
// takes a running minimum and no sorting, so it has the speed of the Gram tiles.
// They are safe for concurrent use, and their fields must not change.
type Groups struct {
	Rows    gram.Matrix // group after group
	Indices []int32     // that each row has as a [Neighbour]
	Starts  []int32     // of each group, and then the end
	Spacing float32     // which tells how exact the distances must be

	norms   []float32
	rounded compact.Probes
}

// NewGroups returns the groups with these fields.
func NewGroups(rows gram.Matrix, indices, starts []int32, spacing float32) Groups {
	return Groups{rows, indices, starts, spacing, simd.Norms(nil, rows.Data, rows.Dims), compact.NewProbes(rows)}
}

// Len returns the number of groups.
func (g *Groups) Len() int { return len(g.Starts) - 1 }

// Nearest calls visit for each query, in order, with the nearest row of each group.
// Visit may change the slice, but not keep it. Rounded is the same queries, or nil.
//
// Each block of queries is searched in the fastest way that is exact enough for all of
// it: as compact rows, by dot products, or by differences.
func (g *Groups) Nearest(ctx context.Context, queries gram.Matrix, rounded *compact.Rows, visit func(query int, nearest []Neighbour)) error {
	var s searcher
	groups, step := g.Len(), simd.BlockLen(queries.Dims)
	if rounded != nil {
		step = simd.BlockLen(queries.Dims / 4)
	}
	found := make([]Neighbour, min(step, queries.Len())*groups)
	for lo := 0; lo < queries.Len(); lo += step {
		if err := ctx.Err(); err != nil {
			return err
		}
		hi := min(lo+step, queries.Len())
		var nearest finder
		if rounded != nil {
			nearest = s.onCompact(g, rounded.Slice(lo, hi))
		}
		if nearest == nil {
			nearest = s.onVectors(g, queries.Slice(lo, hi))
		}
		for group := range groups {
			from, to := int(g.Starts[group]), int(g.Starts[group+1])
			index, dist2 := nearest(from, to)
			indices := g.Indices[from:to]
			for j, i := range index {
				n := Neighbour{indices[i], dist2[j]}
				if n.Dist2 < 0 {
					n.Dist2 = 0
				}
				found[j*groups+group] = n
			}
		}
		for j := range hi - lo {
			visit(lo+j, found[j*groups:][:groups])
		}
	}
	return nil
}

// A finder returns, for each query of a block, the nearest of the rows from up to to.
type finder func(from, to int) (index []int32, dist2 []float32)

// A searcher is the memory of finders, one at a time.
type searcher struct {
	block        simd.Block
	norms, dist2 []float32
	index        []int32
}

func (s *searcher) onVectors(g *Groups, queries gram.Matrix) finder {
	s.norms = simd.Norms(s.norms[:0], queries.Data, queries.Dims)
	s.block.Pack(queries.Data, queries.Dims)
	s.block.SetNorms(s.norms)
	if slices.Max(s.norms) > productsReach*g.Spacing {
		return func(from, to int) ([]int32, []float32) { return s.block.Nearest(g.Rows.Slice(from, to).Data) }
	}
	return func(from, to int) ([]int32, []float32) {
		return s.block.NearestByProducts(g.Rows.Slice(from, to).Data, g.norms[from:to])
	}
}

// onCompact returns nil if rounding moved one of the queries too far.
func (s *searcher) onCompact(g *Groups, queries compact.Rows) finder {
	if moved := queries.Moved(); moved*moved > compactReach*g.Spacing {
		return nil
	}
	n := queries.Len()
	s.index, s.dist2 = slices.Grow(s.index[:0], n)[:n], slices.Grow(s.dist2[:0], n)[:n]
	return func(from, to int) ([]int32, []float32) {
		compact.Nearest(g.rounded.Slice(from, to), queries, s.index, s.dist2)
		return s.index, s.dist2
	}
}
