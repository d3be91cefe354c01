package doubt

import (
	"math"
	"slices"
	"testing"
)

// A row of the sample must not vouch for its own label.
func TestScoresLeaveTheRowOut(t *testing.T) {
	const rows, labels = 300, 30
	s := blobs(3, rows, 40, labels)
	s.Labels[0] = (s.Labels[0] + 1) % labels
	whole := fitLinear(s)
	for self := range int32(5) {
		own, x := s.Labels[self], s.Vectors.Row(int(self))
		margins := func(l linear, fittedAs int32) (margins []float64) {
			list := []candidate{{label: own}, {label: (own + labels - 1) % labels}, {label: (own + 7) % labels}}
			l.score(list, x, self, fittedAs)
			return []float64{list[0].linear - list[1].linear, list[0].linear - list[2].linear}
		}
		without := s
		without.Labels = slices.Clone(s.Labels)
		without.Labels[self] = None
		refitted := fitLinear(without)
		got, want, naive := margins(whole, own), margins(refitted, None), margins(whole, None)
		for i := range want {
			// Refitting also changes the sphere that the covariance is shrunk towards, a little.
			if off := math.Abs(got[i] - want[i]); off > 0.03*math.Abs(want[i]) || off > math.Abs(naive[i]-want[i])/2 {
				t.Errorf("row %d: a margin of %v; refitting gives %v, and keeping the row %v", self, got[i], want[i], naive[i])
			}
		}
	}
}

func TestUnfoldIsTheTransposeOfFold(t *testing.T) {
	s := blobs(4, 2, 50, 1)
	x, y := s.Vectors.Row(0), s.Vectors.Row(1)[:16]
	folded, unfolded := make([]float32, 16), make([]float32, 50)
	fold(folded, x)
	unfold(unfolded, y)
	dot := func(a, b []float32) (sum float64) {
		for j := range a {
			sum += float64(a[j]) * float64(b[j])
		}
		return sum
	}
	if left, right := dot(folded, y), dot(x, unfolded); math.Abs(left-right) > 1e-5*math.Abs(left) {
		t.Errorf("%v and %v", left, right)
	}
}
