package residual

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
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

// likeness returns the mean product of a variable between anchors and partners, less its standard error, or 0.
func likeness(sum, squares float64, anchors, each int) float64 {
	n := float64(anchors)
	return max(sum-math.Sqrt(max(squares-sum*sum/n, 0)), 0) / n / float64(each)
}

func (s shell) likeness(v []float32) float64 {
	each := len(s.partners) / len(s.anchors)
	var sum, squares float64
	for i, anchor := range s.anchors {
		var around float32
		for _, partner := range s.partners[i*each:][:each] {
			around += v[partner]
		}
		product := float64(v[anchor] * around)
		sum, squares = sum+product, squares+product*product
	}
	return likeness(sum, squares, len(s.anchors), each)
}

// A lagShell is a shell along the input, where every anchor's partners are equally far after it.
type lagShell struct {
	rows    float64
	anchors []int32 // ascending
	lags    []int
}

var partnerWeights = slices.Repeat([]float32{1}, innerPartners)

// likeness takes a variable in the input's order. Summing the partners of all probes at once costs less than picking some.
func (s lagShell) likeness(v, spare []float32) float64 {
	around, partners := spare[:s.anchors[len(s.anchors)-1]+1], make([][]float32, len(s.lags))
	for k, lag := range s.lags {
		partners[k] = v[lag:]
	}
	clear(around)
	simd.AddColumns(around, partners, partnerWeights)
	var sum, squares float64
	for _, anchor := range s.anchors {
		product := float64(v[anchor] * around[anchor])
		sum, squares = sum+product, squares+product*product
	}
	return likeness(sum, squares, len(s.anchors), len(s.lags))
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

// orderShells returns those of n probes that follow one another in the input. The last is farther off than any source reaches.
func orderShells(n int) (shells []lagShell) {
	lags := func(from, to int) lagShell {
		s, each := lagShell{rows: float64(2 * (to - from)), anchors: spread(n-to, orderAnchors)}, min(to-from, innerPartners)
		for k := range each {
			s.lags = append(s.lags, from+1+k*(to-from)/each)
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
