package ingest

import (
	"context"
	"maps"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

var resampleTask = task.Define("resample", resample)

// A candidate is a hash that a split has. Its position is the split, and its value the rank among that split's hashes.
type candidate = sample.Item[int]

// chooseSample finds the sample among the splits' hashes.
func (ps *pass) chooseSample(ctx context.Context) ([]candidate, error) {
	all := sample.New[int](SampleRows)
	add := func(split, firstRank int, hashes []uint64) {
		for i, hash := range hashes {
			all.Offer(candidate{Priority: hash, Position: int64(split), Value: firstRank + i})
		}
	}
	for split, s := range ps.shares {
		add(split, 0, s.Hashes)
	}
	chosen, further := all.Items(), make([]task.Piece, len(ps.shares))
	for split, s := range ps.shares {
		if s.Further.Size > 0 && (len(chosen) < SampleRows || s.Hashes[len(s.Hashes)-1] < chosen[SampleRows-1].Priority) {
			further[split] = s.Further // which may count too
		}
	}
	err := task.EachPiece(ctx, ps.Scratch, further, func(split int, data []byte) {
		add(split, len(ps.shares[split].Hashes), task.Values[uint64](data))
	})
	return all.Items(), err
}

// mergeSample collects the sample's rows. Where most rows are copies, a few
// splits have more of it than they kept, and those are read again.
func (ps *pass) mergeSample(ctx context.Context) (shard.Rows, error) {
	chosen, err := ps.chooseSample(ctx)
	if err != nil {
		return shard.Rows{}, err
	}
	places := map[int][]int{} // by split: those in the sample that it fills
	for place, c := range chosen {
		places[int(c.Position)] = append(places[int(c.Position)], place)
	}
	lastRank := func(split int) int { return chosen[places[split][len(places[split])-1]].Value }
	var kept []int
	var again []resampling
	for _, split := range slices.Sorted(maps.Keys(places)) {
		if lastRank(split) < len(ps.shares[split].Hashes) {
			kept = append(kept, split)
			continue
		}
		in := resampling{Reading: ps.inputs[split].Reading}
		for _, place := range places[split] {
			in.Hashes = append(in.Hashes, chosen[place].Priority)
		}
		again = append(again, in)
	}

	all := dataset.Blank(len(chosen), ps.Table.Schema().Dims)
	set := func(place int, from *shard.Rows, i int) {
		dataset.SetRow(all, place, from, i)
		all.Numbers[place] += ps.shifts[chosen[place].Position]
	}
	err = task.InOrder(kept, task.SmallOutputs, func(split int) ([][]byte, error) {
		s := ps.shares[split]
		return task.GetPieces(ctx, ps.Scratch, s.Rows[:lastRank(split)/s.PieceRows+1]...)
	}, func(i int, pieces [][]byte) {
		texts := task.Texts(slices.Concat(pieces...))
		for _, place := range places[kept[i]] {
			set(place, rowAt(texts, chosen[place].Value, ps.Table.Schema()), 0)
		}
	})
	if err != nil || again == nil {
		return *all, err
	}
	err = ps.whereReadable(func() error {
		return resampleTask.Collect(ctx, ps.Runner, again, func(i int, rows *shard.Rows) {
			for j, place := range places[again[i].Reading.Index] {
				set(place, rows, j)
			}
		})
	})
	return *all, err
}

type resampling struct {
	Reading reading
	Hashes  []uint64 // ascending
}

func (in resampling) String() string      { return in.Reading.String() }
func (in resampling) Home() executor.Home { return in.Reading.Home() }

// resample returns the split's first row with each of the hashes.
func resample(ctx context.Context, env *task.Env, in resampling) (*shard.Rows, error) {
	src, err := in.Reading.Source.Cached(ctx, env, 0)
	if err != nil {
		return nil, err
	}
	dims := src.Table.Schema().Dims
	found, seen := dataset.Blank(len(in.Hashes), dims), make([]bool, len(in.Hashes))
	var buffer []float32
	_, err = in.Reading.scan(ctx, env, src, func(batch *table.Batch) error {
		rows := rawRows(batch, dims, src.Recipe.Normalize, &buffer)
		for i := range rows.Len() {
			if j, ok := slices.BinarySearch(in.Hashes, sampleHash(rows.Vector(i))); ok && !seen[j] {
				seen[j] = true
				dataset.SetRow(found, j, rows, i)
			}
		}
		return nil
	})
	return found, err
}
