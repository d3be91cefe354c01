package critic

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
)

const (
	// mmdWeight is what a share of the MMD² counts, against the same share of the mean squared distance.
	mmdWeight = 0.02
	// patchPicks is the most prototypes that are polished together. The time for that grows with the square of their rows.
	patchPicks = 112
)

// A Sample is the rows that [Polish] judges prototypes by, and takes them from. Each group must be a single run.
type Sample struct {
	Rows            // with Vectors
	Means []float64 // over all of the data
	// With given rows, these have each row's sum as for [Shard.Give], and its squared distance to the nearest.
	Sums  []float64
	Dist2 []float32
	// Rounded measures distances between rounded rows, which is faster: see package compact.
	Rounded bool
}

// Polish swaps prototypes for other rows of their group, wherever that lowers the mean squared distance to
// the nearest prototype plus 0.02 times the MMD², each as a share of its starting value. The prototypes are
// indices into the sample, and are changed in place. Their MMD² is given.
//
// Many prototypes are divided into patches that lie together. Each is polished on the rows nearest to it, while the others stay.
func Polish(ctx context.Context, s Settings, sample Sample, prototypes []int, mmd2 float64) error {
	for group := range sample.spans(sample.len()) {
		var own []*int
		for i, row := range prototypes {
			if group.lo <= row && row < group.hi {
				own = append(own, &prototypes[i])
			}
		}
		if own == nil || mmd2 <= 0 {
			continue
		}
		patches := sample.divide(own, (len(own)-1)/patchPicks+1)
		members, err := sample.membersOf(ctx, s.Kernel, group, patches)
		for k := 0; k < len(patches) && err == nil; k++ {
			err = sample.polishPatch(ctx, s, members[k], patches[k], slices.Concat(slices.Concat(patches[:k]...), slices.Concat(patches[k+1:]...)), mmd2)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// vectorsOf returns those of some prototypes.
func (s Sample) vectorsOf(picks []*int) gram.Matrix {
	rows := make([]int, len(picks))
	for i, row := range picks {
		rows[i] = *row
	}
	return s.Vectors.Take(rows)
}

// divide cuts prototypes into so many patches of one size, each time across the line between two that are far apart.
func (s Sample) divide(picks []*int, patches int) [][]*int {
	if patches == 1 {
		return [][]*int{picks}
	}
	dist2 := func(a, b *int) float32 { return gram.Dist2(s.Vectors.Row(*a), s.Vectors.Row(*b)) }
	farthest := func(from *int) *int {
		return slices.MaxFunc(picks, func(a, b *int) int { return cmp.Compare(dist2(from, a), dist2(from, b)) })
	}
	one := farthest(picks[0])
	other := farthest(one)
	slices.SortStableFunc(picks, func(a, b *int) int { return cmp.Compare(dist2(a, one)-dist2(a, other), dist2(b, one)-dist2(b, other)) })
	cut := len(picks) * (patches / 2) / patches
	return append(s.divide(picks[:cut], patches/2), s.divide(picks[cut:], patches-patches/2)...)
}

// places returns how some vectors stand to some prototypes.
func (s Sample) places(ctx context.Context, k gram.Kernel, vectors gram.Matrix, picks []*int) ([]compact.Place, error) {
	var rounded *compact.Rows
	if s.Rounded {
		rounded = new(compact.Round(nil, vectors))
	}
	return compact.Places(ctx, k, s.vectorsOf(picks), vectors, rounded, make([]float64, len(picks)))
}

// membersOf returns, for each patch, the group's rows whose nearest prototype is in it, ascending.
func (s Sample) membersOf(ctx context.Context, k gram.Kernel, group span, patches [][]*int) (members [][]int, err error) {
	var patchOf []int
	own := map[int]int{} // a prototype may have a copy in another patch
	for p, patch := range patches {
		for _, row := range patch {
			patchOf, own[*row] = append(patchOf, p), p
		}
	}
	places := make([]compact.Place, group.hi-group.lo)
	if len(patches) > 1 {
		places, err = s.places(ctx, k, s.Vectors.Slice(group.lo, group.hi), slices.Concat(patches...))
	}
	members = make([][]int, len(patches))
	for j, place := range places {
		p, picked := own[group.lo+j]
		if !picked {
			p = patchOf[place.Nearest]
		}
		members[p] = append(members[p], group.lo+j)
	}
	return members, err
}

// polishPatch swaps some prototypes among the rows, to which the others are as given rows.
func (s Sample) polishPatch(ctx context.Context, settings Settings, rows []int, patch, others []*int, mmd2 float64) (err error) {
	some := Sample{Rows: Rows{Vectors: s.Vectors}, Rounded: s.Rounded}
	if len(rows) < s.len() {
		some.Vectors = s.Vectors.Take(rows)
	}
	beside := slices.Repeat([]compact.Place{{Dist2: math.MaxFloat32}}, len(rows))
	if len(others) > 0 {
		if beside, err = s.places(ctx, settings.Kernel, some.Vectors, others); err != nil {
			return err
		}
	}
	for i, j := range rows {
		if s.Sums != nil {
			beside[i].Sum, beside[i].Dist2 = beside[i].Sum+s.Sums[j], min(beside[i].Dist2, s.Dist2[j])
		}
		some.Means, some.Sums, some.Dist2 = append(some.Means, s.Means[j]), append(some.Sums, beside[i].Sum), append(some.Dist2, beside[i].Dist2)
	}
	picks := make([]int32, len(patch))
	for i, row := range patch {
		at, _ := slices.BinarySearch(rows, *row)
		picks[i] = int32(at)
	}
	p := newPolisher(settings, some, picks)
	p.price = mmdWeight / mmd2 * p.cover() * float64(settings.Prototypes) / float64(len(patch))
	err = p.search(ctx)
	for i, row := range patch {
		*row = rows[picks[i]]
	}
	return err
}
