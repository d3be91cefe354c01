package summary

import (
	"context"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/storage/shard"
)

// A cover is the prototypes, and what else all rows meet in the pass after the picks.
type cover struct {
	Prototypes shard.Rows
	Groups     []int
	GivenRows  int
	Marks      []float32 // squared distances to rank among all rows', ascending
	Kernel     gram.Kernel
	Compact    bool // the compact copy narrows the search
	// Candidates for criticisms, by group, get their kernel sums without rounding.
	Candidates gram.Matrix
	Runs       []shard.Run
}

// places finds the nearest prototypes to rows of one group: among the group's own, or among all if
// it has none. The rows' sums are over its own, and it adds to those prototypes' sums.
func (c *cover) places(ctx context.Context, group int, rows dataset.View, prototypeSums []float64) ([]compact.Place, error) {
	var own []int
	for i, g := range c.Groups {
		if g == group {
			own = append(own, i)
		}
	}
	centres := dataset.Vectors(&c.Prototypes)
	if 0 < len(own) && len(own) < centres.Len() {
		centres = centres.Take(own)
	}
	sums := make([]float64, centres.Len())
	places, err := compact.Places(ctx, c.Kernel, centres, rows.Vectors, rows.Compact, sums)
	for j, p := range places {
		if len(own) > 0 {
			places[j].Nearest = int32(own[p.Nearest])
		} else {
			places[j].Sum = 0
		}
	}
	for k, i := range own {
		prototypeSums[i] += sums[k]
	}
	return places, err
}

// meet returns the places of a shard's rows, and adds to the sums: those of the prototypes, and then of the candidates.
func (c *cover) meet(ctx context.Context, all dataset.View, runs []shard.Run, sums []float64) (places []compact.Place, err error) {
	candidates := stretchesByGroup(c.Runs)
	for group, s := range stretches(runs) {
		rows := all.Slice(s)
		some, err := c.places(ctx, group, rows, sums)
		if own, ok := candidates[group]; ok && err == nil {
			err = c.Kernel.CrossSums(ctx, rows.Vectors, slice(c.Candidates, own), nil, sums[c.Prototypes.Len():][own.From:own.To])
		}
		if places = append(places, some...); err != nil {
			return nil, err
		}
	}
	return places, nil
}
