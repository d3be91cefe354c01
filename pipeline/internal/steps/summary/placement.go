package summary

import (
	"context"
	"math"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

// A Placement lets a later step say how each row stands to the prototypes.
type Placement struct {
	// Dataset is the one that was summarised. Under per_label it is not in the input's order.
	Dataset *dataset.Dataset

	cover      task.Ref[cover]
	compact    bool
	means      []task.Ref[[]float64] // by shard
	prototypes int
}

// Placement returns that of the last Run, or nil for a nil plan.
func (p *Plan) Placement() *Placement {
	if p == nil {
		return nil
	}
	return p.placement
}

// PrototypeCount returns the number that so many rows get, or 0 for a nil plan.
func (p *Plan) PrototypeCount(rows int64) int {
	if p == nil {
		return 0
	}
	prototypes, _, _ := pickCounts(p.Summary, rows)
	return prototypes
}

// A Placer is what a task needs of a Placement, for some of its shards.
type Placer struct {
	Cover   task.Ref[cover]
	Bytes   int64
	Compact bool // the data suits its compact copy, which the workers hold
	First   int  // the shard of the first of the means
	Means   []task.Ref[[]float64]
}

// For returns the Placer of some shards, or nil for a nil placement.
func (p *Placement) For(shards dataset.Stretch) *Placer {
	if p == nil {
		return nil
	}
	return &Placer{p.cover, int64(p.prototypes * (8 + 4*p.Dataset.Dims)), p.compact, shards.From, p.means[shards.From:shards.To]}
}

// A Place is how one row stands to the prototypes, as for a criticism in the result.
type Place struct {
	Prototype         int32 // the index of the nearest
	Distance, Witness float32
}

// Place returns the place of each row of one shard.
func (p *Placer) Place(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, rows *shard.Rows) ([]Place, error) {
	c, err := p.Cover.Cached(ctx, env, p.Bytes)
	if err != nil {
		return nil, err
	}
	mu, err := p.Means[index-p.First].Get(ctx, env.Scratch)
	if err != nil {
		return nil, err
	}
	found, err := c.placesIn(ctx, env, p.Cover, d, index, rows)
	if err != nil {
		return nil, err
	}
	places := make([]Place, len(found))
	for j, f := range found {
		places[j] = Place{f.Nearest, float32(math.Sqrt(float64(f.Dist2))), float32(mu[j] - f.Sum/float64(c.Prototypes.Len()))}
	}
	return places, nil
}
