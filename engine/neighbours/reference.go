package neighbours

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

const (
	maxGroups, minGroups = 32, 8
	leastGroup           = 16 // rows, unless that leaves too few groups

	// Where a squared norm is over so many times the squared distance between
	// neighbours, dot products lose that distance, and the search subtracts.
	productsReach = 1e3
	// Compact rows are searched where the square of what rounding moved them is below this share of it.
	compactReach = 1.0 / 20
)

// A reference is the rows that all others are compared with, group after group.
type reference struct {
	vectors gram.Matrix
	norms   []float32
	rounded compact.Probes
	members []int32 // the index of each in the sample
	starts  []int32 // of each group, and then the end
	spacing float32 // the usual squared distance between neighbours
}

// newReference chooses so many rows of the sample. Up to half of them are shared
// equally among the labels, so that rare ones have some.
func newReference(s Sample, eligible []int32, size int, spacing float32) reference {
	quota, taken := max(2, size/2/max(1, len(s.LabelRows))), make([]int, len(s.LabelRows))
	var due, rest []int32
	for _, i := range eligible {
		if label := s.label(i); label != None && taken[label] < quota {
			due, taken[label] = append(due, i), taken[label]+1
		} else {
			rest = append(rest, i)
		}
	}
	chosen := append(due, rest...)[:min(size, len(eligible))]
	// Taking them in this order spreads each label over the groups.
	slices.SortStableFunc(chosen, func(a, b int32) int { return cmp.Compare(s.label(a), s.label(b)) })

	dims := s.Vectors.Dims
	r := reference{vectors: gram.Matrix{Data: make([]float32, 0, len(chosen)*dims), Dims: dims}, starts: []int32{0}, spacing: spacing}
	groups := min(max(len(chosen)/leastGroup, minGroups), maxGroups, len(chosen))
	for group := range groups {
		for k := group; k < len(chosen); k += groups {
			r.members = append(r.members, chosen[k])
			r.vectors.Data = append(r.vectors.Data, s.Vectors.Row(int(chosen[k]))...)
		}
		r.starts = append(r.starts, int32(len(r.members)))
	}
	r.norms, r.rounded = simd.Norms(nil, r.vectors.Data, dims), compact.NewProbes(r.vectors)
	return r
}

func (r *reference) groups() int { return len(r.starts) - 1 }

// A neighbour is a row of the sample, at a squared distance.
type neighbour struct {
	member int32
	dist2  float32
}

// search calls visit for each of the rows, in order, with the nearest of each group.
// Visit may change the slice, but not keep it. Rounded is the same rows, or nil.
//
// This is all the work that grows with both the table and the reference.
func (r *reference) search(ctx context.Context, rows gram.Matrix, rounded *compact.Rows, visit func(row int, nearest []neighbour)) error {
	var s searcher
	groups, step := r.groups(), simd.BlockLen(rows.Dims)
	if rounded != nil {
		step = simd.BlockLen(rows.Dims / 4)
	}
	found := make([]neighbour, min(step, rows.Len())*groups)
	for lo := 0; lo < rows.Len(); lo += step {
		if err := ctx.Err(); err != nil {
			return err
		}
		hi := min(lo+step, rows.Len())
		var nearest finder
		if rounded != nil {
			nearest = s.onCompact(r, rounded.Slice(lo, hi))
		}
		if nearest == nil {
			nearest = s.onVectors(r, rows.Slice(lo, hi))
		}
		for group := range groups {
			from, to := int(r.starts[group]), int(r.starts[group+1])
			index, dist2 := nearest(from, to)
			members := r.members[from:to]
			for j, i := range index {
				n := neighbour{members[i], dist2[j]}
				if n.dist2 < 0 {
					n.dist2 = 0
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

// A finder returns, for each of some rows, the nearest of the reference rows from up to to.
type finder func(from, to int) (index []int32, dist2 []float32)

// A searcher is the memory of finders, one at a time.
type searcher struct {
	block        simd.Block
	norms, dist2 []float32
	index        []int32
}

func (s *searcher) onVectors(r *reference, rows gram.Matrix) finder {
	s.norms = simd.Norms(s.norms[:0], rows.Data, rows.Dims)
	s.block.Pack(rows.Data, rows.Dims)
	s.block.SetNorms(s.norms)
	if slices.Max(s.norms) > productsReach*r.spacing {
		return func(from, to int) ([]int32, []float32) { return s.block.Nearest(r.vectors.Slice(from, to).Data) }
	}
	return func(from, to int) ([]int32, []float32) {
		return s.block.NearestByProducts(r.vectors.Slice(from, to).Data, r.norms[from:to])
	}
}

// onCompact returns nil if rounding moved one of the rows too far.
func (s *searcher) onCompact(r *reference, rows compact.Rows) finder {
	if moved := rows.Moved(); moved*moved > compactReach*r.spacing {
		return nil
	}
	n := rows.Len()
	s.index, s.dist2 = slices.Grow(s.index[:0], n)[:n], slices.Grow(s.dist2[:0], n)[:n]
	return func(from, to int) ([]int32, []float32) {
		compact.Nearest(r.rounded.Slice(from, to), rows, s.index, s.dist2)
		return s.index, s.dist2
	}
}

// without removes a member of the sample from a row's neighbours: the row itself.
func without(nearest []neighbour, self int32) []neighbour {
	if self == None {
		return nearest
	}
	return slices.DeleteFunc(nearest, func(n neighbour) bool { return n.member == self })
}
