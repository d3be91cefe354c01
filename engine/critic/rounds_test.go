package critic_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
)

var regularizers = map[string]critic.Regularizer{"logdet": critic.LogDet, "none": critic.None, "iterative": critic.Iterative}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func normal(seed uint64, n, dims int) gram.Matrix {
	rng := rand.New(rand.NewPCG(seed, 0))
	x := gram.Matrix{Data: make([]float32, n*dims), Dims: dims}
	for i := range x.Data {
		x.Data[i] = float32(rng.NormFloat64())
	}
	return x
}

// byGroup sorts the rows of x into a run for each group.
func byGroup(x gram.Matrix, groups []int) critic.Rows {
	rows := critic.Rows{Vectors: gram.Matrix{Dims: x.Dims}}
	for i := range groups {
		rows.Numbers = append(rows.Numbers, int64(i))
	}
	slices.SortStableFunc(rows.Numbers, func(i, j int64) int { return cmp.Compare(groups[j], groups[i]) })
	for _, i := range rows.Numbers {
		rows.Vectors.Data = append(rows.Vectors.Data, x.Row(int(i))...)
		if len(rows.Runs) == 0 || rows.Runs[len(rows.Runs)-1].Group != groups[i] {
			rows.Runs = append(rows.Runs, critic.Run{Group: groups[i]})
		}
		rows.Runs[len(rows.Runs)-1].Len++
	}
	return rows
}

func kernelMeans(tb testing.TB, k gram.Kernel, rows critic.Rows) (means []float64, meanOfMeans float64) {
	tb.Helper()
	n, lo := rows.Vectors.Len(), 0
	means = make([]float64, n)
	for _, run := range rows.Runs {
		must(tb, k.SelfSums(tb.Context(), rows.Vectors.Slice(lo, lo+run.Len), means[lo:lo+run.Len]))
		lo += run.Len
	}
	floats.Scale(1/float64(n), means)
	return means, floats.Sum(means) / float64(n)
}

// cut returns the rows from lo up to hi.
func cut(rows critic.Rows, lo, hi int) critic.Rows {
	part := critic.Rows{Vectors: rows.Vectors.Slice(lo, hi), Numbers: rows.Numbers[lo:hi], First: int64(lo)}
	start := 0
	for _, run := range rows.Runs {
		if n := min(start+run.Len, hi) - max(start, lo); n > 0 {
			part.Runs = append(part.Runs, critic.Run{Group: run.Group, Len: n})
		}
		start += run.Len
	}
	return part
}

// play adds some rounds' winners to h, from new shards of the given size.
func play(h *critic.History, rows critic.Rows, means []float64, size, rounds int) *critic.History {
	var shards []*critic.Shard
	for part := range slices.Chunk(means, size) {
		shards = append(shards, critic.NewShard(part))
	}
	for range rounds {
		var best *critic.Pick
		for i, s := range shards {
			p, ok := s.Best(h, cut(rows, i*size, min((i+1)*size, len(means))), nil)
			if ok && (best == nil || p.Beats(*best)) {
				best = &p
			}
		}
		h.Add(*best)
	}
	return h
}

func numbers(picks []critic.Pick) (rows []int64) {
	for _, p := range picks {
		rows = append(rows, p.Row)
	}
	return rows
}
