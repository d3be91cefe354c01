package drift

import (
	"cmp"
	"context"
	"math/rand/v2"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/gram"
)

const (
	maxBets = 1000
	// batchPairs is how many pairs are scored against the history in one Gram tile.
	batchPairs = 48
)

// Test plays up to 1,000 bets against the null that x and y come from one
// distribution. Each takes a new row of each sample, in a random order, and bets
// on ρ(x_t) - ρ(y_t), where ρ(u) = mean k(u,x_i) - mean k(u,y_i) over the earlier rows.
// Under the null, the wealth reaches 1/alpha with probability at most alpha.
//
// No bet is played if the samples are equal, or either has under 2 rows.
func Test(ctx context.Context, k gram.Kernel, x, y gram.Matrix, alpha float64, rng *rand.Rand) (betting.Outcome, error) {
	game, err := betting.NewGame(betting.Rules{Alpha: alpha, MaxSteps: maxBets})
	if err = cmp.Or(err, check(k, x, y)); err != nil || trivial(x, y) {
		return betting.Outcome{}, err
	}
	pairs, c := min(x.Len(), y.Len(), maxBets+1), centre(x, y)
	x = gather(x, rng.Perm(x.Len())[:pairs], c)
	y = gather(y, rng.Perm(y.Len())[:pairs], c)

	for lo := 0; lo < pairs; lo += batchPairs {
		hi := min(lo+batchPairs, pairs)
		// The four sums are the same computation, so swapping x_t with y_t negates
		// the statistic exactly, and rounding errors cannot win bets.
		xx, err1 := earlierSums(ctx, k, x, x, lo, hi)
		xy, err2 := earlierSums(ctx, k, x, y, lo, hi)
		yx, err3 := earlierSums(ctx, k, y, x, lo, hi)
		yy, err4 := earlierSums(ctx, k, y, y, lo, hi)
		if err := cmp.Or(err1, err2, err3, err4); err != nil {
			return betting.Outcome{}, err
		}
		for t := max(lo, 1); t < hi; t++ {
			i := t - lo
			if !game.Bet(((xx[i] - xy[i]) - (yx[i] - yy[i])) / float64(t)) {
				return game.Outcome()
			}
		}
	}
	return game.Outcome()
}

// earlierSums returns Σ_{i<t} k(rows_t, history_i) for t from lo up to hi.
func earlierSums(ctx context.Context, k gram.Kernel, rows, history gram.Matrix, lo, hi int) ([]float64, error) {
	sums := make([]float64, hi-lo)
	if err := k.CrossSums(ctx, history.Slice(0, lo), rows.Slice(lo, hi), nil, sums); err != nil {
		return nil, err
	}
	var column [batchPairs]float32
	for i := range sums {
		k.Column(rows.Row(lo+i), history.Slice(lo, lo+i), column[:i])
		for _, v := range column[:i] {
			sums[i] += float64(v)
		}
	}
	return sums, ctx.Err()
}
