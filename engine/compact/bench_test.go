package compact_test

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

// BenchmarkCompactTiles runs each tile kernel on every core, in turns with a bare loop of
// its multiplications and additions, and with float32's. Only the products count as work.
// The aim is 75% of the peak.
func BenchmarkCompactTiles(b *testing.B) {
	const rows, probes, few = 4032, 1008, 96
	for _, dims := range []int{64, 128, 512, 784, 1536} {
		k, r, p := typical(dims), compact.Round(nil, normal(1, rows, dims)), compact.NewProbes(normal(2, probes, dims))
		for _, kernel := range []struct {
			name string
			run  func()
		}{
			{"sums", func() { _ = compact.Sums(b.Context(), k, p, r, make([]float64, probes)) }},
			{"distances", func() {
				dist2 := make([]float32, probes*few)
				for lo := 0; lo < rows; lo += few {
					compact.Distances(p, r.Slice(lo, lo+few), dist2)
				}
			}},
		} {
			b.Run(fmt.Sprintf("%s/d=%d", kernel.name, dims), func(b *testing.B) {
				var ours, peak, floats simdtest.Rate
				for b.Loop() {
					peak.OnEveryCore(func() float64 { return simd.PeakOfCodes() + simd.PeakOfCodes() })
					floats.OnEveryCore(simd.Peak)
					ours.OnEveryCore(func() float64 {
						kernel.run()
						return 2 * rows * probes * float64(dims)
					})
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(ours.PerSecond()/1e9, "GOP/s")
				b.ReportMetric(100*ours.PerSecond()/peak.PerSecond(), "%peak")
				b.ReportMetric(ours.PerSecond()/floats.PerSecond(), "xFloatPeak")
			})
		}
	}
}

// BenchmarkCompactStreams holds the kernels that wait for memory against a plain read of
// as many bytes, over 512 MB in all: one probe against all rows, and rounding.
func BenchmarkCompactStreams(b *testing.B) {
	const dims, shard, few = 512, 4032, 192
	cores, x := runtime.GOMAXPROCS(0), normal(1, shard, dims)
	shards, size := 64/cores+1, compact.Size(shard, dims)
	probe, rounded := compact.NewProbes(x.Slice(0, 1)), make([]byte, size)
	compact.Round(rounded, x)
	var vectors []gram.Matrix
	var codes [][]byte
	for range cores {
		vectors, codes = append(vectors, gram.Matrix{Data: slices.Repeat(x.Data, shards), Dims: dims}), append(codes, slices.Repeat(rounded, 4*shards))
	}
	for name, job := range map[string]func(core int){
		"column": func(core int) {
			dist2 := make([]float32, few)
			for memory := range slices.Chunk(codes[core], size) {
				for r, lo := compact.In(memory, shard, dims), 0; lo < shard; lo += few {
					compact.Distances(probe, r.Slice(lo, lo+few), dist2)
				}
			}
		},
		"round": func(core int) {
			for i := range shards {
				compact.Round(codes[core][i*size:][:size], vectors[core].Slice(i*shard, (i+1)*shard))
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			var ours, read simdtest.Rate
			var turn atomic.Int64
			onEveryCore := func(r *simdtest.Rate, job func(core int)) {
				r.OnEveryCore(func() float64 {
					job(int(turn.Add(1)) % cores)
					return float64(4 * shards * shard * dims)
				})
			}
			for b.Loop() {
				onEveryCore(&read, func(core int) { simd.Read(vectors[core].Data) })
				onEveryCore(&ours, job)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.PerSecond()/1e9, "GB/s")
			b.ReportMetric(100*ours.PerSecond()/read.PerSecond(), "%read")
		})
	}
}
