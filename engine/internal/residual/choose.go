package residual

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// A candidate is a feature on offer. Its novelty is the part of it that is
// orthogonal to the features so far.
type candidate struct {
	*feature
	coordinates []float64 // in the basis
	novel       float64   // the novelty's sum of squares
	products    []float64 // with each target's residual
	// roughness is, for each target, how many times more the product varies than it
	// would if the residual were spread evenly over independent rows, as last
	// measured. It keeps a few wild rows, or a few groups, from choosing a feature.
	roughness []float64
}

// choose adds candidates by forward selection, while one explains enough of some target.
func (s *search) choose(features []*feature) {
	n := float64(len(s.rows))
	residuals := make([][]float32, len(s.targets))
	for i, t := range s.targets {
		residuals[i] = t.residual
	}
	values := valuesOf(features, searched)
	coordinates, products := s.project(features), dots(values, residuals)
	candidates := make([]*candidate, len(features))
	for i, f := range features {
		novel := simd.Dot(values[i], values[i]) - floats.Dot(coordinates[i], coordinates[i])
		candidates[i] = &candidate{f, coordinates[i], novel, products[i], slices.Repeat([]float64{1}, len(s.targets))}
	}
	for range min(mostPerRound, s.most-len(s.features)) {
		candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return c.novel <= 1e-3*n })
		best, novelty := s.best(candidates)
		if best == nil {
			return
		}
		gained := s.accept(best, novelty, best.novel)
		best.novel = 0
		values = values[:0]
		for _, c := range candidates {
			values = append(values, c.values[searched])
		}
		for i, along := range dots([][]float32{novelty}, values)[0] {
			c := candidates[i]
			c.coordinates, c.novel = append(c.coordinates, along), c.novel-along*along
			floats.AddScaled(c.products, -along, gained)
		}
	}
}

// best returns the candidate with the largest gain and its novelty, or nil if no
// gain is large enough. Roughness is costly, so it is measured only for the leader,
// until one stays ahead.
func (s *search) best(candidates []*candidate) (*candidate, []float32) {
	type pair struct {
		*candidate
		target int
	}
	var held *candidate
	var novelty []float32
	n, measured := float64(len(s.rows)), map[pair]bool{}
	for {
		leader, largest := pair{}, 3*math.Log(n)
		for i, t := range s.targets {
			variance := t.squares/n + 1e-6
			for _, c := range candidates {
				if p, cost := c.products[i], variance*c.novel*c.roughness[i]; p*p > largest*cost && c.novel > 1e-3*n {
					leader, largest = pair{c, i}, p*p/cost
				}
			}
		}
		if leader.candidate != held {
			if held != nil {
				s.arena.put(novelty)
			}
			if held, novelty = leader.candidate, nil; held != nil {
				novelty, held.novel = s.novelty(held)
			}
		}
		if held == nil || measured[leader] {
			return held, novelty
		}
		t := s.targets[leader.target]
		held.roughness[leader.target] = max(1, s.variation(novelty, t.residual)/(held.novel*t.squares/n+1e-9))
		measured[leader] = true
	}
}

// variation returns the sum over groups, and over the rows in none, of the squared product of x and y.
func (s *search) variation(x, y []float32) (squares float64) {
	product := s.get()
	defer s.arena.put(product)
	simd.Multiply(product, x, y)
	for _, group := range s.groups {
		rows := product[group[0]:group[1]]
		sum := total(rows)
		squares += sum * sum
		clear(rows)
	}
	return squares + simd.Dot(product, product)
}

func total(x []float32) (sum float64) {
	for _, v := range x {
		sum += float64(v)
	}
	return sum
}

// project returns each feature's coordinates in the basis.
func (s *search) project(features []*feature) [][]float64 {
	return dots(valuesOf(features, searched), s.basis)
}

// novelty returns that of a candidate, and its sum of squares.
func (s *search) novelty(c *candidate) ([]float32, float64) {
	novel := s.get()
	copy(novel, c.values[searched])
	simd.AddColumns(novel, s.basis, narrow(c.coordinates, -1))
	return novel, simd.Dot(novel, novel)
}

// accept adds a candidate to the features and its novelty to the basis. It returns
// each target's new coordinate.
func (s *search) accept(c *candidate, novelty []float32, square float64) []float64 {
	length := math.Sqrt(square)
	unit := units(0, length)
	unit.Apply(novelty, novelty)
	s.features, s.basis = append(s.features, c.feature), append(s.basis, novelty)
	s.factor = append(s.factor, append(slices.Clip(c.coordinates), length))
	gained := make([]float64, len(s.targets))
	for i := range s.targets {
		t := &s.targets[i]
		gained[i] = simd.Dot(novelty, t.residual)
		simd.AddColumns(t.residual, [][]float32{novelty}, []float32{float32(-gained[i])})
		t.coordinates, t.squares = append(t.coordinates, gained[i]), simd.Dot(t.residual, t.residual)
	}
	return gained
}
