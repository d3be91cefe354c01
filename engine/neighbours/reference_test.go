package neighbours

import (
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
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

func TestRareLabelsHaveReferenceRows(t *testing.T) {
	s := blobs(2, 2000, 4, 2)
	s.LabelRows = append(s.LabelRows, 3)
	copy(s.Labels[1997:], []int32{2, 2, 2})
	if r := newReference(s, indices(2000), 100, 1); len(r.Indices) != 100 || !slices.Contains(r.Indices, 1997) || !slices.Contains(r.Indices, 1999) {
		t.Errorf("the reference is %v", r.Indices)
	}
}
