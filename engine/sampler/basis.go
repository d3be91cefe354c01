package sampler

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/internal/order"
	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

const (
	conceptKnots    = 3         // at each concept's quartiles
	predictionKnots = 8         // along each linear prediction
	rowsPerFeature  = 5         // the least at which concepts get their knots
	knotRows        = pilotRows // the fitting rows whose quantiles place the knots
)

// A basis holds the variables of a split's regressions and their moments over
// the fitting rows. In order, they are
//
//	1, the concepts, their hinges | the hinges of two predictions, z, y
//
// Those before the bar are shared by every test, so their moments are summed once.
// No hinge is stored: each is computed a block of rows at a time.
type basis struct {
	*Split
	shared      int     // the number of variables before the bar
	hinges      []hinge // before it
	own         []hinge // after it
	predictions [2][]float32
	panels      []panel
	moments     [][]float64
	factor      *factor
	block       [][]float32 // some rows of each variable
	buffers     [][]float32 // behind the hinges in block
}

// A hinge is max(u - knot, 0).
type hinge struct {
	u    []float32
	knot float32
}

func newBasis(s *Split) *basis {
	m, n := len(s.columns), len(s.rows)
	b := &basis{Split: s, predictions: [2][]float32(matrix[float32](2, n))}
	if s.fitting() >= rowsPerFeature*(1+(m-1)*(1+conceptKnots)+2*predictionKnots) {
		for _, column := range s.columns {
			b.hinges = b.appendHinges(b.hinges, column, conceptKnots)
		}
	}
	b.shared = 1 + m + len(b.hinges)
	size := b.shared + 2*b.knots() + 2
	b.moments, b.factor = matrix[float64](size, size), newFactor(size)
	b.block, b.buffers = make([][]float32, 0, size), matrix[float32](size, blockRows)
	for lo := s.held; lo < n; lo += blockRows {
		addMoments(b.moments, b.appendShared(b.block, lo, min(lo+blockRows, n)))
	}
	b.panels = newPanels(b)
	b.crossTarget(1, s.y)
	return b
}

// knots is the number along each prediction: fewer in a table too small for two rows a feature.
func (b *basis) knots() int {
	return min(max((b.fitting()/2-len(b.columns))/2, 0), predictionKnots)
}

func (b *basis) appendHinges(to []hinge, u []float32, knots int) []hinge {
	sorted := order.Sorted(u[b.held:min(b.held+knotRows, len(u))])
	for k := range knots {
		to = append(to, hinge{u, float32(order.Quantile(sorted, float64(k+1)/float64(knots+1)))})
	}
	return to
}

// appendShared appends rows lo to hi-1 of the variables before the bar.
func (b *basis) appendShared(block [][]float32, lo, hi int) [][]float32 {
	block = append(block, ones[:hi-lo])
	for _, column := range b.columns {
		block = append(block, column[lo:hi])
	}
	return b.appendBent(block, b.hinges, lo, hi)
}

// appendOwn appends rows lo to hi-1 of the variables after the bar.
func (b *basis) appendOwn(block [][]float32, lo, hi int) [][]float32 {
	return append(b.appendBent(block, b.own, lo, hi), b.z[lo:hi], b.y[lo:hi])
}

func (b *basis) appendBent(block [][]float32, hinges []hinge, lo, hi int) [][]float32 {
	for _, h := range hinges {
		out := b.buffers[len(block)][:hi-lo]
		lanes.Hinge(out, h.u[lo:], h.knot)
		block = append(block, out)
	}
	return block
}

// target returns the index of z (0) or y (1).
func (b *basis) target(t int) int { return len(b.moments) - 2 + t }

// setTested makes z concept j, whose moments are known, or else a stand-in.
func (b *basis) setTested(j int, standIn []float64) {
	if standIn != nil {
		b.gather(b.z, standIn)
		b.crossTarget(0, b.z)
		return
	}
	copy(b.z, b.columns[j])
	for v := range b.shared {
		b.moments[b.target(0)][v] = b.moments[max(v, 1+j)][min(v, 1+j)]
	}
}

// fit sums the moments of this test's hinges, and factors those of the features,
// which leave out concept j.
func (b *basis) fit(j int) {
	m, n, rows := len(b.columns), len(b.rows), float64(b.fitting())
	features := slices.Delete(upTo(1+m), 1+j, 2+j)
	b.predict(features)
	b.own = b.own[:0]
	for _, prediction := range b.predictions {
		first := len(b.own)
		b.own = b.appendHinges(b.own, prediction, b.knots())
		b.crossHinges(b.moments[b.shared+first:], b.own[first:])
	}

	own := b.moments[b.shared:]
	among := make([][]float64, len(own))
	for v, row := range own {
		among[v], row[0] = row[b.shared:], 0
		clear(among[v])
	}
	for lo := b.held; lo < n; lo += blockRows {
		block := b.appendOwn(b.block, lo, min(lo+blockRows, n))
		addMoments(among, block)
		for v, column := range block {
			own[v][0] += float64(lanes.Dot(column, ones[:]))
		}
	}

	for k := range len(b.hinges) + len(b.own) {
		if k >= len(b.hinges) || k/conceptKnots != j {
			features = append(features, 1+m+k)
		}
	}
	b.factor.decompose(b.moments, rows, features)
}

// predict regresses z and y on the intercept and some concepts.
func (b *basis) predict(features []int) {
	b.factor.decompose(b.moments, float64(b.fitting()), features)
	var betas [2][]float64
	for t := range betas {
		b.moments[b.target(t)][0] = 0 // it is standardised
		betas[t] = b.factor.coefficients(b.target(t))[1:]
		// At unit variance, even a weak prediction's hinges stand clear of the ridge.
		floats.Scale(1/max(floats.Norm(b.factor.coordinates(b.target(t)), 2), ridge), betas[t])
		clear(b.predictions[t])
	}
	const stride = 4 * blockRows // rows that stay in the cache
	for lo := 0; lo < len(b.rows); lo += stride {
		for k, v := range features[1:] {
			for t, prediction := range b.predictions {
				lanes.AddScaled(prediction[lo:min(lo+stride, len(b.rows))], b.columns[v-1][lo:], float32(betas[t][k]))
			}
		}
	}
}

// residuals returns those of z and y, given their coefficients, in the rows before end.
func (b *basis) residuals(betas [2][]float64, end int) (z, y []float32) {
	residuals := [2][]float32{slices.Clone(b.z[:end]), slices.Clone(b.y[:end])}
	for lo := 0; lo < end; lo += blockRows {
		hi := min(lo+blockRows, end)
		block := b.appendOwn(b.appendShared(b.block, lo, hi), lo, hi)
		for t, r := range residuals {
			for k, v := range b.factor.members {
				lanes.AddScaled(r[lo:hi], block[v], float32(-betas[t][k]))
			}
		}
	}
	return residuals[0], residuals[1]
}
