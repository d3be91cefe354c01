package ingest

import (
	"context"
	"slices"
	"strconv"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

var findTask = dataset.Define("find", findIDs)

// CheckIDs warns if ids are not unique.
func (o *Outcome) CheckIDs(ctx context.Context, r *task.Runner) (warnings []result.Warning, err error) {
	var hashes []task.Piece
	for _, s := range o.Dataset.Shards {
		hashes = append(hashes, s.Side.IDs)
	}
	if hashes[0].Size == 0 {
		return nil, nil
	}
	var repeats dataset.Repeats
	if err := r.Uncounted(func() (err error) {
		repeats, err = o.Dataset.Repeats(ctx, r, hashes)
		return err
	}); err != nil || repeats.Rows == 0 {
		return nil, err
	}
	example, err := o.Dataset.Gather(ctx, r, []int64{repeats.Example}, true)
	if err != nil {
		return nil, err
	}
	return []result.Warning{result.Warningf("duplicate_ids",
		"Ids are not unique: the rows that repeat an earlier one's id number %d, and one such id is %q. Use `row` to tell them apart.",
		repeats.Rows, example.IDs[0])}, nil
}

type finding struct {
	dataset.Key
	IDs   task.Ref[[]string]
	Parts []int
}

func (finding) String() string { return "of ids" }

// Find returns the number of the first row with each of the ids that some row has.
func (o *Outcome) Find(ctx context.Context, r *task.Runner, ids []string) (map[string]int64, error) {
	first := map[string]int64{}
	if len(ids) == 0 {
		return first, nil
	}
	key := task.RefTo[[]string]("ids", ids)
	if err := key.Put(ctx, r.Scratch, ids); err != nil {
		return nil, err
	}
	return first, findTask.Round(ctx, r, o.Dataset.Homes(), func(owned []int) finding { return finding{o.Dataset.Key, key, owned} },
		func(found map[string]int64) { keepFirst(first, found) })
}

func keepFirst(first, found map[string]int64) {
	for id, row := range found {
		if earlier, ok := first[id]; !ok || row < earlier {
			first[id] = row
		}
	}
}

func findIDs(ctx context.Context, env *task.Env, d *dataset.Dataset, in finding) (map[string]int64, error) {
	ids, err := in.IDs.Get(ctx, env.Scratch)
	if err != nil {
		return nil, err
	}
	// Without a column of ids, a row's id is its number.
	byHash, byShard := map[uint64]string{}, map[int][]int64{}
	for _, id := range ids {
		byHash[dataset.HashID(id)] = id
		if row, err := strconv.ParseInt(id, 10, 64); err == nil && strconv.FormatInt(row, 10) == id {
			byShard[d.ShardOfRow(row)] = append(byShard[d.ShardOfRow(row)], row)
		}
	}
	first := map[string]int64{}
	return first, task.InOrder(d.ShardsOf(in.Parts), 16, func(index int) (map[string]int64, error) {
		hashes, err := dataset.Hashes(ctx, env, d.Shards[index].Side.IDs)
		named := func(hash uint64) bool { _, ok := byHash[hash]; return ok }
		if err != nil || !slices.ContainsFunc(hashes, named) && (len(hashes) > 0 || byShard[index] == nil) {
			return nil, err
		}
		numbers, err := d.Numbers(ctx, env, index)
		found := map[string]int64{}
		for i, row := range slices.Backward(numbers) {
			if len(hashes) > 0 && named(hashes[i]) {
				found[byHash[hashes[i]]] = row
			} else if len(hashes) == 0 && slices.Contains(byShard[index], row) {
				found[strconv.FormatInt(row, 10)] = row
			}
		}
		return found, err
	}, func(_ int, found map[string]int64) { keepFirst(first, found) })
}
