package sampler

import (
	"math"
	"math/bits"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

// A panel holds the fitting rows of eight concepts, row by row, with their knots.
//
// Panels give the products of a test's own variables with the shared ones, which
// are most of its work. Between two knots of a prediction u, each of its hinges is
// 0 or u - knot. So it is enough to sum f and u·f, for each shared variable f, over
// the rows between each two knots: two sums for a row in place of eight.
type panel struct {
	blocks [][blockRows][lanes.Width]float32
	knots  [conceptKnots][lanes.Width]float32
}

// panelSums are Σf and Σu·f, for a panel's concepts and each of their hinges.
type panelSums = [2][1 + conceptKnots][lanes.Width]float64

func newPanels(b *basis) []panel {
	panels := make([]panel, (len(b.columns)+lanes.Width-1)/lanes.Width)
	for p := range panels {
		panels[p].blocks = make([][blockRows][lanes.Width]float32, (b.fitting()+blockRows-1)/blockRows)
	}
	for j, column := range b.columns {
		blocks := panels[j/lanes.Width].blocks
		for i, x := range column[b.held:] {
			blocks[i/blockRows][i%blockRows][j%lanes.Width] = x
		}
	}
	for k, h := range b.hinges {
		j := k / conceptKnots
		panels[j/lanes.Width].knots[k%conceptKnots][j%lanes.Width] = h.knot
	}
	return panels
}

// sumBetween returns, for each of the ascending knots, each panel's sums over the
// fitting rows in which u is above that knot and not above the next.
func (b *basis) sumBetween(u []float32, knots []float32) [][]panelSums {
	sums := make([][]panelSums, len(knots))
	for k := range sums {
		sums[k] = make([]panelSums, len(b.panels))
	}
	var values [blockRows]float32
	var buffer [blockRows]uint16
	for block, rest := 0, u[b.held:]; len(rest) > 0; block++ {
		rows := copy(values[:], rest)
		for i := rows; i < blockRows; i++ {
			values[i] = -math.MaxFloat32 // above no knot
		}
		rest = rest[rows:]
		var above, aboveNext lanes.Mask
		for k, knot := range slices.Backward(knots) {
			lanes.Above(&above, &values, knot)
			picks := buffer[:0]
			for w := range above {
				for between := above[w] &^ aboveNext[w]; between != 0; between &= between - 1 {
					picks = append(picks, uint16(64*w+bits.TrailingZeros64(between)))
				}
			}
			for p := range b.panels {
				panel := &b.panels[p]
				lanes.AddHingeSums(&sums[k][p], picks, &panel.blocks[block], &values, &panel.knots)
			}
			aboveNext = above
		}
	}
	return sums
}

// spread adds Σ(u - knot)·f to the moment of each shared variable f but the first.
func (b *basis) spread(moments []float64, sums []panelSums, knot float64) {
	product := func(j, feature int) float64 {
		s := &sums[j/lanes.Width]
		return s[1][feature][j%lanes.Width] - knot*s[0][feature][j%lanes.Width]
	}
	m := len(b.columns)
	for j := range m {
		moments[1+j] += product(j, 0)
	}
	for k := range b.hinges {
		moments[1+m+k] += product(k/conceptKnots, 1+k%conceptKnots)
	}
}

// crossHinges sets the products of one prediction's hinges with the shared variables.
func (b *basis) crossHinges(moments [][]float64, hinges []hinge) {
	if len(hinges) == 0 {
		return
	}
	knots := make([]float32, len(hinges))
	for k, h := range hinges {
		knots[k] = h.knot
	}
	sums := b.sumBetween(hinges[0].u, knots)
	for k, knot := range knots {
		clear(moments[k][:b.shared])
		for _, above := range sums[k:] {
			b.spread(moments[k], above, float64(knot))
		}
	}
}

// crossTarget sets the products of z (0) or y (1) with the shared variables.
func (b *basis) crossTarget(t int, column []float32) {
	moments := b.moments[b.target(t)]
	clear(moments[:b.shared])
	b.spread(moments, b.sumBetween(column, []float32{-2 * largest})[0], 0)
}
