package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/internal/order"
	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

const (
	conceptKnots    = 3   // at each concept's quartiles
	predictionKnots = 8   // along each linear prediction
	rowsPerFeature  = 5   // the least at which concepts get their knots
	knotRows        = 256 // the fitting rows whose quantiles place the knots
)

// Adjusted prepares the test of concept j, given the others. A stand-in, unless
// nil, is a column to test in its place.
//
// It regresses the concept and the score on the other concepts, on hinges at their
// quartiles, and on hinges along both linear predictions. The trial holds the
// residuals, and a draw is the concept's residual in a fitting row. If the others
// determine the concept or the score, there is nothing to bet on, and the trial has no rows.
func (s *Split) Adjusted(j int, standIn []float64) Trial {
	if standIn == nil {
		copy(s.z, s.columns[j])
	} else {
		s.gather(s.z, standIn)
	}
	if s.basis == nil {
		s.basis = newBasis(s)
	}
	b := s.basis
	b.fit(j)

	zi, yi := len(b.moments)-2, len(b.moments)-1
	varZ, varY := b.factor.residual(zi, zi), b.factor.residual(yi, yi)
	if varZ < determined || b.factor.rank >= s.fitting() {
		return Trial{Determined: true}
	}
	if varY < determined {
		return Trial{}
	}
	effect := b.factor.residual(yi, zi) / math.Sqrt(varZ*varY)

	// The fitting rows are in random order, so the first ones are uniform draws.
	end := min(2*s.held+pilotRows, len(s.rows))
	pilot := max(end-pilotRows, s.held)
	rz, ry := b.residuals(end)
	// A row's residual is smaller, by its leverage, when the row was in the fit.
	// Left so, the draws would differ from the held-out rows even under the null.
	undo := float64(s.fitting()) / float64(s.fitting()-b.factor.rank)
	draws := rz[s.held:]
	return Trial{
		Rows:   betting.Sample{Y: widen(ry[:s.held], 1), Z: widen(rz[:s.held], 1)},
		Pilot:  betting.Sample{Y: widen(ry[pilot:], undo), Z: widen(rz[pilot:], undo)},
		Draw:   func(row int) float64 { return undo * float64(draws[row]) },
		Effect: min(max(effect, -1), 1),
	}
}

// A basis holds the variables of a split's regressions and their moments over
// the fitting rows. In order, they are
//
//	1, the concepts, their hinges | the hinges of two predictions, z, y
//
// Those before the bar are the same in every test, so their moments are summed once.
// No hinge is stored: each is computed a block of rows at a time.
type basis struct {
	*Split
	hinges      []hinge
	shared      int // the variables before the bar
	predictions [2][]float32
	moments     [][]float64
	factor      *factor
	block       [][]float32 // some rows of each variable
	buffers     [][]float32 // behind the hinges in block
}

// A hinge is max(u - knot, 0).
type hinge struct {
	u       []float32
	knot    float32
	concept int // which u is, or -1 for a prediction
}

func newBasis(s *Split) *basis {
	m, n := len(s.columns), len(s.rows)
	b := &basis{Split: s, predictions: [2][]float32(matrix[float32](2, n))}
	if s.fitting() >= rowsPerFeature*(1+(m-1)*(1+conceptKnots)+2*predictionKnots) {
		for j, column := range s.columns {
			b.addHinges(column, j, conceptKnots)
		}
	}
	b.shared = 1 + m + len(b.hinges)
	size := b.shared + 2*b.knots() + 2
	b.moments, b.factor = matrix[float64](size, size), newFactor(size)
	b.block, b.buffers = make([][]float32, 0, size), matrix[float32](len(b.hinges)+2*b.knots(), blockRows)
	for lo := s.held; lo < n; lo += blockRows {
		addMoments(b.moments, b.load(lo, n)[:b.shared], 0)
	}
	return b
}

// knots is the number along each prediction: fewer in a table too small for two rows a feature.
func (b *basis) knots() int {
	return min(max((b.fitting()/2-len(b.columns))/2, 0), predictionKnots)
}

func (b *basis) addHinges(u []float32, concept, knots int) {
	sorted := order.Sorted(u[b.held:min(b.held+knotRows, len(u))])
	for k := range knots {
		b.hinges = append(b.hinges, hinge{u, float32(order.Quantile(sorted, float64(k+1)/float64(knots+1))), concept})
	}
}

// load returns every variable over the block of rows that starts at lo and stops by end.
func (b *basis) load(lo, end int) [][]float32 {
	hi := min(lo+blockRows, end)
	block := append(b.block, ones[:hi-lo])
	for _, column := range b.columns {
		block = append(block, column[lo:hi])
	}
	for k, h := range b.hinges {
		out := b.buffers[k][:hi-lo]
		lanes.Hinge(out, h.u[lo:], h.knot)
		block = append(block, out)
	}
	return append(block, b.z[lo:hi], b.y[lo:hi])
}

// fit sums the moments of this test's variables, and factors those of the
// features, which leave out concept j.
func (b *basis) fit(j int) {
	m, n, rows := len(b.columns), len(b.rows), float64(b.fitting())
	sharedHinges := b.hinges[:b.shared-1-m]
	clearOwn := func() {
		for _, row := range b.moments[b.shared:] {
			clear(row)
		}
	}

	clearOwn()
	b.hinges = b.hinges[:0] // the linear regressions need none
	targets := len(b.moments) - 2
	for lo := b.held; lo < n; lo += blockRows {
		block := b.load(lo, n)
		lanes.AddDots(b.moments[targets:], block[1+m:], block[:1+m])
	}
	features := slices.Delete(upTo(1+m), 1+j, 2+j)
	b.factor.decompose(b.moments, rows, features)
	b.hinges = sharedHinges
	for t, prediction := range b.predictions {
		// At unit variance, even a weak prediction's hinges stand clear of the ridge.
		spread := max(floats.Norm(b.factor.coordinates(targets + t)[1:], 2), ridge)
		clear(prediction)
		for k, beta := range b.factor.coefficients(targets + t)[1:] {
			lanes.AddScaled(prediction, b.columns[features[1+k]-1], float32(beta/spread))
		}
		b.addHinges(prediction, -1, b.knots())
	}

	clearOwn()
	for lo := b.held; lo < n; lo += blockRows {
		addMoments(b.moments, b.load(lo, n), b.shared)
	}
	for k, h := range b.hinges {
		if h.concept != j {
			features = append(features, 1+m+k)
		}
	}
	b.factor.decompose(b.moments, rows, features)
}

// residuals returns those of z and y in the rows before end.
func (b *basis) residuals(end int) (z, y []float32) {
	targets := len(b.moments) - 2
	residuals := [2][]float32{slices.Clone(b.z[:end]), slices.Clone(b.y[:end])}
	betas := [2][]float64{b.factor.coefficients(targets), b.factor.coefficients(targets + 1)}
	for lo := 0; lo < end; lo += blockRows {
		block := b.load(lo, end)
		for t, r := range residuals {
			for k, v := range b.factor.members {
				lanes.AddScaled(r[lo:lo+len(block[v])], block[v], float32(-betas[t][k]))
			}
		}
	}
	return residuals[0], residuals[1]
}
