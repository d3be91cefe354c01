package critic

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
)

// A Selection is the result of [Select].
type Selection struct {
	Prototypes, Criticisms []Pick    // in order of selection
	MMD2                   []float64 // after 1, 2, ... prototypes
	Witness                []float64 // of each criticism
}

// Select picks s.Prototypes prototypes and the given number of criticisms, with
// exact kernel means. It uses up to threads goroutines, and their number does
// not change the result. The rows should be centred, as package gram explains,
// and each group must be a single run.
func Select(ctx context.Context, rows Rows, s Settings, criticisms, threads int) (*Selection, error) {
	if err := validate(rows, s, criticisms); err != nil {
		return nil, err
	}
	means, err := groupMeans(ctx, rows, s.Kernel, threads)
	if err != nil {
		return nil, err
	}

	h, pieces := NewHistory(s), split(rows, means, max(threads, 1))
	for range s.Prototypes + criticisms {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		h.Add(next(h, pieces))
	}
	selection := &Selection{
		Prototypes: h.picks[:s.Prototypes:s.Prototypes],
		Criticisms: h.picks[s.Prototypes:],
		MMD2:       h.MMD2(floats.Sum(means) / float64(len(means))),
	}
	for _, p := range selection.Criticisms {
		selection.Witness = append(selection.Witness, h.Witness(p))
	}
	return selection, nil
}

func validate(rows Rows, s Settings, criticisms int) error {
	const maxValue = 1e16 // keeps squared distances within float32
	n := rows.Vectors.Len()
	if err := rows.check(n); err != nil {
		return err
	}
	switch {
	case rows.Compact != nil:
		return errors.New("critic: exact means need the rows' vectors, not compact rows")
	case s.Given != Given{}:
		return errors.New("critic: given rows need a Shard")
	case s.Prototypes < 1 || criticisms < 0 || criticisms > n-s.Prototypes:
		return fmt.Errorf("critic: cannot pick %d prototypes and %d criticisms from %d rows", s.Prototypes, criticisms, n)
	case s.Regularizer < LogDet || s.Regularizer > Iterative:
		return fmt.Errorf("critic: unknown regularizer %d", s.Regularizer)
	case !(s.LogDetWeight >= 0 && s.LogDetWeight <= maxValue):
		return fmt.Errorf("critic: LogDetWeight is %v, want 0 to %g", s.LogDetWeight, maxValue)
	}
	for i, v := range rows.Vectors.Data {
		if !(math.Abs(float64(v)) <= maxValue) {
			return fmt.Errorf("critic: row %d holds %v, want at most %g in magnitude", rows.number(i/rows.Vectors.Dims), v, maxValue)
		}
	}
	numbers := slices.Sorted(slices.Values(rows.Numbers))
	for i := 1; i < len(numbers); i++ {
		if numbers[i] == numbers[i-1] {
			return fmt.Errorf("critic: two rows have the number %d", numbers[i])
		}
	}
	return nil
}

// groupMeans returns the kernel means when only rows of one group are alike.
func groupMeans(ctx context.Context, rows Rows, k gram.Kernel, threads int) ([]float64, error) {
	n := rows.Vectors.Len()
	means, seen := make([]float64, n), map[int]bool{}
	for sp := range rows.spans(n) {
		if seen[sp.group] {
			return nil, fmt.Errorf("critic: group %d has more than one run; sort the rows by group", sp.group)
		}
		seen[sp.group] = true
		within, err := k.Means(ctx, rows.Vectors.Slice(sp.lo, sp.hi), threads)
		if err != nil {
			return nil, err
		}
		floats.ScaleTo(means[sp.lo:sp.hi], float64(len(within))/float64(n), within)
	}
	return means, nil
}

type piece struct {
	rows  Rows
	shard *Shard
}

// split cuts the rows into at most count pieces of about one size.
func split(rows Rows, means []float64, count int) []piece {
	var pieces []piece
	n := len(means)
	size := (n-1)/count + 1
	for lo := 0; lo < n; lo += size {
		hi := min(lo+size, n)
		part := Rows{Vectors: rows.Vectors.Slice(lo, hi), First: rows.First + int64(lo)}
		for j := lo; j < hi; j++ {
			part.Numbers = append(part.Numbers, rows.number(j))
		}
		for sp := range rows.spans(n) {
			if shared := min(sp.hi, hi) - max(sp.lo, lo); shared > 0 {
				part.Runs = append(part.Runs, Run{sp.group, shared})
			}
		}
		pieces = append(pieces, piece{part, NewShard(means[lo:hi])})
	}
	return pieces
}

// next plays one round. Some row must be left to pick.
func next(h *History, pieces []piece) Pick {
	var wg sync.WaitGroup
	candidates := slices.Repeat([]Pick{{Score: math.Inf(-1)}}, len(pieces))
	for i, piece := range pieces {
		wg.Go(func() {
			if p, ok := piece.shard.Best(h, piece.rows, nil); ok {
				candidates[i] = p
			}
		})
	}
	wg.Wait()
	return slices.MinFunc(candidates, byScore)
}
