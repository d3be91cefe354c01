package summary

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var meansTask = dataset.Define("means", finishMeans)

// means says where each shard's kernel means are, and sums them up.
type means struct {
	shards    []task.Ref[[]float64]
	mean, max float64
	nystrom   *nystrom // nil when all are exact
}

// compact reports whether the means are those of the rounded rows.
func (m *means) compact() bool { return m.nystrom != nil && m.nystrom.Compact }

// A meansOrder says what the means of a part's shards are made of.
type meansOrder struct {
	dataset.Part
	Gamma float64
	Terms []meansTerms // by shard
}

type meansTerms struct {
	Tiles []task.Ref[tileSums] // for a shard's exact groups
	Fits  []fitRef             // for the others
}

type meansDone struct {
	Means    task.Ref[[]float64]
	Sum, Max float64
	Sampled  float64 // the sum over the groups with a sample
}

// kernelMeans computes μ_j = (1/n) Σ_i k(x_i, x_j) for every row.
func (r *run) kernelMeans(ctx context.Context, d *dataset.Dataset, gamma float64) (*means, error) {
	m, terms := new(means), make([]meansTerms, len(d.Shards))
	estimated := map[int]bool{}
	for group, e := range extentsOf(d) {
		if estimates(r.Summary, d.Rows, e.count) {
			estimated[group] = true
		}
	}
	if len(estimated) > 0 {
		var err error
		if m.nystrom, err = r.fitNystrom(ctx, d, gamma, estimated); err != nil {
			return nil, err
		}
		for i, e := range d.Shards {
			for _, run := range e.Runs {
				if estimated[run.Group] {
					terms[i].Fits = append(terms[i].Fits, m.nystrom.fits[run.Group])
				}
			}
		}
	}

	if tiles := planTiles(d, gamma, estimated); len(tiles) > 0 {
		r.Begin("tiles")
		outputs, err := tileTask.Run(ctx, r.Runner, tiles)
		if err != nil {
			return nil, err
		}
		for k, tile := range tiles {
			terms[tile.Shard].Tiles = append(terms[tile.Shard].Tiles, outputs[k])
			for i := max(tile.From, tile.Shard+1); i < tile.To; i++ {
				terms[i].Tiles = append(terms[i].Tiles, outputs[k])
			}
		}
	}

	r.Begin("means")
	orders := make([]meansOrder, len(d.Parts))
	for i, part := range d.Parts {
		orders[i] = meansOrder{part, gamma, terms[part.Shards.From:part.Shards.To]}
	}
	err := meansTask.Collect(ctx, r.Runner, orders, func(_ int, shards []meansDone) {
		for _, done := range shards {
			m.shards = append(m.shards, done.Means)
			m.mean += (done.Sum + done.Sampled) / float64(d.Rows)
			m.max = max(m.max, done.Max)
		}
	})
	if m.nystrom != nil {
		m.mean += m.nystrom.correction
	}
	return m, err
}

func finishMeans(ctx context.Context, env *task.Env, d *dataset.Dataset, in meansOrder) ([]meansDone, error) {
	done := make([]meansDone, len(in.Terms))
	for i, terms := range in.Terms {
		index := in.Shards.From + i
		mu, sampled, err := terms.sum(ctx, env, d, index, in.Gamma)
		if err != nil {
			return nil, err
		}
		if i == len(in.Terms)-1 {
			executor.Yield(ctx)
		}
		done[i] = meansDone{task.Ref[[]float64](env.Beside("mu/%d", index)), floats.Sum(mu), slices.Max(mu), sampled}
		if err := done[i].Means.Put(ctx, env.Scratch, mu); err != nil {
			return nil, err
		}
	}
	return done, nil
}

// sum returns the means of one shard's rows, and their sum over the groups with a sample.
func (t meansTerms) sum(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, gamma float64) (mu []float64, sampled float64, err error) {
	mu = make([]float64, d.Shards[index].Rows)
	if err := task.ReadAll(ctx, env.Scratch, t.Tiles, task.LargeOutputs, func(_ int, sums tileSums) { floats.Add(mu, sums[index]) }); err != nil {
		return nil, 0, err
	}
	for i := range mu {
		mu[i] /= float64(d.Rows)
	}
	runs := stretchesByGroup(d.Shards[index].Runs)
	for _, f := range t.Fits {
		s := runs[f.Group]
		if err := f.estimate(ctx, env, d, index, gamma, s, mu[s.From:s.To]); err != nil {
			return nil, 0, err
		}
		if f.Probes.Sample.Stride > 1 {
			sampled += floats.Sum(mu[s.From:s.To])
		}
	}
	return mu, sampled, nil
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
