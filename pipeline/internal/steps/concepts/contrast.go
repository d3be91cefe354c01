package concepts

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/steps/names"
)

// A concept names a kind of row if it differs by at least so many deviations, and so many standard errors.
const leastDifference, leastErrors = 0.5, 4

// A trait is a concept that is an amount, or one level of a category.
type trait struct {
	concept int
	level   float64 // its code, or 0
}

// moments are those of each trait over some rows.
type moments struct {
	rows          float64
	sums, squares []float64         // of the amounts, less their origins
	levels        map[trait]float64 // the rows with each
}

// A difference is how far a kind of row lies from the usual ones in a trait, in their standard deviations.
type difference struct {
	trait
	size float64
}

// contrast names each kind by the concepts in which it differs most. It returns those that each has more of, too.
func (r *run) contrast(ctx context.Context) (more [][]int, err error) {
	kinds, m := r.Kinds.List, len(r.concepts.Names)
	if len(kinds) == 0 || m == 0 {
		return nil, nil
	}
	all, memberships := make([]moments, len(kinds)+1), map[int64][]int{}
	for k, kind := range append(slices.Clip(kinds), names.Kind{Rows: r.Kinds.Usual}) {
		all[k] = moments{sums: make([]float64, m), levels: map[trait]float64{}}
		for _, row := range kind.Rows {
			memberships[row] = append(memberships[row], k)
		}
	}
	usual := &all[len(kinds)]
	usual.squares = make([]float64, m)
	inputs, err := r.planMeasuring(ctx, r.Kinds.Rows(), banks{Concepts: r.concepts, Classes: r.classes}, chunkBytes/(8*m))
	if err != nil {
		return nil, err
	}
	var origins []float64
	found := make([]levels, len(r.concepts.Categories))
	err = measureTask.Collect(ctx, r.Runner, inputs, func(_ int, out measured) {
		mergeLevels(found, out.Levels)
		for j, column := range out.Columns {
			if len(origins) == j {
				origins = append(origins, column[0])
			}
			category := slices.Contains(r.concepts.Categories, j)
			for i, row := range out.Rows {
				for _, k := range memberships[row] {
					all[k].add(j, category, column[i], origins[j])
				}
			}
		}
	})
	for k, kind := range kinds {
		more = append(more, nil)
		for _, d := range all[k].differences(usual) {
			if len(*kind.Concepts) < names.Length {
				*kind.Concepts = append(*kind.Concepts, r.spell(d, found))
			}
			if d.size > 0 && len(more[k]) < kind.Suggests {
				more[k] = append(more[k], d.concept)
			}
		}
	}
	return more, err
}

func (m *moments) add(concept int, category bool, value, origin float64) {
	if concept == 0 {
		m.rows++
	}
	if category {
		m.levels[trait{concept, value}]++
		return
	}
	if m.sums[concept] += value - origin; m.squares != nil {
		m.squares[concept] += (value - origin) * (value - origin)
	}
}

// differences returns the clear ones, largest first.
func (m *moments) differences(usual *moments) (all []difference) {
	add := func(t trait, sum, usualSum, usualSquares float64) {
		mean := usualSum / usual.rows
		size := (sum/m.rows - mean) / math.Sqrt(usualSquares/usual.rows-mean*mean)
		if math.Abs(size) >= max(leastDifference, leastErrors/math.Sqrt(m.rows)) && !math.IsInf(size, 0) && (size > 0 || t.level == 0) {
			all = append(all, difference{t, size})
		}
	}
	for j, sum := range m.sums {
		add(trait{concept: j}, sum, usual.sums[j], usual.squares[j])
	}
	for t, rows := range m.levels {
		if rows >= m.rows/4 {
			add(t, rows, usual.levels[t]+1, usual.levels[t]+1)
		}
	}
	slices.SortFunc(all, func(a, b difference) int {
		return cmp.Or(cmp.Compare(math.Abs(b.size), math.Abs(a.size)), a.concept-b.concept, cmp.Compare(a.level, b.level))
	})
	return all
}

func (r *run) spell(d difference, found []levels) string {
	name := r.concepts.Names[d.concept]
	if c := slices.Index(r.concepts.Categories, d.concept); c >= 0 {
		if at, ok := slices.BinarySearchFunc(found[c], level{Code: d.level}, byCode); ok {
			return name + " = " + found[c][at].Name
		}
	}
	if d.size < 0 {
		return "less " + name
	}
	return "more " + name
}
