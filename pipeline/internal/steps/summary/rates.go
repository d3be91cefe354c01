package summary

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
)

// Rates turn work on rows of one width into one thread's seconds. Each kernel is timed on
// this machine, with all threads at work, the first time that a forecast needs it.
type Rates struct {
	dims         int
	pairs, scans map[bool]float64 // a second, by whether the rows are compact
}

// NewRates times nothing yet.
func NewRates(dims int) *Rates { return &Rates{dims, map[bool]float64{}, map[bool]float64{}} }

// Pairs returns the time of so many kernel values or distances in tiles.
func (r *Rates) Pairs(m task.Machines, count float64, rounded bool) float64 {
	if r.pairs[rounded] == 0 {
		r.pairs[rounded] = pairRate(r.dims, min(m.Resources.Threads, runtime.GOMAXPROCS(0)), rounded)
	}
	return count / r.pairs[rounded]
}

// scan returns the time in which so many rows come from memory and meet one row.
func (r *Rates) scan(m task.Machines, rows float64, rounded bool) float64 {
	if r.scans[rounded] == 0 {
		r.scans[rounded] = scanRate(r.dims, min(m.Resources.Threads, runtime.GOMAXPROCS(0)), rounded)
	}
	return rows / r.scans[rounded]
}

func randomBlock(dims int) (gram.Matrix, gram.Kernel) {
	block := gram.Matrix{Data: make([]float32, dims*min(dataset.ShardRows(dims), 960)), Dims: dims}
	for i := range block.Data {
		block.Data[i] = rand.Float32() - 0.5
	}
	return block, gram.Kernel{Gamma: 1 / float64(dims)}
}

func pairRate(dims, threads int, rounded bool) float64 {
	block, kernel := randomBlock(dims)
	p, rows := probes{kernel, block, compact.NewProbes(block)}, dataset.View{Vectors: block}
	if rounded {
		rows.Compact = new(compact.Round(nil, block))
	}
	return bestRate(threads, func() func() int {
		sums := make([]float64, block.Len())
		return func() int {
			_ = p.addSums(context.Background(), dataset.Stretch{To: len(sums)}, rows, sums) // it fails only when its context ends
			return len(sums) * len(sums)
		}
	})
}

func scanRate(dims, threads int, rounded bool) float64 {
	const beyondCache = 96 << 20
	block, kernel := randomBlock(dims)
	return bestRate(threads, func() func() int {
		var copies []critic.Rows
		for bytes := 0; bytes < beyondCache/threads; {
			rows, size := critic.Rows{Vectors: gram.Matrix{Data: slices.Clone(block.Data), Dims: dims}}, 4*len(block.Data)
			if rounded {
				rows, size = critic.Rows{Compact: new(compact.Round(nil, block))}, compact.Size(block.Len(), dims)
			}
			copies, bytes = append(copies, rows), bytes+size+stateRowBytes*block.Len()
		}
		history, states := critic.NewHistory(critic.Settings{Kernel: kernel, Prototypes: block.Len()}), make([]*critic.Shard, len(copies))
		for i := range states {
			states[i] = critic.NewShard(make([]float64, block.Len()))
		}
		history.Add(critic.Pick{Vector: block.Row(0)})
		return func() int {
			var best critic.Pick
			for i, rows := range copies {
				best, _ = states[i].Best(history, rows, nil)
			}
			history.Add(best)
			return len(copies) * block.Len()
		}
	})
}

// bestRate runs a few trials on each thread, and returns the mean of the threads' best.
func bestRate(threads int, prepare func() (trial func() (units int))) float64 {
	const trials = 8
	var ready, done sync.WaitGroup
	var mu sync.Mutex
	var mean float64
	ready.Add(threads)
	for range threads {
		done.Go(func() {
			trial, best := prepare(), 0.0
			ready.Done()
			ready.Wait()
			for range trials {
				began := time.Now()
				best = max(best, float64(trial())/time.Since(began).Seconds())
			}
			mu.Lock()
			defer mu.Unlock()
			mean += best / float64(threads)
		})
	}
	done.Wait()
	return mean
}
