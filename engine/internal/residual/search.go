package residual

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// The limits of a search.
const (
	mostRounds     = 8
	mostPerRound   = 20
	mostFeatures   = 120
	rowsPerFeature = 5
	shortProducts  = 24 // for each of the concept and the score, in a round
)

var (
	atomKnots = []float32{0, -1, 1}
	linkKnots = []float32{0, -1, 1, -0.5, 0.5, -1.5, 1.5}
)

// A search chooses the features with which one half predicts the targets: the
// concept's columns, perhaps its magnitude, and last the score.
//
// Its candidates are atoms (the hinges of a concept), links (those of the current
// predictions), boxes (the nodes of a tree) and the products of a feature with an
// atom or a link.
type search struct {
	*half
	workspace *workspace
	arena     *arena // the workspace's of columns on the search rows
	levels    int    // how many of the targets are the concept's columns
	scored    bool   // the last is the score
	inputs    []int  // the columns that features are made of
	leaves    []*feature
	atoms     []*feature
	rounds    int

	features []*feature // the linear ones, and then the chosen ones
	linear   int
	most     int
	basis    [][]float32 // orthonormal, with the span of the features
	factor   cholesky
	targets  []target

	fresh []*feature // made in this round

	// What each tree reuses.
	histograms []histogram
	tallies    []tally  // of each row
	order      []uint16 // the rows by node, and as much again to spare
}

type target struct {
	values, residual []float32
	coordinates      []float64 // in the basis
	squares          float64   // of the residual
}

func (s *search) get() []float32 { return s.arena.get()[:len(s.rows)] }

// newSearch starts from the linear features, whose values on the search rows are set.
// The first is the constant, and the next are the inputs.
func newSearch(h *half, w *workspace, inputs []int, linear []*feature, targets [][]float32) *search {
	s := &search{half: h, workspace: w, arena: &w.search, inputs: inputs, leaves: linear[1 : 1+len(inputs)]}
	for _, column := range targets {
		values := h.gather(s.get(), column)
		residual := s.get()
		copy(residual, values)
		s.targets = append(s.targets, target{values: values, residual: residual, squares: simd.Dot(values, values)})
	}
	for _, f := range linear {
		c := candidate{feature: f, coordinates: s.project([]*feature{f})[0]}
		if novel, square := s.novelty(&c); square > 1e-4*float64(len(s.rows)) {
			s.accept(&c, novel, square)
		} else {
			s.arena.put(novel)
		}
	}
	s.linear = len(s.features)
	s.most = min(s.linear+mostFeatures, len(s.rows)/rowsPerFeature)
	return s
}

// chosen returns the features that are not linear.
func (s *search) chosen() []*feature { return s.features[s.linear:] }

// round offers one set of candidates, and reports whether another round may add more.
func (s *search) round() bool {
	before, first := len(s.features), s.rounds == 0
	if s.rounds++; before >= s.most || len(s.inputs) == 0 {
		return false
	}
	var candidates []*feature
	if first {
		for _, leaf := range s.leaves {
			hinges := s.hinges(leaf, atomKnots)
			s.atoms = append(append(s.atoms, leaf), hinges...)
			candidates = append(candidates, hinges...)
		}
		s.fresh = nil // the atoms stay
	}
	guides := s.guides()
	var links [][]*feature
	for _, t := range guides {
		if prediction := s.prediction(t); prediction != nil {
			hinges := s.hinges(prediction, linkKnots)
			links = append(links, append([]*feature{prediction}, hinges...))
			candidates = append(candidates, hinges...)
		}
		if first {
			candidates = append(candidates, s.boxes(t.values)...)
		} else {
			candidates = append(candidates, s.boxes(t.residual)...)
		}
	}
	if !first {
		candidates = append(candidates, s.products(guides, links)...)
	}
	s.choose(candidates)
	for _, f := range s.fresh {
		if !slices.Contains(s.features[before:], f) {
			s.arena.put(f.values[searched])
		}
	}
	s.fresh = nil
	return s.rounds < mostRounds && (first || len(s.features) > before)
}

// guides returns the targets whose predictions and residuals suggest candidates.
func (s *search) guides() []*target {
	switch score := &s.targets[len(s.targets)-1]; {
	case !s.scored:
		return []*target{&s.targets[s.rounds%s.levels]}
	case s.levels == 0:
		return []*target{score}
	default:
		return []*target{s.lead(), score}
	}
}

// lead returns the concept's column whose residual goes most with the score's.
// A false verdict would come from that one.
func (s *search) lead() *target {
	lead, strongest := 0, 0.0
	if s.levels > 1 {
		score := s.targets[len(s.targets)-1].residual
		for i, t := range s.targets[:s.levels] {
			if r := math.Abs(simd.Dot(t.residual, score)) / math.Sqrt(t.squares+1); r > strongest {
				lead, strongest = i, r
			}
		}
	}
	return &s.targets[lead]
}

// build computes a new feature on the search rows.
func (s *search) build(f *feature) *feature {
	f.compute(searched, s.get())
	s.fresh = append(s.fresh, f)
	return f
}

// prediction returns a target's fitted value, standardised, or nil if that is constant.
func (s *search) prediction(t *target) *feature {
	centred := slices.Clone(t.coordinates)
	centred[0] = 0
	variance := floats.Dot(centred, centred) / float64(len(s.rows))
	if variance < 1e-10 {
		return nil
	}
	return s.build(&feature{terms: slices.Clip(s.features), weights: narrow(s.factor.coefficients(centred), 1/math.Sqrt(variance))})
}

// hinges returns those of u at the knots, each made orthogonal to a constant, to u
// and to the earlier ones, with a mean square of 1.
func (s *search) hinges(u *feature, knots []float32) []*feature {
	n := float64(len(s.rows))
	earlier := []*feature{s.features[0], u}
	var factor cholesky
	for i, products := range dots(valuesOf(earlier, searched), valuesOf(earlier, searched)) {
		factor.add(products[:i+1])
	}
	values := s.get()
	defer s.arena.put(values)
	for _, knot := range knots {
		f := &feature{input: u, ramp: hinge(knot), terms: slices.Clip(earlier)}
		f.ramp.Apply(values, u.values[searched])
		products := dots([][]float32{values}, append(valuesOf(earlier, searched), values))[0]
		coordinates := factor.coordinates(products)
		variance := (products[len(earlier)] - floats.Dot(coordinates, coordinates)) / n
		if variance < 1e-4 {
			continue
		}
		scale := 1 / math.Sqrt(variance)
		f.ramp.Slope, f.weights = float32(scale), narrow(factor.coefficients(coordinates), -scale)
		factor = append(factor, append(make([]float64, len(earlier)), math.Sqrt(n)))
		earlier = append(earlier, s.build(f))
	}
	return earlier[2:]
}
