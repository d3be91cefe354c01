package summary

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/dataset"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
)

// PairRate times the kernel on this machine. It returns one thread's pairs of rows
// a second in a tile, while the other threads do the same.
func PairRate(dims, threads int) float64 {
	block, kernel := randomBlock(dims)
	return bestRate(min(threads, runtime.GOMAXPROCS(0)), func() func() int {
		sums := make([]float64, block.Len())
		return func() int {
			_ = kernel.CrossSums(context.Background(), block, block, sums, nil) // it fails only when its context ends
			return block.Len() * block.Len()
		}
	})
}

func randomBlock(dims int) (gram.Matrix, gram.Kernel) {
	block := gram.Matrix{Data: make([]float32, dims*min(dataset.ShardRows(dims), 960)), Dims: dims}
	for i := range block.Data {
		block.Data[i] = rand.Float32() - 0.5
	}
	return block, gram.Kernel{Gamma: 1 / float64(dims)}
}

// measureRates returns one thread's kernel values a second in a tile, and its
// rows a second in a greedy round, while the other threads do the same.
func measureRates(dims, threads int) (pairs, rows float64) {
	const beyondCache = 96 << 20
	threads = min(threads, runtime.GOMAXPROCS(0))
	block, kernel := randomBlock(dims)
	rows = bestRate(threads, func() func() int {
		data := gram.Matrix{Data: slices.Repeat(block.Data, 1+beyondCache/threads/(4*len(block.Data)+24*block.Len())), Dims: dims}
		history := critic.NewHistory(critic.Settings{Kernel: kernel, Prototypes: data.Len()})
		state := critic.NewShard(make([]float64, data.Len()))
		first, _ := state.Best(history, critic.Rows{Vectors: data})
		history.Add(first)
		return func() int {
			best, _ := state.Best(history, critic.Rows{Vectors: data})
			history.Add(best)
			return data.Len()
		}
	})
	return PairRate(dims, threads), rows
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
