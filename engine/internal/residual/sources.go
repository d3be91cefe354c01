package residual

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// Rows that share a source, such as a user or a video, are alike in more than their concepts
// explain. The product of two variables then varies more than it would over independent rows,
// by a factor that is its inflation: 1, plus the sum over a row's fellows of the one variable's
// correlation between the two rows, times the other's.
//
// Nothing says which rows are fellows. So the sum is taken over those that are near in the
// other concepts, and over those that are near in the input.

// Neighbours are not all fellows, and a regression learns much of what sets a source apart. These
// factors make up for both. They are empirical.
const (
	learntFactor = 40 // on the excess in what a full regression leaves
	nearFactor   = 4  // on any other among neighbours
	orderFactor  = 2
	// fullClumping is about the least that tables of a few dozen users show.
	fullClumping = 0.8
)

const (
	// Strata count only if they have so many rows on average. Smaller ones would take the sources' offsets with them.
	stratumRows = 20
	// probedConcepts stand for all, where a test has no regressions of its own.
	probedConcepts = 4
)

// sources measures inflation, on one row each of a sample of the groups.
type sources struct {
	probes    []int32   // ascending
	scale     float64   // the groups that a probe stands for
	strata    []int32   // of each probe, from 0, or nil
	inStratum []float32 // how many probes each has
	sequence  []int32   // the probes in the input's order
	order     []lagShell
	columns   []int                    // that neighbours are found by, unless they are under test
	probed    map[int]func() []float32 // those and the constant, on the probes
	spaces    sync.Map                 // of func() *space, by the concepts that it leaves out
}

func (t *Table) newSources() *sources {
	s := &sources{probes: pick(t.Leaders, spread(len(t.Leaders), mostProbes))}
	s.scale, s.order = float64(len(t.Leaders))/float64(len(s.probes)), orderShells(len(s.probes))
	s.sequence = spread(len(s.probes), len(s.probes))
	slices.SortFunc(s.sequence, func(a, b int32) int { return cmp.Compare(t.Rows[s.probes[a]], t.Rows[s.probes[b]]) })
	if t.Strata != nil {
		numbers := map[uint64]int32{}
		for _, row := range pick(t.Rows, s.probes) {
			if _, ok := numbers[t.Strata[row]]; !ok {
				numbers[t.Strata[row]], s.inStratum = int32(len(numbers)), append(s.inStratum, 0)
			}
			s.strata = append(s.strata, numbers[t.Strata[row]])
			s.inStratum[numbers[t.Strata[row]]]++
		}
		if len(numbers) == 1 || stratumRows*len(numbers) > len(s.probes) {
			s.strata = nil
		}
	}
	s.columns, s.probed = t.tellingColumns(s.probes), map[int]func() []float32{}
	for _, c := range append([]int{0}, s.columns...) {
		s.probed[c] = sync.OnceValue(func() []float32 { return pick(t.columns[c], s.probes) })
	}
	return s
}

// spaceWithout returns the space of the concepts other than the tested ones.
func (t *Table) spaceWithout(tested []int) *space {
	s := t.sources()
	kept := slices.DeleteFunc(slices.Clone(s.columns), func(c int) bool { return slices.Contains(tested, t.owners[c]) })
	build, _ := s.spaces.LoadOrStore(fmt.Sprint(kept), sync.OnceValue(func() *space {
		var linear [][]float32
		for _, c := range append([]int{0}, kept[:min(len(kept), linearColumns)]...) {
			linear = append(linear, s.probed[c]())
		}
		return newSpace(pick(t.columns, kept), s.probes, linear)
	}))
	return build.(func() *space)()
}

// apart returns z and y standardised, and y without its slope on z, since a real effect must not count as likeness.
func apart(z, y []float32) (a, b []float32) {
	a, b = standardise(slices.Clone(z)), slices.Clone(y)
	simd.AddColumns(b, [][]float32{a}, []float32{float32(-simd.Dot(a, b) / float64(len(a)))})
	return a, standardise(b)
}

// excess returns the inflation of the product of a and b, less 1, if all in the shells were fellows.
func (s *sources) excess(shells []shell, a, b []float32) (sum float64) {
	for _, each := range shells {
		if likeA := each.likeness(a); likeA > 0 {
			sum += s.scale * each.rows * likeA * each.likeness(b)
		}
	}
	return sum
}

func (s *sources) amongNeighbours(p *space, z, y []float32) float64 {
	a, b := apart(z, y)
	return s.excess(p.shells, a, b)
}

// alongInput is the excess among rows that follow one another, of two variables that are [apart].
// Sorting independent rows makes them alike too. Sorted by a value they are alike far apart, which
// sets a floor. Sorted by stratum they are not alike within one, so one of the variables must be.
func (s *sources) alongInput(a, b []float32) float64 {
	near, far := s.order[:len(s.order)-1], s.order[len(s.order)-1]
	memory := rowsOf(make([]float32, 3*len(a)), 3)
	excess := func(a, b []float32) (sum float64) {
		inA, inB, spare := memory[0], memory[1], memory[2]
		for k, probe := range s.sequence {
			inA[k], inB[k] = a[probe], b[probe]
		}
		floorA, floorB := far.likeness(inA, spare), far.likeness(inB, spare)
		for _, each := range near {
			if likeA := each.likeness(inA, spare) - floorA; likeA > 0 {
				sum += s.scale * each.rows * likeA * max(each.likeness(inB, spare)-floorB, 0)
			}
		}
		return sum
	}
	if s.strata == nil {
		return excess(a, b)
	}
	return max(excess(s.withinStrata(a), b), excess(s.withinStrata(b), a))
}

// withinStrata returns a variable less its mean in each stratum.
func (s *sources) withinStrata(v []float32) []float32 {
	if s.strata == nil {
		return v
	}
	means, centred := make([]float32, len(s.inStratum)), make([]float32, len(v))
	for k, stratum := range s.strata {
		means[stratum] += v[k]
	}
	for stratum, rows := range s.inStratum {
		means[stratum] /= rows
	}
	for k, stratum := range s.strata {
		centred[k] = v[k] - means[stratum]
	}
	return centred
}

// conditionalInflations returns that of each target's product with the last, given their held-out
// residuals on the probes. What a linear regression leaves shows how large the sources are. But it
// is also alike wherever a relation is curved, so the full regression must leave some likeness too.
func (t *Table) conditionalInflations(tested []int, targets, held [][]float32) (inflations []float64) {
	s, p, last := t.sources(), t.spaceWithout(tested), len(targets)-1
	score := p.leaves(pick(targets[last], s.probes))
	for i, z := range targets[:last] {
		a, b := apart(held[i], held[last])
		excess := learntFactor * s.excess(p.shells, a, b)
		if excess > 0 {
			excess = min(excess, nearFactor*s.amongNeighbours(p, p.leaves(pick(z, s.probes)), score))
		}
		inflations = append(inflations, 1+max(excess, orderFactor*s.alongInput(a, b)))
	}
	return inflations
}

// Inflation returns that of the product of concept j's column z with y, in a global or a local test.
// Those have no full regression, so the concepts' own show how far the rows come in clumps at all.
func (t *Table) Inflation(j int, z, y []float32, local bool) float64 {
	if len(t.Leaders) < fewestGroups {
		return 1
	}
	s := t.sources()
	z, y = pick(z, s.probes), pick(y, s.probes)
	var excess float64
	switch trust := min(math.Pow(t.clumping()/fullClumping, 2), 1); {
	case trust < 1e-4:
	case local:
		p := t.spaceWithout([]int{j})
		excess = trust * nearFactor * s.amongNeighbours(p, p.leaves(z), p.leaves(y))
	default:
		excess = trust * nearFactor * s.amongNeighbours(t.spaceWithout([]int{j}), s.withinStrata(z), s.withinStrata(y))
	}
	return 1 + max(excess, orderFactor*s.alongInput(apart(z, y)))
}

// measureClumping returns the usual excess of a concept's residual with itself, among neighbours.
func (t *Table) measureClumping() float64 {
	var variables []*Variable
	taken := map[int]bool{}
	for _, c := range t.sources().columns {
		if owner := t.owners[c]; !taken[owner] && len(variables) < linearColumns {
			variables, taken[owner] = append(variables, &Variable{Columns: t.columns[c : c+1]}), true
		}
	}
	few := NewTable(t.Layout, variables)
	var sum float64
	probed := spread(len(variables), probedConcepts)
	for _, j := range probed {
		w, z, tested := few.borrow(), variables[j], []int{int(j)}
		models := few.newModels(w, tested, z, z)
		_ = finish(context.Background(), models[:]) // only a context can fail it
		held := standardise(few.sumResiduals(w, models, nil).probed[0])
		sum += few.sources().excess(few.spaceWithout(tested).shells, held, held)
		few.giveBack(w)
	}
	return sum / float64(len(probed))
}
