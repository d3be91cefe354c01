package simdtest

import (
	"runtime"
	"sync"
	"time"
)

// A Rate is work done over time taken, for benchmarks that alternate between
// two jobs so that both meet the same machine.
type Rate struct {
	mu            sync.Mutex
	work, seconds float64
}

// OnEveryCore runs job, which returns the work it did, once for each core and
// all at once.
func (r *Rate) OnEveryCore(job func() float64) {
	var wg sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for range cores {
		wg.Go(func() {
			start := time.Now()
			work := job()
			r.mu.Lock()
			defer r.mu.Unlock()
			r.work += work
			r.seconds += time.Since(start).Seconds() / float64(cores)
		})
	}
	wg.Wait()
}

// PerSecond returns the rate of all cores together.
func (r *Rate) PerSecond() float64 { return r.work / r.seconds }
