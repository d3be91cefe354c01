package findings

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

var uniteTask = dataset.Define("unite", uniteShares)

// A share is the rows of one shard that are in one set and have one label.
type share struct {
	Set, Label  uint64 // hashes. The label's is 0 for rows that have none
	First, Rows uint32
	Doubt       float64 // of the first
}

const shareBytes = 32

// A pile is what its rows must know of a set of copies.
type pile struct {
	Set, KeptLabel    uint64
	First, Kept, Rows uint32
	Labels            uint32 // how many different ones
}

func hashLabel(label string) uint64 {
	if label == "" {
		return 0
	}
	return xxh3.HashString(label) | 1
}

func setPartitions(rowsInSets int64) int { return int(2*shareBytes*rowsInSets/shuffle.Capacity) + 1 }

// sendShares names the sets of a shard's rows in their judgements, and sends its share of each.
// So even a set that most rows are in leaves its partition small.
func (in judging) sendShares(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, nodes []neighbours.Node, rows []judgement, w *shuffle.Writer) error {
	named, namesErr := d.WithoutVectors(ctx, env, index)
	fingerprints, err := d.Text(ctx, env, index, in.Fingerprint)
	if err := cmp.Or(namesErr, err); err != nil {
		return err
	}
	var shares []share
	for i, node := range nodes {
		if !node.Copied {
			continue
		}
		j := &rows[i]
		j.Vector = xxh3.HashSeed(nil, uint64(node.First)) | 1
		s := share{j.Vector, hashLabel(named.Label(i)), uint32(named.Numbers[i]), 1, float64(j.Doubt)}
		if shares, j.Input = append(shares, s), j.Vector; fingerprints != nil {
			j.Input = xxh3.HashStringSeed(fingerprints[i], j.Vector) | 1
			s.Set = j.Input
			shares = append(shares, s)
		}
	}
	return shuffle.WriteSorted(ctx, w, combine(shares), func(s share) int { return shuffle.ByHash(s.Set, in.Partitions) })
}

// combine returns one share for each set and label, in the order of the sets.
func combine(shares []share) (combined []share) {
	slices.SortFunc(shares, func(a, b share) int {
		return cmp.Or(cmp.Compare(a.Set, b.Set), cmp.Compare(a.Label, b.Label), cmp.Compare(a.First, b.First))
	})
	for same := range shuffle.Runs(shares, func(s share) [2]uint64 { return [2]uint64{s.Set, s.Label} }) {
		sum := same[0]
		for _, s := range same[1:] {
			sum.Rows += s.Rows
		}
		combined = append(combined, sum)
	}
	return combined
}

// unite takes the combined shares of one set.
func unite(shares []share) pile {
	misfit := func(s share) float64 {
		switch {
		case s.Label == 0:
			return 2
		case math.IsNaN(s.Doubt):
			return result.WrongLabelDoubt
		}
		return s.Doubt
	}
	best := slices.MinFunc(shares, func(a, b share) int {
		return cmp.Or(cmp.Compare(misfit(a), misfit(b)), cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.First, b.First))
	})
	whole := pile{Set: best.Set, KeptLabel: best.Label, First: best.First, Kept: best.First}
	for _, s := range shares {
		whole.First, whole.Rows, whole.Labels = min(whole.First, s.First), whole.Rows+s.Rows, whole.Labels+uint32(min(s.Label, 1))
	}
	return whole
}

// uniteSets returns, for each part, the sets that its rows are in.
func (r *run) uniteSets(ctx context.Context, shares *shuffle.Shuffle, count int) ([]shuffle.Partition, error) {
	partitions, err := shares.Finish(ctx, r.Runner, count)
	if err != nil {
		return nil, err
	}
	var inputs []uniting
	for i, p := range partitions {
		if len(p) > 0 {
			inputs = append(inputs, uniting{r.data.Key, i, p})
		}
	}
	return shuffle.From(ctx, r.Runner, uniteTask, inputs, len(r.data.Parts))
}

type uniting struct {
	dataset.Key
	Number int
	Shares shuffle.Partition
}

func (in uniting) String() string { return fmt.Sprint("of partition ", in.Number) }

func uniteShares(ctx context.Context, env *task.Env, d *dataset.Dataset, in uniting) (shuffle.Sent, error) {
	shares, err := shuffle.Records[share](ctx, env, in.Shares)
	if err != nil {
		return nil, err
	}
	sets, byPart := map[uint64]pile{}, make([][]pile, len(d.Parts))
	for same := range shuffle.Runs(combine(shares), func(s share) uint64 { return s.Set }) {
		sets[same[0].Set] = unite(same)
	}
	for _, s := range shares {
		part := &byPart[d.PartOf(d.ShardOfRow(int64(s.First)))]
		if n := len(*part); n == 0 || (*part)[n-1].Set != s.Set {
			*part = append(*part, sets[s.Set])
		}
	}
	return shuffle.Send(ctx, env, byPart)
}
