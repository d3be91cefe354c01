package summary

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var (
	offerTask  = dataset.Define("offer", offerRows)
	polishTask = task.Define("polish", polishPicks)
)

// polishRows returns the most rows that so many prototypes are polished on, beside themselves.
func polishRows(prototypes int) int { return min(max(60*prototypes, 10_000), 1<<16) }

// polish returns better prototypes, in the order in which the rounds would pick them from among themselves.
// A task on each part offers its share of a sample, and one more does the swaps.
func (r *run) polish(ctx context.Context, prototypes []critic.Pick) (polished []critic.Pick, err error) {
	r.Begin("polish")
	d, s := r.data, r.settings
	sample, owned := stratified{(d.Rows-1)/int64(polishRows(s.Given.Rows+s.Prototypes)) + 1, r.seed}, d.ByOwner(positionsOf(prototypes))
	inputs := make([]offering, len(d.Parts))
	for i, part := range d.Parts {
		inputs[i] = offering{part, sample, owned([]int{i}), ofPart(r.means.shards, part), ofPart(r.given.shards, part)}
	}
	offers, err := offerTask.Run(ctx, r.Runner, inputs)
	if err != nil {
		return nil, err
	}
	// An estimate may come out far too small, and would then forbid any swap.
	mmd2 := max(historyOf(s, prototypes).MMD2(r.means.mean)[s.Prototypes-1], s.Given.RandomMMD2(r.means.mean, d.Rows, s.Prototypes)/100)
	in := polishing{offers, int((d.Rows-1)/sample.Stride) + 1 + s.Prototypes, s, positionsOf(prototypes), mmd2, r.means.compact()}
	err = polishTask.Collect(ctx, r.Runner, []polishing{in}, func(_ int, picks []critic.Pick) { polished = picks })
	return polished, err
}

type offering struct {
	dataset.Part
	Sample stratified
	Picks  []int64 // positions that are offered in any case
	Means  []task.Ref[[]float64]
	Given  []task.Ref[besideGiven]
}

// An offer is some rows in order of position, with what a [critic.Sample] has of each.
type offer struct {
	Positions, Numbers []int64
	Groups             []int
	Vectors            []byte // which gob takes many times as fast as floats
	Means, Sums        task.Floats
	Dist2              []float32
}

func offerRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in offering) (out offer, err error) {
	for index := range in.Shards.All() {
		offsets := in.Sample.offsets(d.Position(index, 0), d.Shards[index].Rows)
		for _, position := range in.Picks {
			if in, offset := d.Locate(position); in == index {
				offsets = append(offsets, offset)
			}
		}
		offsets = slices.Compact(slices.Sorted(slices.Values(offsets)))
		rows, rowsErr := d.ReadRows(ctx, env, index, offsets, false)
		means, err := in.Means[index-in.Shards.From].Get(ctx, env.Scratch)
		if err := cmp.Or(rowsErr, err); err != nil {
			return out, err
		}
		out.Numbers, out.Vectors = append(out.Numbers, rows.Numbers...), append(out.Vectors, task.Bytes(rows.Vectors)...)
		out.Means = append(out.Means, dataset.At(means, offsets)...)
		for group, s := range stretches(d.Shards[index].Runs) {
			for _, offset := range offsets {
				if s.From <= offset && offset < s.To {
					out.Positions, out.Groups = append(out.Positions, d.Position(index, offset)), append(out.Groups, group)
				}
			}
		}
		if in.Given == nil {
			continue
		}
		beside, err := in.Given[index-in.Shards.From].Get(ctx, env.Scratch)
		if err != nil {
			return out, err
		}
		out.Sums, out.Dist2 = append(out.Sums, dataset.At(beside.marked(), offsets)...), append(out.Dist2, dataset.At(beside.Dist2, offsets)...)
	}
	return out, nil
}

type polishing struct {
	Offers   []task.Ref[offer]
	Rows     int // at most, in all of them
	Settings critic.Settings
	Picks    []int64
	MMD2     float64
	Compact  bool
}

func (in polishing) String() string { return fmt.Sprintf("of %d prototypes", len(in.Picks)) }

func polishPicks(ctx context.Context, env *task.Env, in polishing) ([]critic.Pick, error) {
	var all offer
	var s critic.Sample
	if err := task.ReadAll(ctx, env.Scratch, in.Offers, task.LargeOutputs, func(_ int, o offer) {
		if s.Vectors.Data == nil && len(o.Numbers) > 0 {
			s.Vectors.Dims = len(o.Vectors) / 4 / len(o.Numbers)
			s.Vectors.Data = make([]float32, 0, in.Rows*s.Vectors.Dims)
		}
		all.Positions, all.Groups, s.Numbers = append(all.Positions, o.Positions...), append(all.Groups, o.Groups...), append(s.Numbers, o.Numbers...)
		s.Vectors.Data = append(s.Vectors.Data, task.Values[float32](o.Vectors)...)
		s.Means, s.Sums, s.Dist2 = append(s.Means, o.Means...), append(s.Sums, o.Sums...), append(s.Dist2, o.Dist2...)
	}); err != nil {
		return nil, err
	}
	indices := make([]int, len(in.Picks))
	for i, position := range in.Picks {
		indices[i], _ = slices.BinarySearch(all.Positions, position)
	}
	var err error
	if s.Runs, s.Rounded = criticRuns(runsOf(all.Groups)), in.Compact; !s.Rounded && compact.Pays(s.Vectors.Dims) {
		s.Rounded, err = suitsBytes(ctx, in.Settings.Kernel.Gamma, s.Vectors, indices)
	}
	if err := cmp.Or(err, critic.Polish(ctx, in.Settings, s, indices, in.MMD2)); err != nil {
		return nil, err
	}
	slices.Sort(indices)
	vectors, list := s.Vectors.Take(indices), make([]critic.Pick, len(indices))
	if in.Compact { // as the rounds give them
		vectors = compact.Round(nil, vectors).Vectors()
	}
	for i, j := range indices {
		if list[i] = (critic.Pick{Row: s.Numbers[j], Position: all.Positions[j], Group: all.Groups[j], Vector: vectors.Row(i), Mean: s.Means[j]}); s.Sums != nil {
			list[i].Sum = s.Sums[j]
		}
	}
	return pickAmong(in.Settings, nil, list, len(list)), nil
}

// suitsBytes reports whether rounding the rows is harmless, beside their distances to the prototypes among them.
func suitsBytes(ctx context.Context, gamma float64, rows gram.Matrix, prototypes []int) (bool, error) {
	checks := make([]int, min(checkRows, rows.Len()))
	for i := range checks {
		checks[i] = i * rows.Len() / len(checks)
	}
	s, err := measureSlack(ctx, gamma, rows.Take(prototypes), rows.Take(checks))
	return s.suitsBytes(), err
}
