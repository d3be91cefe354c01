package neighbours

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

// None stands in for the index of a label, a pile or a row of the sample.
const None = search.NoPile

// A Sample is distinct vectors of a table, in random order. Rare labels may have
// more than their share, if those rows come after the others.
type Sample struct {
	Vectors gram.Matrix
	// Centre is what was subtracted from the vectors. It may be nil.
	Centre []float32
	// Labels has an index into LabelRows for each vector, or None. It may be nil.
	Labels []int32
	// LabelRows has the number of the table's rows with each label.
	LabelRows []int64
}

func (s Sample) label(i int32) int32 {
	if s.Labels == nil {
		return None
	}
	return s.Labels[i]
}

// A Model is what was learnt from a sample. It is safe for concurrent use.
type Model struct {
	reference search.Groups
	piles     search.Piles
	fence     float32 // the outlier score beyond which a row stands out

	labels     []int32   // by row of the sample
	logRows    []float64 // by label
	linear     linear
	voteScale  float64 // a neighbour whose squared distance is so much more has 1/e of the vote
	confusions confusions
	blend      blend
}

// A Finding is what the model makes of one row.
type Finding struct {
	// Outlier is the mean distance to the row's neighbours.
	Outlier float32
	// Doubt is the chance that the row's label is wrong. It is NaN if the row has
	// none, or the sample has no other row with it.
	Doubt float32
	// Label is the likeliest label for the row's vector, or None.
	Label int32
	// Pile numbers the pile that the row lies in, or is None. See [search.FindPiles].
	Pile int32
}

// scaleRows is how many rows of the sample set the fence and the scale of the votes.
const scaleRows = 4096

// Fit learns from the sample. Judging a row will cost as many distances as there
// are references, and a few dot products.
func Fit(ctx context.Context, s Sample, references int) (*Model, error) {
	n := s.Vectors.Len()
	if n == 0 || references < 1 {
		return nil, errors.New("neighbours: the sample and the reference need at least one row")
	}
	if err := checkIndices(s.Labels, n, len(s.LabelRows), "labels"); err != nil {
		return nil, err
	}
	m := &Model{labels: make([]int32, n)}
	eligible := make([]int32, n)
	for i := range int32(n) {
		eligible[i], m.labels[i] = i, s.label(i)
	}
	for _, rows := range s.LabelRows {
		m.logRows = append(m.logRows, math.Log(float64(max(rows, 1))))
	}
	spacing := search.Spacing(s.Vectors, s.Centre)
	m.reference = newReference(s, eligible, references, spacing)
	nearest, err := m.searchSample(ctx, s)
	if err != nil {
		return nil, err
	}

	if m.piles = search.FindPiles(s.Vectors, nearest, spacing); len(m.piles.Firsts) > 0 {
		// A pile counts as its first row alone, as exact copies do.
		piled, err := m.piles.Assign(ctx, s.Vectors)
		if err != nil {
			return nil, err
		}
		eligible = slices.DeleteFunc(eligible, func(i int32) bool { return piled[i] != None && m.piles.Firsts[piled[i]] != i })
		m.reference = newReference(s, eligible, references, spacing)
		if nearest, err = m.searchSample(ctx, s); err != nil {
			return nil, err
		}
	}
	m.fitScales(eligible, nearest)
	m.linear = fitLinear(s, eligible)
	m.blend = fitBlend(m.examples(s, eligible, nearest), len(s.LabelRows))
	return m, ctx.Err()
}

// checkIndices reports whether indices is nil, or has for each of the rows None or a number below the limit.
func checkIndices(indices []int32, rows, limit int, name string) error {
	if indices != nil && len(indices) != rows {
		return fmt.Errorf("neighbours: %d %s for %d rows", len(indices), name, rows)
	}
	if i := slices.IndexFunc(indices, func(index int32) bool { return index < None || int(index) >= limit }); i >= 0 {
		return fmt.Errorf("neighbours: %s[%d] is %d, and there are only %d", name, i, indices[i], limit)
	}
	return nil
}

// searchSample returns the neighbours of each row of the sample, without itself.
func (m *Model) searchSample(ctx context.Context, s Sample) ([][]search.Neighbour, error) {
	all := make([][]search.Neighbour, s.Vectors.Len())
	return all, m.reference.Nearest(ctx, s.Vectors, nil, func(i int, nearest []search.Neighbour) { all[i] = slices.Clone(without(nearest, int32(i))) })
}

func (m *Model) fitScales(eligible []int32, nearest [][]search.Neighbour) {
	var scores, gaps, dist2 []float32
	for _, i := range eligible[:min(len(eligible), scaleRows)] {
		dist2 = append(dist2[:0], 0)[:max(0, 1-len(nearest[i]))]
		for _, n := range nearest[i] {
			dist2 = append(dist2, n.Dist2)
		}
		middle := quantile(dist2, 0.5)
		scores, gaps = append(scores, meanDistance(nearest[i])), append(gaps, middle-dist2[0])
	}
	m.voteScale = max(float64(quantile(gaps, 0.5)), math.SmallestNonzeroFloat32)
	usual := quantile(scores, 0.5)
	m.fence = usual + max(fenceSteps*(quantile(scores, 0.9)-usual), leastFence*usual)
}

// The fence lies beyond the median score by so many times the step from there to
// the 90th percentile, and by at least a share of the median.
const fenceSteps, leastFence = 3, 0.25

func meanDistance(nearest []search.Neighbour) float32 {
	var sum float32
	for _, n := range nearest {
		sum += float32(math.Sqrt(float64(n.Dist2)))
	}
	return sum / float32(max(len(nearest), 1))
}

// Judge returns the findings of some rows. With their rounded form, the search for
// neighbours is several times as fast. Labels is as in [Sample]. Members has the
// index of each row's vector in the sample, or None: a row is not its own
// neighbour, nor evidence for its own label. Any of the three may be nil.
func (m *Model) Judge(ctx context.Context, rows gram.Matrix, rounded *compact.Rows, labels, members []int32) ([]Finding, error) {
	if rounded != nil && rounded.Len() != rows.Len() {
		return nil, fmt.Errorf("neighbours: %d compact rows for %d rows", rounded.Len(), rows.Len())
	}
	if dims := m.reference.Rows.Dims; rows.Dims != dims {
		return nil, fmt.Errorf("neighbours: rows of %d dimensions against a sample of %d", rows.Dims, dims)
	}
	if err := cmp.Or(checkIndices(labels, rows.Len(), len(m.logRows), "labels"), checkIndices(members, rows.Len(), len(m.labels), "members")); err != nil {
		return nil, err
	}
	piled, err := m.piles.Assign(ctx, rows)
	if err != nil {
		return nil, err
	}
	findings := make([]Finding, rows.Len())
	var candidates []candidate
	return findings, m.reference.Nearest(ctx, rows, rounded, func(i int, nearest []search.Neighbour) {
		var self, fittedAs, own int32 = None, None, None
		if piled[i] != None {
			self = m.piles.Firsts[piled[i]]
		} else if members != nil {
			self = members[i]
		}
		nearest = without(nearest, self)
		f := &findings[i]
		if *f = (Finding{meanDistance(nearest), float32(math.NaN()), None, piled[i]}); len(m.logRows) == 0 {
			return
		}
		if self != None && m.linear.leverages[self] >= 0 {
			fittedAs = m.labels[self]
		}
		if labels != nil && m.linear.knows(labels[i], fittedAs) {
			own = labels[i]
		}
		if candidates = m.candidates(candidates, rows.Row(i), own, self, fittedAs, nearest); len(candidates) > 0 {
			f.Label = m.blend.likeliest(candidates)
		}
		if own != None {
			m.confusions.rate(candidates, self)
			right, wrong := m.blend.chances(candidates, len(m.logRows))
			f.Doubt = float32(wrong / (right + wrong))
		}
	})
}

// Fence returns the outlier score beyond which a row stands out from the sample.
func (m *Model) Fence() float32 { return m.fence }

// Reach returns the share of a table's distinct rows that one row's neighbours stand for.
func (m *Model) Reach() float64 {
	return float64(m.reference.Len()) / float64(len(m.reference.Indices))
}
