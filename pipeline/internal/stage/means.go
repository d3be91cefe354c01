package stage

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/storage/shard"
)

var meansTask = define("means", finishMeans)

// means says where each shard's kernel means are, and sums them up.
type means struct {
	shards    []ref[[]float64]
	mean, max float64
	nystrom   *nystrom // nil when all are exact
}

// A meansOrder says what one shard's means are made of.
type meansOrder struct {
	Layout layoutKey
	Gamma  float64
	Shard  int
	Tiles  []ref[tileSums] // for its exact groups
	Fits   []fitRef        // for the others
}

func (m meansOrder) String() string { return fmt.Sprint("of shard ", m.Shard) }

type meansDone struct {
	Means    ref[[]float64]
	Sum, Max float64
}

// kernelMeans computes μ_j = (1/n) Σ_i k(x_i, x_j) for every row.
func (r *Runner) kernelMeans(ctx context.Context, t *layout, gamma float64) (*means, error) {
	m := &means{shards: make([]ref[[]float64], len(t.Shards))}
	orders := make([]meansOrder, len(t.Shards))
	for i := range orders {
		orders[i] = meansOrder{Layout: t.key, Gamma: gamma, Shard: i}
	}

	estimated := map[int]bool{}
	for group, e := range t.extents() {
		if Estimates(r.Spec.Summary, t.Rows, e.count) {
			estimated[group] = true
		}
	}
	if len(estimated) > 0 {
		var err error
		if m.nystrom, err = r.fitNystrom(ctx, t, gamma, estimated); err != nil {
			return nil, err
		}
		for i, e := range t.Shards {
			for _, run := range e.Runs {
				if estimated[run.Group] {
					orders[i].Fits = append(orders[i].Fits, m.nystrom.fits[run.Group])
				}
			}
		}
	}

	if tiles := planTiles(t, gamma, estimated); len(tiles) > 0 {
		r.Begin("tiles")
		outputs, err := tileTask.fanOut(ctx, r, tiles)
		if err != nil {
			return nil, err
		}
		for k, tile := range tiles {
			orders[tile.Shard].Tiles = append(orders[tile.Shard].Tiles, outputs[k])
			for i := max(tile.From, tile.Shard+1); i < tile.To; i++ {
				orders[i].Tiles = append(orders[i].Tiles, outputs[k])
			}
		}
	}

	r.Begin("means")
	err := meansTask.collect(ctx, r, orders, func(i int, done meansDone) {
		m.shards[i] = done.Means
		m.mean += done.Sum / float64(t.Rows)
		m.max = max(m.max, done.Max)
	})
	if m.nystrom != nil {
		m.mean -= m.nystrom.bias
	}
	return m, err
}

func finishMeans(ctx context.Context, b *bench, in meansOrder) (done meansDone, err error) {
	t, err := in.Layout.open(ctx, b)
	if err != nil {
		return done, err
	}
	mu := make([]float64, t.Shards[in.Shard].Rows)
	if err := readAll(ctx, b.scratch, in.Tiles, largeOutputs, func(_ int, sums tileSums) { floats.Add(mu, sums[in.Shard]) }); err != nil {
		return done, err
	}
	for i := range mu {
		mu[i] /= float64(t.Rows)
	}
	runs := stretchesByGroup(t.Shards[in.Shard].Runs)
	for _, f := range in.Fits {
		landmarks, weights, err := f.open(ctx, b)
		if err != nil {
			return done, err
		}
		if err := b.withShard(ctx, t, in.Shard, func(rows *shard.Rows) error {
			s := runs[f.Group]
			return gram.Kernel{Gamma: in.Gamma}.WeightedSums(ctx, landmarks, weights, s.of(matrix(rows)), mu[s.from:s.to])
		}); err != nil {
			return done, err
		}
	}
	done = meansDone{refTo[[]float64]("mu", in), floats.Sum(mu), slices.Max(mu)}
	return done, done.Means.put(ctx, b.scratch, mu)
}

// submodularity tells whether every off-diagonal kernel value is at most
// 1/(n³+2n²-2n-3). The largest is no less than their mean, and no more than
// the largest sum of one row's.
func (m *means) submodularity(rows int64) string {
	n := float64(rows)
	if rows == 1 {
		return "holds"
	}
	bound := 1 / (n*n*n + 2*n*n - 2*n - 3)
	doubt := 1e-13 // rounding, in a sum that includes the diagonal's 1
	if m.nystrom != nil {
		doubt = n * (m.nystrom.MaxError + 1e-6)
	}
	switch {
	case (n*m.mean-1-doubt)/(n-1) > bound:
		return "fails"
	case m.nystrom == nil && n*m.max-1+doubt <= bound:
		return "holds"
	}
	return "unknown"
}
