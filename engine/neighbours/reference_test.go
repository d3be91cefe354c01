package neighbours

import (
	"math"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
	"github.com/embaudit/embaudit/internal/testenv"
)

// blobs returns a sample whose labels are its blobs.
func blobs(seed uint64, rows, dims, labels int) Sample {
	values, blob := testenv.Blobs(seed, rows, dims, labels)
	s := Sample{Vectors: gram.Matrix{Data: values, Dims: dims}, LabelRows: make([]int64, labels)}
	for _, label := range blob {
		s.Labels = append(s.Labels, int32(label))
		s.LabelRows[label]++
	}
	return s
}

func indices(n int) []int32 {
	all := make([]int32, n)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

func naiveDistance(a, b []float32) (dist2 float64) {
	for j := range a {
		dist2 += math.Pow(float64(a[j])-float64(b[j]), 2)
	}
	return dist2
}

func TestSearchFindsTheNearestOfEachGroup(t *testing.T) {
	for _, c := range []struct {
		references, rows, dims int
		offset                 float32 // so far out that dot products would lose the distances
	}{{1, 1, 1, 0}, {9, 33, 3, 0}, {150, 70, 17, 0}, {530, 45, 64, 0}, {150, 70, 17, 3000}} {
		s := blobs(1, c.references+c.rows, c.dims, 3)
		for i := range s.Vectors.Data {
			s.Vectors.Data[i] += c.offset
		}
		rows := gram.Matrix{Data: simdtest.Guarded(t, s.Vectors.Data[c.references*c.dims:]), Dims: c.dims}
		simdtest.EachPath(t, func(t *testing.T) {
			r := newReference(s, indices(c.references), c.references, float32(c.dims))
			r.vectors.Data = simdtest.Guarded(t, r.vectors.Data)
			visited := 0
			err := r.search(t.Context(), rows, nil, func(row int, nearest []neighbour) {
				visited++
				for group, got := range nearest {
					members, least := r.members[r.starts[group]:r.starts[group+1]], math.Inf(1)
					for _, member := range members {
						least = min(least, naiveDistance(rows.Row(row), s.Vectors.Row(int(member))))
					}
					own := naiveDistance(rows.Row(row), s.Vectors.Row(int(got.member)))
					if slack := 1e-4 * (1 + least); !slices.Contains(members, got.member) || own > least+slack || math.Abs(float64(got.dist2)-least) > slack {
						t.Fatalf("%+v: row %d, group %d: got %+v at %v, and the nearest lies at %v", c, row, group, got, own, least)
					}
				}
			})
			if err != nil || visited != c.rows {
				t.Errorf("%+v: visited %d rows: %v", c, visited, err)
			}
		})
	}
}

func TestRareLabelsHaveReferenceRows(t *testing.T) {
	s := blobs(2, 2000, 4, 2)
	s.LabelRows = append(s.LabelRows, 3)
	copy(s.Labels[1997:], []int32{2, 2, 2})
	if r := newReference(s, indices(2000), 100, 1); len(r.members) != 100 || !slices.Contains(r.members, 1997) || !slices.Contains(r.members, 1999) {
		t.Errorf("the reference is %v", r.members)
	}
}
