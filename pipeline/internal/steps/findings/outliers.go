package findings

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
)

// An outlierRule scores rows by the standards of one table's ordinary rows, which garbage must not set.
type outlierRule struct {
	// Rise and Remote are those of an ordinary row.
	Rise, Remote float32
	// NoiseRise is the rise below which a row is noise. It is 0 unless such rows are too many for chance.
	NoiseRise float32
	Fence     float32
}

func quantile(sorted []float32, q float64) float32 {
	return sorted[int(math.Round(q*float64(len(sorted)-1)))]
}

func sortedOf(nodes []neighbours.Node, value func(neighbours.Node) float32, holds func(neighbours.Node) bool) (values []float32) {
	for _, n := range nodes {
		if holds(n) {
			values = append(values, value(n))
		}
	}
	slices.Sort(values)
	return values
}

// newOutlierRule takes a sample of the table's nodes.
func newOutlierRule(sample []neighbours.Node, size dataset.Size) (r outlierRule) {
	// Among a few thousand random vectors the rise is about 0.4/√dims, and among more it is less, as in any
	// normal tail. A few real rows come near that, but hardly any reach it.
	unit := float32(min(1, 3/distuv.UnitNormal.Quantile(1-4/float64(size.Rows+16))) / math.Sqrt(float64(size.Dims)))
	measured := func(n neighbours.Node) bool { return !math.IsNaN(float64(n.Rise)) }
	if rises := sortedOf(sample, func(n neighbours.Node) float32 { return n.Rise }, measured); rises != nil {
		r.Rise, r.Remote = quantile(rises, 0.6), quantile(sortedOf(sample, func(n neighbours.Node) float32 { return float32(n.Remote) }, measured), 0.4)
		if r.NoiseRise = min(r.Rise/2, 0.6*unit); 100*len(sortedOf(sample, r.score, r.isNoise)) < len(sample) {
			r.NoiseRise = 0
		} else {
			r.NoiseRise = min(r.Rise/2, 0.8*unit)
		}
	}
	// The fence grows from the inner rows outwards, and so stops short of any that lie beyond a gap.
	scores := sortedOf(sample, r.score, func(n neighbours.Node) bool { return !r.isStranger(n) })
	for inner, within := 0, max(3*len(scores)/5, min(len(scores), 32)); within > inner; {
		inner, r.Fence = within, fenceOf(scores[:within])
		within, _ = slices.BinarySearch(scores, math.Nextafter32(r.Fence, math.MaxFloat32))
	}
	// Many rows beyond it that are near each other are a looser kind of row.
	loose := sortedOf(sample, r.score, func(n neighbours.Node) bool {
		together := n.Rise > 0.6*r.Rise && (n.Rise > 0.8*unit || n.Remote < 60) || n.Vouched && n.Rise > r.Rise/3
		return n.Distance > r.Fence && !r.isStranger(n) && n.Remote < 90 && together
	})
	if len(loose) >= max(16, len(sample)/100) {
		r.Fence = fenceOf(loose)
	}
	return r
}

// fenceOf returns the score beyond which a row stands out from some. That lies beyond their median by
// three times the step from there to the 90th percentile, and by at least a quarter of the median.
func fenceOf(sorted []float32) float32 {
	usual := quantile(sorted, 0.5)
	return usual + max(3*(quantile(sorted, 0.9)-usual), usual/4)
}

// beyond reports whether a row has gone that share of the way from an ordinary one to having no neighbours nearer than any row.
func (r outlierRule) beyond(n neighbours.Node, share float32) bool {
	return float32(n.Remote) > r.Remote+share*(100-r.Remote)
}

func (r outlierRule) isNoise(n neighbours.Node) bool {
	return n.Rise < r.NoiseRise && r.beyond(n, 0.16)
}

// isStranger reports whether a row has nothing to do with its neighbours: they are hardly nearer than other rows, or than each other.
func (r outlierRule) isStranger(n neighbours.Node) bool {
	return r.isNoise(n) || n.Rise < 0.6*r.Rise && r.beyond(n, 0.62) && !n.Vouched
}

// score doubles a stranger's distance. Where distances are bounded, as between unit vectors, it could not pass the fence otherwise.
func (r outlierRule) score(n neighbours.Node) float32 {
	if r.isStranger(n) {
		return 2 * n.Distance
	}
	return n.Distance
}
