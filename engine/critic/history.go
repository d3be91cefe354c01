package critic

import (
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

// A History is the picks so far, and what all shards derive from them. Any
// number of goroutines may read it while none calls Add.
type History struct {
	decay    simd.Decay
	settings Settings
	picks    []Pick
	probes   compact.Probes  // the picks, for compact rows
	factors  map[int]*factor // under LogDet, of each group's criticisms
}

// NewHistory returns a history with no picks.
func NewHistory(s Settings) *History {
	h := &History{settings: s, factors: map[int]*factor{}}
	h.decay.Reset(s.Kernel.Gamma)
	return h
}

// Add records the winner of a round. The history keeps p.Vector, which must be
// the row's own vector, bit for bit.
func (h *History) Add(p Pick) {
	if h.criticizing() && h.settings.Regularizer == LogDet {
		if h.factors[p.Group] == nil {
			h.factors[p.Group] = new(factor)
		}
		h.factors[p.Group].add(&h.decay, p.Vector)
	}
	h.picks, h.probes = append(h.picks, p), h.probes.Join(probeOf(p.Vector))
}

func probeOf(vector []float32) compact.Probes {
	return compact.NewProbes(gram.Matrix{Data: vector, Dims: len(vector)})
}

// columns returns the kernel values of pick t with a span of the rows, in the buffer. Compact rows
// get those of the next few picks too, one after another, since a tile computes several as fast as one.
func (h *History) columns(t int, rows Rows, sp span, buffer []float32) []float32 {
	n := sp.hi - sp.lo
	if rows.Compact == nil {
		h.decay.Column(h.picks[t].Vector, rows.Vectors.Slice(sp.lo, sp.hi).Data, buffer[:n])
		return buffer[:n]
	}
	end := t + 1
	for end < min(h.summed(), t+picksTogether) && h.picks[end].Group == sp.group {
		end++
	}
	k := buffer[:(end-t)*n]
	compact.Distances(h.probes.Slice(t, end), rows.Compact.Slice(sp.lo, sp.hi), k)
	h.decay.Apply(k)
	return k
}

// Picks returns the prototypes and then the criticisms, in order of selection.
// The caller must not change them.
func (h *History) Picks() []Pick { return slices.Clip(h.picks) }

// MMD2 returns the squared MMD between the data and its first 1, 2, ...
// prototypes, given the mean of all the rows' kernel means. None is below 0.
func (h *History) MMD2(meanOfMeans float64) []float64 {
	curve := make([]float64, len(h.prototypes()))
	given := h.settings.Given
	means, pairs := given.Means, given.Pairs
	for i, p := range h.prototypes() {
		means += p.Mean
		pairs += 1 + 2*p.Sum
		m := float64(given.Rows + i + 1)
		curve[i] = max(0, meanOfMeans-2*means/m+pairs/(m*m))
	}
	return curve
}

// Witness returns the witness of a criticism against the prototypes alone:
// positive where they under-represent the data, negative where they
// over-represent it.
func (h *History) Witness(p Pick) float64 {
	return p.Mean - p.Sum/float64(max(h.settings.Given.Rows+len(h.prototypes()), 1))
}

func (h *History) prototypes() []Pick { return h.picks[:min(len(h.picks), h.settings.Prototypes)] }

// criticizing reports whether the next pick is a criticism.
func (h *History) criticizing() bool { return len(h.picks) >= h.settings.Prototypes }

// summed returns how many of the picks count in the shards' sums.
func (h *History) summed() int {
	if h.settings.Regularizer == Iterative {
		return len(h.picks)
	}
	return len(h.prototypes())
}

// witnessScore returns the function that scores a criticism before LogDet.
func (h *History) witnessScore() witnessScore {
	return witnessScore{1 / float64(max(h.settings.Given.Rows+h.summed(), 1)), h.settings.UnderOnly}
}

type witnessScore struct {
	share  float64 // 1/|S|
	signed bool
}

func (w witnessScore) of(mean, sum float64) float64 {
	f := mean - float64(sum*w.share)
	if w.signed {
		return f
	}
	return math.Abs(f)
}

// criticismSum returns what the criticisms have added to a shard's sum for x.
func (h *History) criticismSum(x []float32, group int) (sum float64) {
	k := make([]float32, 1)
	for _, p := range h.picks[len(h.prototypes()):h.summed()] {
		if p.Group == group {
			h.decay.Column(p.Vector, x, k)
			sum += float64(k[0])
		}
	}
	return sum
}
