package residual

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	nearest "github.com/embaudit/embaudit/engine/search"
)

// A shell pairs some probes, its anchors, with others that are about equally near to them.
// Probes are the rows that dependence is measured on.
type shell struct {
	rows     float64 // how many of a probe's fellows are that near
	anchors  []uint16
	partners []uint16 // as many for each anchor
}

const (
	mostProbes = 20_000
	// The anchors of a shell of neighbours, and of one along the input, where they cost less.
	spaceAnchors, orderAnchors = 512, 2048
	// An anchor has so many partners in the first shell, and in that and the next together.
	innerPartners, outerPartners = 8, 32
	// A source with more than this share of the rows counts as a part of the population.
	widestSpace, widestOrder = 1.0 / 8, 1.0 / 32
)

// likeness returns the mean product of v between anchors and partners, less its standard error, or 0.
func (s shell) likeness(v []float32) float64 {
	each := len(s.partners) / len(s.anchors)
	var sum, squares float64
	for i, anchor := range s.anchors {
		var around float32
		for _, partner := range s.partners[i*each:][:each] {
			around += v[partner]
		}
		product := float64(v[anchor]*around) / float64(each)
		sum, squares = sum+product, squares+product*product
	}
	n := float64(len(s.anchors))
	return max(sum-math.Sqrt(max(squares-sum*sum/n, 0)), 0) / n
}

// spaceShells returns those of the probes' nearest neighbours, given their coordinates. The
// probes are in a random order. So a row's 8th nearest in a quarter of them is about its 32nd
// in all, and each further shell costs a quarter of the one before.
func spaceShells(probes gram.Matrix) (shells []shell) {
	n := probes.Len()
	anchors, rows, all := spread(n, spaceAnchors), nearest.All(n), nearest.SetOf(probes, false)
	for k := range n {
		all.IDs = append(all.IDs, uint32(k))
	}
	for blocks := 1; blocks == 1 && n > 2*outerPartners || float64(blocks*outerPartners) <= widestSpace*float64(n); blocks *= 4 {
		inner, outer := shell{rows: innerPartners}, shell{rows: float64(blocks * (outerPartners - innerPartners))}
		for block := range blocks {
			queries := nearest.NewSet(probes.Dims, false, len(anchors)/blocks)
			for k := block; k < len(anchors); k += blocks {
				queries.Add(probes.Slice(int(anchors[k]), int(anchors[k])+1))
				queries.IDs = append(queries.IDs, uint32(anchors[k]))
			}
			queries.Lists = nearest.NewLists(queries.Len(), outerPartners)
			// Only a context can fail it.
			_ = nearest.Meet(context.Background(), queries, nearest.All(queries.Len()), all, rows[block*n/blocks:(block+1)*n/blocks])
			for k, anchor := range queries.IDs {
				outer.anchors = append(outer.anchors, uint16(anchor))
				for rank, found := range queries.Lists.Nearest(int32(k)) {
					if rank < innerPartners {
						inner.partners = append(inner.partners, uint16(found.ID()))
					} else {
						outer.partners = append(outer.partners, uint16(found.ID()))
					}
				}
			}
		}
		if inner.anchors = outer.anchors; blocks == 1 {
			shells = append(shells, inner)
		}
		if float64(blocks*outerPartners) <= widestSpace*float64(n) {
			shells = append(shells, outer)
		}
	}
	return shells
}

// orderShells returns those of the probes that follow one another in the input, given their rows
// in it. The last shell is farther off than any source reaches.
func orderShells(rows []int32) (shells []shell) {
	n := len(rows)
	order := make([]uint16, n)
	for k := range order {
		order[k] = uint16(k)
	}
	slices.SortFunc(order, func(a, b uint16) int { return cmp.Compare(rows[a], rows[b]) })
	lags := func(from, to int) shell {
		s, each := shell{rows: float64(2 * (to - from))}, min(to-from, innerPartners)
		for _, at := range spread(n-to, orderAnchors) {
			s.anchors = append(s.anchors, order[at])
			for k := range each {
				s.partners = append(s.partners, order[int(at)+from+1+k*(to-from)/each])
			}
		}
		return s
	}
	widest := max(int(widestOrder*float64(n)), 1)
	for to := widest; to > 0; to /= 4 {
		shells = append(shells, lags(to/4, to))
	}
	return append(shells, lags(widest, 2*widest))
}

// spread returns up to so many indices below n, evenly apart.
func spread(n, most int) []int32 {
	indices := make([]int32, min(n, most))
	for k := range indices {
		indices[k] = int32(k * n / len(indices))
	}
	return indices
}
