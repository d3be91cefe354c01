package forecast

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
)

func randomBlock(dims int) (gram.Matrix, gram.Kernel) {
	block := gram.Matrix{Data: make([]float32, dims*min(dataset.ShardRows(dims), 960)), Dims: dims}
	for i := range block.Data {
		block.Data[i] = rand.Float32() - 0.5
	}
	return block, gram.Kernel{Gamma: 1 / float64(dims)}
}

// pairRate returns the pairs that one thread gets through in a second, with so many at work.
func pairRate(dims, threads int, rounded bool) float64 {
	block, kernel := randomBlock(dims)
	probes, rows := compact.NewProbes(block), compact.Round(nil, block)
	return bestRate(threads, func() func() int {
		sums := make([]float64, block.Len())
		return func() int {
			if ctx := context.Background(); rounded { // they fail only when their context ends
				_ = compact.Sums(ctx, kernel, probes, rows, sums)
			} else {
				_ = kernel.CrossSums(ctx, block, block, sums, nil)
			}
			return len(sums) * len(sums)
		}
	})
}

// scanRate likewise returns the rows that come from memory and meet one row.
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
			copies, bytes = append(copies, rows), bytes+size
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
