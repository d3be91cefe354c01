package neighbours

import (
	"cmp"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

const (
	maxGroups, minGroups = 32, 8
	leastGroup           = 16 // rows, unless that leaves too few groups
)

// newReference chooses so many rows of the sample, which all others are compared with.
// Up to half of them are shared equally among the labels, so that rare ones have some.
func newReference(s Sample, eligible []int32, size int, spacing float32) search.Groups {
	quota, taken := max(2, size/2/max(1, len(s.LabelRows))), make([]int, len(s.LabelRows))
	var due, rest []int32
	for _, i := range eligible {
		if label := s.label(i); label != None && taken[label] < quota {
			due, taken[label] = append(due, i), taken[label]+1
		} else {
			rest = append(rest, i)
		}
	}
	chosen := append(due, rest...)[:min(size, len(eligible))]
	// Taking them in this order spreads each label over the groups.
	slices.SortStableFunc(chosen, func(a, b int32) int { return cmp.Compare(s.label(a), s.label(b)) })

	rows := gram.Matrix{Data: make([]float32, 0, len(chosen)*s.Vectors.Dims), Dims: s.Vectors.Dims}
	members, starts := make([]int32, 0, len(chosen)), []int32{0}
	groups := min(max(len(chosen)/leastGroup, minGroups), maxGroups, len(chosen))
	for group := range groups {
		for k := group; k < len(chosen); k += groups {
			members, rows.Data = append(members, chosen[k]), append(rows.Data, s.Vectors.Row(int(chosen[k]))...)
		}
		starts = append(starts, int32(len(members)))
	}
	return search.NewGroups(rows, members, starts, spacing)
}

// without removes a member of the sample from a row's neighbours: the row itself.
func without(nearest []search.Neighbour, self int32) []search.Neighbour {
	if self == None {
		return nearest
	}
	return slices.DeleteFunc(nearest, func(n search.Neighbour) bool { return n.Index == self })
}
