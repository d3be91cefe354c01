package testenv

import (
	"runtime/metrics"
	"testing"
)

// LimitAllocation is for fuzz targets. The function that it returns fails the
// test if far more has been allocated meanwhile than an input of that size calls for.
func LimitAllocation(tb testing.TB, inputBytes int) (check func()) {
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	return func() {
		if used := allocated() - before; used > 256<<20+1000*uint64(inputBytes) {
			tb.Errorf("%d MiB were allocated for an input of %d bytes", used>>20, inputBytes)
		}
	}
}
