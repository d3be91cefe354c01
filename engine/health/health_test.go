package health_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/health"
	"github.com/embaudit/embaudit/internal/testenv"
)

const rows, dims = 800, 96

// embeddings returns rows of five kinds that all vary most in the same directions, and lie off the origin, as an encoder's do.
func embeddings(seed uint64) (gram.Matrix, []string) {
	values, kinds := testenv.Blobs(seed, rows, dims, 5)
	labels := make([]string, rows)
	for i := range values {
		values[i], labels[i/dims] = values[i]/float32(math.Sqrt(float64(1+i%dims))), fmt.Sprint(kinds[i/dims])
	}
	for i := range rows {
		values[i*dims+40] += 6
	}
	return gram.Matrix{Data: values, Dims: dims}, labels
}

func faultsOf(t *testing.T, x gram.Matrix, labels []string) string {
	m, err := health.Measure(t.Context(), x, labels)
	if err != nil {
		t.Fatal(err)
	}
	var faults []string
	for name, found := range map[string]bool{"collapsed": m.Collapsed(x.Dims), "dead": m.MostlyDead(x.Dims), "saturated": m.Saturated(), "dominant": m.Dominant != nil, "island": m.Island != nil} {
		if found {
			faults = append(faults, name)
		}
	}
	slices.Sort(faults)
	return strings.Join(faults, " ")
}

func TestBreaksAndTheirHealthyLookalikes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	each := func(change func(j int, v float32) float32) func(int, int, []float32) {
		return func(_, _ int, x []float32) {
			for j, v := range x {
				x[j] = change(j, v)
			}
		}
	}
	level := func(j int) float32 { return float32(math.Sqrt(float64(1 + j))) }
	for name, c := range map[string]struct {
		want   string
		change func(row, kind int, x []float32)
	}{
		"as it is":                      {"", each(func(_ int, v float32) float32 { return v })},
		"far clusters":                  {"", func(_, kind int, x []float32) { x[kind+1] += 1000; x[kind+20] -= 1000 }},
		"labels apart along one column": {"", func(_, kind int, x []float32) { x[0] += 100 * float32(kind) }},
		"a wild row":                    {"", func(row, _ int, x []float32) { x[3] += 1e9 * float32(1-min(row, 1)) }},
		"bits":                          {"", each(func(_ int, v float32) float32 { return float32(math.Copysign(1, float64(v))) })},
		"bytes":                         {"", each(func(j int, v float32) float32 { return float32(int8(12 * v * level(j))) })},
		"rectified":                     {"", each(func(j int, v float32) float32 { return max(v*level(j), 0) })},
		"sparse": {"", each(func(j int, v float32) float32 {
			return v * level(j) * float32(min(j%2, 1-min(rng.IntN(8), 1)))
		})},
		"three directions": {"collapsed", func(_, _ int, x []float32) {
			for j := 3; j < dims; j++ {
				x[j] = x[j%3] + 0.01*float32(rng.NormFloat64())
			}
		}},
		"padded":      {"dead", func(_, _ int, x []float32) { clear(x[dims/2:]) }},
		"clipped":     {"saturated", each(func(j int, v float32) float32 { return min(max(v*level(j), -1), 1) })},
		"a timestamp": {"dominant", func(_, _ int, x []float32) { x[7] = 1e9 + 1e6*rng.Float32() }},
		"another encoder": {"island", func(row, _ int, x []float32) {
			if row%20 == 0 {
				slices.Reverse(x)
			}
		}},
		"an offset": {"island", func(row, _ int, x []float32) {
			for j := 0; j < dims && row%10 == 0; j++ {
				x[j] += 3
			}
		}},
	} {
		for seed := range uint64(3) {
			x, labels := embeddings(seed)
			for i := range rows {
				c.change(i, int(labels[i][0]-'0'), x.Row(i))
			}
			if got := faultsOf(t, x, labels); got != c.want {
				t.Errorf("%s, seed %d: got %q, want %q", name, seed, got, c.want)
			}
		}
	}
}

func TestTheRankOfNoiseIsItsWidth(t *testing.T) {
	for _, width := range []int{2, 10, 30} {
		values, _ := testenv.Blobs(4, 1000, width, 1)
		m, err := health.Measure(t.Context(), gram.Matrix{Data: values, Dims: width}, nil)
		if err != nil || m.Rank > float64(width)+0.01 || m.Rank < 0.85*float64(width) || m.Spanned < width*9/10 {
			t.Errorf("%d dimensions: the rank is %v, and %d are spanned: %v", width, m.Rank, m.Spanned, err)
		}
	}
}
