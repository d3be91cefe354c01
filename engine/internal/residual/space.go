package residual

import (
	"cmp"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

// spaceColumns are the most that neighbours are found by. Only linearColumns are regressed on,
// since as many as there are sources would explain those away.
const spaceColumns, linearColumns = 32, 12

// A space has the probes' neighbours by some columns, and a linear regression.
type space struct {
	shells  []shell
	columns [][]float32 // of the regression, on the probes
	factor  cholesky
}

// newSpace takes the table's columns to find neighbours by, and those of the regression on the probes.
func newSpace(by [][]float32, probes []int32, linear [][]float32) *space {
	p := &space{columns: linear}
	for _, products := range rowsOf(allProducts(linear, 0, len(probes)), len(linear)) {
		p.factor.add(products)
	}
	if len(by) > 0 {
		points := gram.Matrix{Dims: len(by), Data: make([]float32, len(by)*len(probes))}
		for c, column := range by {
			for k, row := range probes {
				points.Data[k*len(by)+c] = column[row]
			}
		}
		p.shells = spaceShells(points)
	}
	return p
}

// leaves returns what the linear regression leaves of a variable on the probes.
func (p *space) leaves(v []float32) []float32 {
	left := slices.Clone(v)
	simd.AddColumns(left, p.columns, narrow(p.factor.solve(dots([][]float32{v}, p.columns)[0]), -1))
	return left
}

// Sources may show in only some of many concepts, and the others then make strangers look near. So
// columns are rated by how alike neighbours are in them, and the best find the neighbours for the next rating.
const (
	// firstColumns are the most that the first neighbours are found by.
	firstColumns = 256
	ratings      = 4
	// A column is rated among the neighbours by the other folds, since it would choose its own.
	folds = 4
	// A column tells if its rating is a third of the sixth best, and more than chance gives.
	tellingRank, tellingShare, leastTelling = 6, 1.0 / 3, 0.03
	// Fewer cannot keep sources apart, and are more often some concepts with a curved relation.
	fewestTelling = 4
)

// tellingColumns returns those that neighbours are found by. Each concept gives its first before any gives its second.
func (t *Table) tellingColumns(probes []int32) []int {
	all, depth := t.without(nil)[1:], make([]int, len(t.columns))
	for _, c := range all {
		if t.owners[c] == t.owners[c-1] {
			depth[c] = depth[c-1] + 1
		}
	}
	byDepth := func(a, b int) int { return cmp.Or(depth[a]-depth[b], a-b) }
	slices.SortFunc(all, byDepth)
	if len(t.concepts) < tellingRank || len(probes) <= 2*outerPartners {
		return all[:min(len(all), spaceColumns)]
	}
	best := slices.Clone(all[:min(len(all), firstColumns, len(probes)/rowsPerColumn)])
	for turn := range ratings {
		rating := t.rate(best, probes)
		slices.SortStableFunc(all, func(a, b int) int { return cmp.Compare(rating[b], rating[a]) })
		count, least := 0, max(tellingShare*rating[all[tellingRank-1]], leastTelling)
		for count < min(len(all), spaceColumns) && (rating[all[count]] >= least || turn == 0 && len(all) > 2*spaceColumns) {
			count++
		}
		if count < fewestTelling {
			count = min(len(all), linearColumns)
		}
		next := slices.SortedFunc(slices.Values(all[:count]), byDepth)
		if slices.Equal(next, best) {
			break
		}
		best = next
	}
	return best
}

// rate returns, for each column, the likeness among the nearest neighbours by some columns, in what those do not predict linearly.
func (t *Table) rate(by []int, probes []int32) []float64 {
	rating := make([]float64, len(t.columns))
	for fold := range folds {
		inFold := func(c int) bool { return t.owners[c]%folds == fold }
		others := pick(t.columns, slices.DeleteFunc(slices.Clone(by), inFold))
		linear := [][]float32{pick(t.columns[0], probes)}
		for _, column := range others {
			linear = append(linear, pick(column, probes))
		}
		p := newSpace(others, probes, linear)
		for c := 1; c < len(t.columns) && len(others) > 0; c++ {
			if inFold(c) {
				rating[c] = p.shells[0].likeness(p.leaves(pick(t.columns[c], probes)))
			}
		}
	}
	return rating
}
