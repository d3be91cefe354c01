package neighbours

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sort"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task/tasktest"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// searchFile runs the step, and returns its lists of some rows whole.
func searchFile(tb testing.TB, path, means string, shardRows int, rows []int64) (Outcome, map[int64]Vertex) {
	s, ctx := spec.Default(), tb.Context()
	s.Data.Path, s.Data.ShardRows, s.Summary.Means = path, spec.AutoInt(shardRows), means
	data := must(ingest.NewPlan(ctx, s))
	p := must(NewPlan(s, data))
	r := tasktest.NewRunner(tb, append(task.Costs{data.Cost(data.Size())}, p.Costs(data.Size())...)...)
	out := must(p.Run(ctx, r, must(data.Run(ctx, r)), dataset.LabelList{Names: []string{"so that the lists are kept whole"}}))
	return out, must(must(out.Graph.Fetch(ctx, r, rows)).Load(ctx, r.Scratch))
}

// recallOf is the share of the rows' 10 nearest, by a plain search in float64, that their lists have.
func recallOf(x gram.Matrix, found map[int64]Vertex) float64 {
	var hits atomic.Int64
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for row, v := range found {
		group.Go(func() error {
			var nearest []Edge
			for other := range x.Len() {
				bar, sum := math.Inf(1), 0.0
				if len(nearest) == search.Nearby {
					bar = float64(nearest[search.Nearby-1].Dist2)
				}
				for d, a, b := 0, x.Row(int(row)), x.Row(other); d < len(a) && sum < bar; d++ {
					sum += float64(a[d]-b[d]) * float64(a[d]-b[d])
				}
				if sum < bar && int64(other) != row {
					at := sort.Search(len(nearest), func(i int) bool { return float64(nearest[i].Dist2) > sum })
					nearest = slices.Insert(nearest, at, Edge{Row: uint32(other), Dist2: float32(sum)})[:min(len(nearest)+1, search.Nearby)]
				}
			}
			for _, want := range nearest {
				if slices.ContainsFunc(v.List, func(e Edge) bool { return e.Row == want.Row }) {
					hits.Add(1)
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	return float64(hits.Load()) / float64(search.Nearby*len(found))
}

// topics returns rows of 40 kinds, sorted by kind. Each spreads in so many directions.
func topics(rows, dims, spread int) gram.Matrix {
	rng, x := rand.New(rand.NewPCG(1, 0)), gram.Matrix{Data: make([]float32, rows*dims), Dims: dims}
	for i := range rows {
		kind := rand.New(rand.NewPCG(uint64(i*40/rows), 1))
		for d := range dims {
			x.Row(i)[d] = float32(kind.NormFloat64()/2 + 0.05*rng.NormFloat64())
		}
		for _, d := range kind.Perm(dims)[:spread] {
			x.Row(i)[d] += float32(rng.NormFloat64())
		}
	}
	return x
}

func TestTheRecallIsHighAndTrulyReported(t *testing.T) {
	far := topics(12_000, 48, 10)
	for i := range far.Len() / 2 { // too far from the centre for bytes
		far.Row(i)[0] += 500
	}
	for name, c := range map[string]struct {
		x           gram.Matrix
		means       string
		least       float64
		leastProbes int
	}{
		"all pairs":         {topics(7000, 48, 10), "auto", 1, 0},
		"all pairs, narrow": {topics(7000, 5, 3), "auto", 1, 0},
		"cells":             {topics(30_000, 48, 10), "nystrom", 0.95, 1},
		"cells, far apart":  {far, "nystrom", 0.95, 1},
		"cells, of noise":   {topics(8000, 32, 32), "nystrom", 0.9, search.UsualProbes},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := testenv.WriteNPY(t, filepath.Join(t.TempDir(), "x.npy"), c.x.Data, c.x.Dims)
			out, found := searchFile(t, path, c.means, 1000, sample.Stream(1).Positions(0, int64(c.x.Len()), 1000))
			f, recall := out.Findings, recallOf(c.x, found)
			if recall < c.least || math.Abs(*f.NeighbourRecall-recall) > 0.02 || f.NeighbourProbes < c.leastProbes || (f.NeighbourProbes == 0) != (c.means == "auto") {
				t.Errorf("the recall is %v, and reported as %v after %d probes", recall, *f.NeighbourRecall, f.NeighbourProbes)
			}
		})
	}
}

// BenchmarkRecall measures that of the cells on 2,000 rows of the .npy file in EMBAUDIT_BENCH_DATA.
func BenchmarkRecall(b *testing.B) {
	path := os.Getenv("EMBAUDIT_BENCH_DATA")
	if path == "" {
		b.Skip("needs EMBAUDIT_BENCH_DATA")
	}
	t := must(table.Open(b.Context(), path, table.Options{}))
	x := gram.Matrix{Data: make([]float32, 0, int(t.Schema().Rows)*t.Schema().Dims), Dims: t.Schema().Dims}
	for batch, err := range t.Scan(b.Context()) {
		x.Data = append(x.Data, must(batch, err).Float32...)
	}
	for b.Loop() {
		_, found := searchFile(b, path, "nystrom", 0, sample.Stream(1).Positions(0, int64(x.Len()), 2000))
		b.ReportMetric(recallOf(x, found), "recall")
	}
}
