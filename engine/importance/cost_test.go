package importance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"syscall"
	"testing"
)

// cosines returns concepts and a score as an encoder would: directions in a space that clustered rows fill unevenly.
func cosines(rows, concepts int) (z [][]float64, y []float64) {
	const dims, clusters = 384, 30
	rng := rand.New(rand.NewPCG(1, 1))
	directions, centres := normals(rng, concepts+1, dims), normals(rng, clusters, dims)
	z = normals(rng, concepts+1, rows)
	for j, direction := range directions {
		var along [clusters]float64
		for c, centre := range centres {
			for k := range centre {
				along[c] += centre[k] * direction[k] / math.Sqrt(dims)
			}
		}
		for i := range z[j] {
			z[j][i] += along[i%clusters]
		}
	}
	return z[1:], z[0]
}

// BenchmarkCost gives the CPU time of a test under [Residual], and its ratio to the prediction.
func BenchmarkCost(b *testing.B) {
	cpu := func() float64 {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	}
	for _, shape := range []Shape{{Rows: 1000, Concepts: 10}, {Rows: 5000, Concepts: 20}, {Rows: 20_000, Concepts: 20}, {Rows: 20_000, Concepts: 200}, {Rows: 1_000_000, Concepts: 10}} {
		z, y := cosines(shape.Rows, shape.Concepts)
		for _, test := range tests {
			b.Run(fmt.Sprintf("%s/%dx%d", test, shape.Rows, shape.Concepts), func(b *testing.B) {
				q, cost, start := Question{Test: test, Score: y, SubsetSize: 2}, onRows.Cost(test, shape), cpu()
				study := must(New(z, onRows))
				must(study.Play(b.Context(), q, 0, 1))
				b.ReportMetric((cpu()-start)/(cost.Setup+cost.Concept), "setup/predicted")
				span := min(shape.Concepts, 20)
				start = cpu()
				for range b.N {
					must(study.Play(b.Context(), q, 0, span))
				}
				each := (cpu() - start) / float64(b.N*span)
				b.ReportMetric(1e3*each, "ms/test")
				b.ReportMetric(each/cost.Concept, "test/predicted")
				start = cpu()
				must(study.Placebos(b.Context(), Shuffled, 0, slices.Repeat([]Question{q}, 4)))
				b.ReportMetric((cpu()-start)/4/cost.Placebo, "placebo/predicted")
			})
		}
	}
}

func TestCostCoversWhatAStudyHolds(t *testing.T) {
	const rows, concepts = 30_000, 12
	rng := rand.New(rand.NewPCG(10, 10))
	z := normals(rng, concepts, rows)
	y := column(rows, func(i int) float64 { return math.Sin(z[1][i]*z[2][i]) + z[0][i] })
	live := func() int64 {
		var m runtime.MemStats
		runtime.GC() // one collection leaves the workspace in its pool
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	live()
	before := live()
	study := must(New(z, onRows))
	must(study.Play(t.Context(), Question{Test: Conditional, Score: y}, 0, 1))
	held, cost := live()-before+8*rows*concepts, onRows.Cost(Conditional, Shape{Rows: rows, Concepts: concepts})
	if stated := cost.Shared + cost.Thread; held > stated || held < stated/10 {
		t.Errorf("the study holds %d bytes, and its cost is %d", held, stated)
	}
	runtime.KeepAlive([]any{study, z, y})
}
