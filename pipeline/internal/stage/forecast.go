package stage

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/cache"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// What a forecast assumes where it cannot measure.
const (
	networkRate  = 200e6 // bytes a second between one process and S3
	writeRate    = 1e9   // bytes a second into local files
	streamRate   = 3e9   // bytes a second and thread out of the disk cache, checksum included
	roundTrip    = 0.015 // seconds of queueing in a greedy round on a cluster
	solveRate    = 10e9  // float64 operations a second in a Nyström solve
	rowBytes     = 8     // of a row's number, or of one sum
	textRowBytes = 32    // of a row's id and label
)

// A Forecast is what an audit's summary is expected to take.
type Forecast struct {
	ShardRows, Shards int
	Nystrom           bool
	Stages            []Step
	Scratch           int64 // bytes
	Owned             int64 // bytes of shards and state that one worker scans in a greedy round
}

// A Step is the forecast of one stage.
type Step struct {
	Name    string
	Tasks   int
	Seconds float64
}

// A Job is the size of an audit, and the means at hand.
type Job struct {
	Rows      int64
	Dims      int
	ReadRate  float64   // the input's rows a second
	Workers   int       // 0: the producer does the tasks
	Resources Resources // of each, with CacheSize set
	Remote    bool      // scratch is in S3
}

// Forecast times the kernels on this machine for a moment, and scales that up.
// It counts all pairs under per_label too, which makes it an upper bound there.
func (j Job) Forecast(ctx context.Context, s *spec.Spec) (*Forecast, error) {
	f := &Forecast{ShardRows: cmp.Or(int(s.Data.ShardRows), ShardRows(j.Dims))}
	f.Shards, f.Scratch = int((j.Rows-1)/int64(f.ShardRows))+1, j.Rows*(rowBytes+textRowBytes)
	n, vectors := float64(j.Rows), 4*j.Rows*int64(j.Dims)
	if s.Summary.Skip {
		f.Stages = []Step{{"ingest", 0, n / j.ReadRate}}
		return f, nil
	}
	prototypes, criticisms, err := PickCounts(s.Summary, j.Rows)
	if err != nil {
		return nil, err
	}
	f.Scratch += vectors
	store := float64(vectors) / writeRate
	if j.Remote {
		store = float64(vectors) / networkRate
	}
	f.Stages = []Step{{"ingest", 0, max(n/j.ReadRate, store)}}
	if s.Summary.PerLabel {
		f.Scratch, f.Stages = 2*f.Scratch, append(f.Stages, Step{"group", 0, 2 * store})
	}
	f.Scratch += j.Rows * rowBytes

	pairRate, scanRate := measureRates(ctx, j.Dims, j.Resources.Threads)
	workers := max(1, j.Workers)
	threads := float64(workers * j.Resources.Threads)
	f.Owned = (vectors + j.Rows*rowBytes + cache.StateSize(j.Rows)) / int64(min(workers, f.Shards))
	load, reload := j.loadTimes(f.Owned)
	redealt := reload // a pass that does not find shards where the last left them
	if workers > 1 {
		redealt = max(load, reload)
	}
	pass := func(pairs float64, tasks int) float64 { return pairs / pairRate / min(threads, float64(tasks)) }

	if f.Nystrom = Estimates(s.Summary, j.Rows, j.Rows); f.Nystrom {
		landmarks := float64(s.Summary.Landmarks)
		f.Stages = append(f.Stages,
			Step{"nystrom", min(f.Shards, maxParts) + 1, load + pass(n*(landmarks+checkRows), f.Shards) + landmarks*landmarks*landmarks/3/solveRate},
			Step{"means", f.Shards, redealt + pass(n*landmarks, f.Shards)})
	} else {
		pairs := f.Shards * (f.Shards + 1) / 2
		tasks := max(f.Shards, pairs/tileBand(pairs))
		f.Scratch += int64(pairs+tasks) * int64(f.ShardRows) * rowBytes
		f.Stages = append(f.Stages, Step{"tiles", tasks, load*float64(workers) + pass(n*n/2, tasks)}, Step{"means", f.Shards, 0})
	}

	round := n/scanRate/min(threads, float64(f.Shards)) + reload
	if j.Workers > 0 {
		round += roundTrip
	}
	f.Stages = append(f.Stages,
		Step{"prototypes", prototypes * workers, redealt - reload + float64(prototypes)*round},
		Step{"criticisms", criticisms * workers, float64(criticisms) * round})
	if f.Nystrom {
		probes := float64(prototypes + criticisms + 2*shortlistSize)
		f.Stages = append(f.Stages, Step{"refine", min(f.Shards, maxParts), redealt + pass(n*probes, f.Shards)})
	}
	f.Stages = append(f.Stages, Step{"coverage", workers, round + pass(n*float64(prototypes), f.Shards)})
	return f, ctx.Err()
}

// loadTimes returns the seconds that a worker spends on loading its shards
// the first time, and again in each later pass.
func (j Job) loadTimes(owned int64) (first, again float64) {
	disk := streamRate * float64(j.Resources.Threads)
	streamed := max(0, owned-j.Resources.CacheMemory())
	if !j.Remote {
		return float64(owned) / disk, float64(streamed) / disk
	}
	uncached := max(0, owned-max(j.Resources.CacheMemory(), j.Resources.CacheSize))
	return float64(owned) / networkRate, float64(streamed)/disk + float64(uncached)/networkRate
}

// measureRates returns one thread's kernel values a second in a tile, and its
// rows a second in a greedy round, while the other threads do the same.
func measureRates(ctx context.Context, dims, threads int) (pairs, rows float64) {
	const beyondCache = 96 << 20
	threads = min(threads, runtime.GOMAXPROCS(0))
	block := gram.Matrix{Data: make([]float32, dims*min(ShardRows(dims), 960)), Dims: dims}
	for i := range block.Data {
		block.Data[i] = rand.Float32() - 0.5
	}
	kernel := gram.Kernel{Gamma: 1 / float64(dims)}
	pairs = bestRate(threads, func() func() int {
		sums := make([]float64, block.Len())
		return func() int {
			_ = kernel.CrossSums(ctx, block, block, sums, nil) // it fails only when ctx ends
			return block.Len() * block.Len()
		}
	})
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
	return pairs, rows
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
