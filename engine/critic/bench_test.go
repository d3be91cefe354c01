package critic_test

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

// BenchmarkGreedyPass plays prototype rounds on every core, over 512 MB in all,
// in turns with a plain read of the same vectors. The target is 70% of the read.
// A pass also moves 16 bytes of state a row, which %read gives it no credit for
// and %read+state does.
func BenchmarkGreedyPass(b *testing.B) {
	for _, dims := range []int{16, 64, 512, 784} {
		b.Run(fmt.Sprintf("d=%d", dims), func(b *testing.B) {
			const distinct = 1024
			cores := runtime.GOMAXPROCS(0)
			n := max(128<<20/dims/cores/distinct, 1) * distinct
			h := critic.NewHistory(critic.Settings{Kernel: gram.Kernel{Gamma: 0.5 / float64(dims)}, Prototypes: 1 << 30})
			var rows []critic.Rows
			var shards []*critic.Shard
			for core := range cores {
				x := normal(uint64(core), distinct, dims)
				x.Data = slices.Repeat(x.Data, n/distinct)
				means := make([]float64, n)
				for j, v := range normal(7, n, 1).Data {
					means[j] = 0.4 + 0.01*float64(v)
					x.Row(j)[0] = v // so that no row is a copy
				}
				rows, shards = append(rows, critic.Rows{Vectors: x}), append(shards, critic.NewShard(means))
			}
			picks, turn := make([]critic.Pick, cores), atomic.Int64{}
			onEveryShard := func(r *simdtest.Rate, job func(i int)) {
				r.OnEveryCore(func() float64 {
					job(int(turn.Add(1)) % cores)
					return float64(4 * n * dims)
				})
			}
			round := func(r *simdtest.Rate) {
				onEveryShard(r, func(i int) { picks[i], _ = shards[i].Best(h, rows[i], nil) })
				h.Add(picks[0])
			}
			var warmUp, pass, read simdtest.Rate
			round(&warmUp)
			round(&warmUp)
			for b.Loop() {
				onEveryShard(&read, func(i int) { simd.Read(rows[i].Vectors.Data) })
				round(&pass)
			}
			share := 100 * pass.PerSecond() / read.PerSecond()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(pass.PerSecond()/1e9, "GB/s")
			b.ReportMetric(share, "%read")
			b.ReportMetric(share*float64(dims+4)/float64(dims), "%read+state")
		})
	}
}

// BenchmarkLogDet reports what 20 log-det criticisms cost against 20 prototypes.
// Normal rows in many dimensions are its worst case: all are equally far apart,
// so stale bounds rule out few.
func BenchmarkLogDet(b *testing.B) {
	for _, dims := range []int{16, 512} {
		b.Run(fmt.Sprintf("d=%d", dims), func(b *testing.B) {
			const picks = 20
			x, k := normal(1, 16<<20/dims, dims), gram.Kernel{Gamma: 0.5 / float64(dims)}
			means := make([]float64, x.Len())
			must(b, k.WeightedSums(b.Context(), x.Slice(0, 256), slices.Repeat([]float64{1.0 / 256}, 256), x, means))
			var spent [2]time.Duration
			for b.Loop() {
				h, s := critic.NewHistory(critic.Settings{Kernel: k, Prototypes: picks, LogDetWeight: 1}), critic.NewShard(means)
				for i := range 2 * picks {
					start := time.Now()
					p, _ := s.Best(h, critic.Rows{Vectors: x}, nil)
					h.Add(p)
					spent[i/picks] += time.Since(start)
				}
			}
			b.ReportMetric(spent[1].Seconds()/spent[0].Seconds(), "xPrototypes")
		})
	}
}
