package slicing

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/internal/testenv"
)

func TestTheBetIsFair(t *testing.T) {
	for _, c := range [][3]int{{5, 20, 4}, {30, 8, 20}, {1, 1, 1}, {0, 9, 3}, {12, 0, 5}, {40, 400, 60}} {
		inside, outside, errors := c[0], c[1], c[2]
		var mean float64
		for k := max(errors-outside, 0); k <= min(errors, inside); k++ {
			ways := func(n, k int) float64 { return combin.GeneralizedBinomial(float64(n), float64(k)) }
			mean += ways(inside, k) * ways(outside, errors-k) / ways(inside+outside, errors) * math.Exp(logWealth(Count{inside, k}, Count{outside, errors - k}))
		}
		if math.Abs(mean-1) > 1e-9 {
			t.Errorf("%v: the mean wealth is %v", c, mean)
		}
	}
}

func TestConfirm(t *testing.T) {
	got, err := Confirm([]Count{{40, 30}, {40, 5}, {400, 80}, {}}, Count{1000, 100}, 0.25, 0.05)
	if err != nil || !got[0].Confirmed || got[1].Confirmed || got[2].Confirmed || got[3].Confirmed {
		t.Fatalf("%+v, %v", got, err)
	}
	// SciPy's binomtest(30, 40).proportion_ci(1 - 0.05/4), since one of four is chosen.
	if math.Abs(got[0].Low-0.54506) > 1e-4 || math.Abs(got[0].High-0.89697) > 1e-4 {
		t.Errorf("the interval is %v to %v", got[0].Low, got[0].High)
	}
}

func TestSearchFindsEachKindOfSlice(t *testing.T) {
	const rows, dims = 6000, 24
	values, blob := testenv.Blobs(1, rows, dims, 20)
	rng, all := rand.New(rand.NewPCG(1, 1)), Rows{Count: rows, Vectors: gram.Matrix{Data: values, Dims: dims}}
	for range rows {
		all.Labels, all.Segments = append(all.Labels, "abc"[rng.IntN(3):][:1]), append(all.Segments, "0123456789"[rng.IntN(10):][:1])
	}
	for name, fails := range map[string]func(i int) bool{
		"a cluster":        func(i int) bool { return blob[i] == 3 },
		"one label's part": func(i int) bool { return blob[i] == 3 && all.Labels[i] == "b" },
		"a segment":        func(i int) bool { return all.Segments[i] == "7" },
	} {
		s := Sample{Rows: Rows{rows / 2, all.Vectors.Slice(0, rows/2), all.Labels[:rows/2], all.Segments[:rows/2]}, Enrichment: 1}
		for i := range s.Count {
			s.Wrong = append(s.Wrong, rng.Float64() < 0.05+0.8*count(fails(i)))
		}
		found, err := Search(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		places, err := Assign(t.Context(), found, all)
		var both, either float64
		for i := rows / 2; i < rows; i++ {
			both, either = both+count(places[i] == 0 && fails(i)), either+count(places[i] == 0 || fails(i))
		}
		if err != nil || both < 0.8*either {
			t.Errorf("%s: the first slice has a Jaccard index of %.2f on other rows; %v", name, both/either, err)
		}
	}
}
