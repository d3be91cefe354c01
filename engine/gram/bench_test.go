package gram_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

// shardLen is the number of rows in the pipeline's shards of about 8 MB.
func shardLen(dims int) int { return min(2<<20/dims, 16320) / 48 * 48 }

// againstPeak runs work on every core, in turns with a bare FMA loop, and reports
// how the two compare. Only the 2·dims operations of a pair's product count, not
// packing, exp or sums.
func againstPeak(b *testing.B, pairs, dims int, work func() error) {
	b.Helper()
	var ours, peak simdtest.Rate
	for b.Loop() {
		peak.OnEveryCore(func() (flops float64) {
			for range 4 {
				flops += simd.Peak()
			}
			return flops
		})
		ours.OnEveryCore(func() float64 {
			if err := work(); err != nil {
				b.Error(err)
			}
			return 2 * float64(pairs) * float64(dims)
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.PerSecond()/1e9, "GFLOP/s")
	b.ReportMetric(100*ours.PerSecond()/peak.PerSecond(), "%peak")
}

func crossSums(b *testing.B, k gram.Kernel, dims int) {
	b.Helper()
	n := shardLen(dims)
	x, y := normal(1, n, dims), normal(2, n, dims)
	againstPeak(b, n*n, dims, func() error {
		return k.CrossSums(b.Context(), x, y, make([]float64, n), make([]float64, n))
	})
}

// BenchmarkGramSums is the headline. The assembly paths aim for 80% of the peak
// and 10 times Sgemm.
func BenchmarkGramSums(b *testing.B) {
	const n, dims = 1024, 512
	x, y, product := normal(1, n, dims), normal(2, n, dims), make([]float32, n*n)
	simdtest.EachPath(b, func(b *testing.B) {
		crossSums(b, typical(dims), dims)

		// Both use every core, they take turns, and the best run of each counts.
		var ours, sgemm float64
		for range 10 {
			var sums simdtest.Rate
			sums.OnEveryCore(func() float64 {
				if err := typical(dims).CrossSums(b.Context(), x, y, make([]float64, n), make([]float64, n)); err != nil {
					b.Error(err)
				}
				return n * n
			})
			start := time.Now()
			gonum.Implementation{}.Sgemm(blas.NoTrans, blas.Trans, n, n, dims, 1, x.Data, dims, y.Data, dims, 0, product, n)
			ours, sgemm = max(ours, sums.PerSecond()), max(sgemm, n*n/time.Since(start).Seconds())
		}
		b.ReportMetric(ours/sgemm, "xSgemm")
	})
}

func BenchmarkCrossSums(b *testing.B) {
	for _, dims := range []int{16, 64, 128, 256, 512, 784, 1024, 2048, 4096} {
		b.Run(fmt.Sprintf("d=%d", dims), func(b *testing.B) { crossSums(b, typical(dims), dims) })
	}
}

// Kernel values near or past the ends of float32 must cost no more than others.
func BenchmarkExtremeGamma(b *testing.B) {
	const dims = 64
	for _, scale := range []float64{1e-40, 1, 45, 90, 1e40} { // k is about exp(-scale)
		b.Run(fmt.Sprintf("median×%g", scale), func(b *testing.B) {
			crossSums(b, gram.Kernel{Gamma: scale * typical(dims).Gamma}, dims)
		})
	}
}

func BenchmarkSelfSums(b *testing.B) {
	const dims = 784
	for _, n := range []int{30, 300, shardLen(dims)} {
		b.Run(fmt.Sprintf("n=%d", n), func(b *testing.B) {
			x, repeats := normal(1, n, dims), 1+4<<20/(n*n)
			againstPeak(b, repeats*n*(n+1)/2, dims, func() (err error) {
				for sums, i := make([]float64, n), 0; i < repeats && err == nil; i++ {
					err = typical(dims).SelfSums(b.Context(), x, sums)
				}
				return err
			})
		})
	}
}

func BenchmarkNearest(b *testing.B) {
	const m, n, dims = 100, 30000, 784
	x := normal(1, n, dims)
	againstPeak(b, m*n, dims, func() error {
		return gram.Nearest(b.Context(), x.Slice(0, m), x, make([]int32, n), make([]float32, n))
	})
}

func BenchmarkNystromWeights(b *testing.B) {
	const r, dims = 2048, 784
	x := normal(1, r, dims)
	means, err := typical(dims).Means(b.Context(), x, runtime.GOMAXPROCS(0))
	must(b, err)
	b.ReportAllocs()
	for b.Loop() {
		_, err := typical(dims).NystromWeights(x, means)
		must(b, err)
	}
}

func BenchmarkMedianGamma(b *testing.B) {
	x := normal(1, 1000, 784)
	for b.Loop() {
		gram.MedianGamma(x)
	}
}
