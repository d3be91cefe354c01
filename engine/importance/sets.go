package importance

import (
	"cmp"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/residual"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

// Concepts form a set while their mean correlation is at least closeness, and they are at most mostMembers.
const closeness, mostMembers = 0.75, 8

// A set is some concepts so close that each hides the others' effect. The conditional test also takes them together.
type set struct {
	*residual.Variable
	members []int // ascending
}

// findSets joins the closest concepts first. It never looks at a score, so it cannot favour a verdict.
// A category with several columns stays alone.
func findSets(concepts []*concept) (sets []set) {
	type pair struct{ a, b int }
	var near []pair
	correlations, members := make([][]float64, len(concepts)), make([][]int, len(concepts))
	for a, c := range concepts {
		correlations[a], members[a] = make([]float64, a), []int{a}
		for b, other := range concepts[:a] {
			if len(c.Columns) > 1 || len(other.Columns) > 1 {
				continue
			}
			if correlations[a][b] = math.Abs(simd.Dot(c.Columns[0], other.Columns[0])) / float64(len(c.Columns[0])); correlations[a][b] >= closeness {
				near = append(near, pair{a, b})
			}
		}
	}
	slices.SortStableFunc(near, func(p, q pair) int { return cmp.Compare(correlations[q.a][q.b], correlations[p.a][p.b]) })
	for _, p := range near {
		left, right := members[p.a], members[p.b]
		if left[0] == right[0] || len(left)+len(right) > mostMembers {
			continue
		}
		var sum float64
		for _, a := range left {
			for _, b := range right {
				sum += correlations[max(a, b)][min(a, b)]
			}
		}
		if sum >= closeness*float64(len(left)*len(right)) {
			joined := slices.Sorted(slices.Values(slices.Concat(left, right)))
			for _, j := range joined {
				members[j] = joined
			}
		}
	}
	for j, list := range members {
		if len(list) > 1 && list[0] == j {
			s := set{new(residual.Variable), list}
			for _, member := range list {
				s.Columns = append(s.Columns, concepts[member].Columns[0])
			}
			sets = append(sets, s)
		}
	}
	return sets
}
