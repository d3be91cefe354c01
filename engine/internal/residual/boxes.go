package residual

import (
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

const (
	treeDepth = 4
	leafRows  = 10
	mostBins  = 256
)

// bin divides the search rows of each half by their rank in column c, among those of both.
//
// The halves' edges are staggered. With the same edges, both would misplace a step
// alike, and the margin could not see that error.
func bin(halves [2]*half, c int) {
	values := slices.Concat(halves[0].columns[c], halves[1].columns[c])
	sorted, first := ranked(values), 0
	for _, h := range halves {
		var edges []float32
		bins, passed := make([]uint8, len(h.rows)), 0
		for rank, k := range sorted {
			// Between two different values, an edge comes once the rank has passed a further mark.
			marks := int(float64(rank)/float64(len(sorted))*(mostBins-1) + 0.25 + 0.5*float64(h.index))
			if marks > passed && k.key != sorted[rank-1].key {
				edges, passed = append(edges, (values[sorted[rank-1].row]+values[k.row])/2), marks
			}
			if i := int(k.row) - first; i >= 0 && i < len(bins) {
				bins[i] = uint8(len(edges))
			}
		}
		h.edges, h.bins, first = append(h.edges, edges), append(h.bins, bins), len(bins)
	}
}

// A tally holds a number of rows in its low bits, and the sum of their values, in
// fixed point, in the others. One addition updates both, and a subtraction is exact.
type tally int64

const (
	countBits = 16
	// Values have a root mean square of 2^20. Without this many bits, a sum's square fits in 63.
	fractionBits = 4
)

func (t tally) rows() int64 { return int64(t & (1<<countBits - 1)) }
func (t tally) sum() int64  { return int64(t >> countBits) }

type histogram [mostBins]tally

// A tree is a least-squares regression tree on the inputs of a search.
type tree struct {
	*search
	nodes []*feature
}

// boxes grows a tree on r, and returns the indicator of each node, with a mean square of 1.
func (s *search) boxes(r []float32) []*feature {
	if s.histograms == nil {
		s.histograms = make([]histogram, treeDepth*len(s.inputs))
		s.tallies, s.order = make([]tally, len(r)), make([]uint16, 2*len(r))
	}
	t := tree{search: s}
	scale := float32(0x1p20 / math.Sqrt(simd.Dot(r, r)/float64(len(r))+1e-20))
	for i, v := range r {
		s.tallies[i], s.order[i] = tally(v*scale)<<countBits+1, uint16(i)
	}
	root := s.histograms[:len(s.inputs)]
	t.count(root, s.order[:len(r)])
	t.grow(nil, s.order[:len(r)], root, 1)
	return t.nodes
}

// count sets the histogram of each input over some rows.
func (t *tree) count(histograms []histogram, rows []uint16) {
	clear(histograms)
	var spare histogram
	// Four at a time, so that an input with few bins does not wait on its own last addition.
	for c := 0; c < len(histograms); c += 4 {
		h, bins := [4]*histogram{&spare, &spare, &spare, &spare}, [4][]uint8{}
		for k := range h {
			if bins[k] = t.bins[t.inputs[min(c+k, len(histograms)-1)]]; c+k < len(histograms) {
				h[k] = &histograms[c+k]
			}
		}
		countFour(rows, t.tallies, h[0], h[1], h[2], h[3], bins)
	}
}

func countFour(rows []uint16, tallies []tally, h0, h1, h2, h3 *histogram, bins [4][]uint8) {
	n := len(tallies)
	b0, b1, b2, b3 := bins[0][:n], bins[1][:n], bins[2][:n], bins[3][:n]
	for _, i := range rows {
		t := tallies[i]
		h0[b0[i]] += t
		h1[b1[i]] += t
		h2[b2[i]] += t
		h3[b3[i]] += t
	}
}

// grow splits a node, whose indicator is nil for the root. It overwrites the node's histograms.
func (t *tree) grow(node *feature, rows []uint16, histograms []histogram, depth int) {
	input, cut := t.bestSplit(histograms)
	if input < 0 {
		return
	}
	sides := t.partition(rows, t.bins[t.inputs[input]], uint8(cut))
	var children [2]*feature
	for side, slope := range [2]float32{-1e30, 1e30} {
		step := simd.Ramp{Knot: t.edges[t.inputs[input]][cut], Slope: slope, High: float32(math.Sqrt(float64(len(rows)) / float64(len(sides[side]))))}
		children[side] = t.build(&feature{input: t.leaves[input], ramp: step, gate: node})
	}
	t.nodes = append(t.nodes, children[:]...)
	if depth == treeDepth {
		return
	}
	small := 0
	if len(sides[1]) < len(sides[0]) {
		small = 1
	}
	spare := t.histograms[depth*len(histograms):][:len(histograms)]
	t.count(spare, sides[small])
	for c := range histograms {
		for b := range len(t.edges[t.inputs[c]]) + 1 {
			histograms[c][uint8(b)] -= spare[c][uint8(b)]
		}
	}
	t.grow(children[small], sides[small], spare, depth+1)
	t.grow(children[1-small], sides[1-small], histograms, depth+1)
}

// bestSplit returns the input and the last bin of the lower side, or -1 if no split helps.
func (t *tree) bestSplit(histograms []histogram) (input, cut int) {
	var all tally
	for _, bin := range &histograms[0] {
		all += bin
	}
	input = -1
	var best int64
	for c := 0; c < len(histograms) && all.rows() >= 2*leafRows; c++ {
		if bin, gain := bestCut(histograms[c][:len(t.edges[t.inputs[c]])], all, best); bin >= 0 {
			input, cut, best = c, bin, gain
		}
	}
	return input, cut
}

// bestCut returns the bin after which a split gains most, or -1 if none gains more than least.
func bestCut(bins []tally, all tally, least int64) (cut int, gain int64) {
	cut, gain = -1, least
	n := all.rows()
	mean := all.sum() / n
	var lower tally
	for b, bin := range bins {
		lower += bin
		rows := lower.rows()
		// In integers, since this loop is most of a tree's work on a small table.
		excess := (lower.sum() - rows*mean) >> fractionBits
		if balance := rows * (n - rows); excess*excess > gain*balance && rows >= leafRows && n-rows >= leafRows {
			cut, gain = b, excess*excess/balance+1
		}
	}
	return cut, gain
}

// partition reorders rows into those at or below a bin and those above it.
func (t *tree) partition(rows []uint16, bins []uint8, cut uint8) [2][]uint16 {
	upper, low, high := t.order[len(t.rows):], 0, 0
	for _, i := range rows {
		above := int(uint32(int32(cut)-int32(bins[i])) >> 31) // a branch here would be mispredicted
		rows[low], upper[high] = i, i
		low, high = low+1-above, high+above
	}
	copy(rows[low:], upper[:high])
	return [2][]uint16{rows[:low], rows[low:]}
}
