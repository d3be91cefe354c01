package dataset

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var (
	tallyTask = Define("tally", tallyHashes)
	matchTask = Define("match", matchTallies)
)

// A tally is the rows that share a hash.
type tally struct {
	Hash  uint64
	First int64 // the number of the first
	Rows  int64
}

const (
	tallyBytes = 24
	// tallyRows is the most rows in one task, and on average in one partition.
	tallyRows = 1 << 19
)

// Repeats are the rows whose hash an earlier row has.
type Repeats struct {
	Rows    int64
	Example int64 // the position of a row that is repeated, if any is
}

// Repeats brings together the rows that share a hash. Hashes has a piece for each shard, with a uint64 for each row.
func (d *Dataset) Repeats(ctx context.Context, r *task.Runner, hashes []task.Piece) (found Repeats, err error) {
	var sources []tallying
	for _, shards := range d.Stretches(tallyRows) {
		sources = append(sources, tallying{d.Key, shards, hashes[shards.From:shards.To], tallyPartitions(d.Rows)})
	}
	partitions, err := shuffle.From(ctx, r, tallyTask, sources, tallyPartitions(d.Rows))
	if err != nil {
		return found, err
	}
	inputs := make([]matching, len(partitions))
	for i, p := range partitions {
		inputs[i] = matching{d.Key, i, p}
	}
	err = matchTask.Collect(ctx, r, inputs, func(_ int, out Repeats) {
		if found.Rows == 0 {
			found.Example = out.Example
		}
		found.Rows += out.Rows
	})
	return found, err
}

func tallyPartitions(rows int64) int { return int((rows-1)/tallyRows + 1) }

// Repeats states what [Dataset.Repeats] takes.
func (s Size) Repeats() task.Cost {
	n := tallyPartitions(s.Rows)
	c := task.Cost{Tasks: 2 * n, Work: task.Work{Records: s.Rows, Moved: 8 * s.Rows, Requests: s.Shards}}
	return c.Plus(shuffle.Cost(n, n, tallyBytes*s.Rows))
}

type tallying struct {
	Key
	Shards     Stretch
	Hashes     []task.Piece
	Partitions int
}

func (in tallying) String() string { return fmt.Sprint("of shards ", in.Shards) }

// tallyHashes sends one tally for each shard and hash, so even a hash that most rows have leaves its partition small.
func tallyHashes(ctx context.Context, env *task.Env, d *Dataset, in tallying) (shuffle.Sent, error) {
	w := shuffle.NewWriter(env, in.Partitions)
	partitionOf := func(t tally) int { return shuffle.ByHash(t.Hash, in.Partitions) }
	var failure error
	err := task.EachPiece(ctx, env.Scratch, in.Hashes, func(i int, data []byte) {
		numbers, err := d.Numbers(ctx, env, in.Shards.From+i)
		tallies := make([]tally, len(numbers))
		for j, hash := range task.Values[uint64](data) {
			tallies[j] = tally{hash, numbers[j], 1}
		}
		kept := tallies[:0]
		for same := range byHash(tallies) {
			kept = append(kept, total(same))
		}
		failure = cmp.Or(failure, err, shuffle.WriteSorted(ctx, w, kept, partitionOf))
	})
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	return w.Close(ctx)
}

type matching struct {
	Key
	Number    int
	Partition shuffle.Partition
}

func (in matching) String() string { return fmt.Sprint("of partition ", in.Number) }

func matchTallies(ctx context.Context, env *task.Env, d *Dataset, in matching) (out Repeats, err error) {
	tallies, err := shuffle.Records[tally](ctx, env, in.Partition)
	if err != nil {
		return out, err
	}
	var example int64
	for same := range byHash(tallies) {
		whole := total(same)
		if out.Rows == 0 {
			example = whole.First
		}
		out.Rows += whole.Rows - 1
	}
	if out.Rows == 0 {
		return out, nil
	}
	numbers, err := d.Numbers(ctx, env, d.ShardOfRow(example))
	out.Example = d.Position(d.ShardOfRow(example), slices.Index(numbers, example))
	return out, err
}

// byHash sorts the tallies, and yields those of each hash.
func byHash(tallies []tally) iter.Seq[[]tally] {
	slices.SortFunc(tallies, func(a, b tally) int { return cmp.Compare(a.Hash, b.Hash) })
	return shuffle.Runs(tallies, func(t tally) uint64 { return t.Hash })
}

func total(same []tally) tally {
	sum := same[0]
	for _, t := range same[1:] {
		sum.First, sum.Rows = min(sum.First, t.First), sum.Rows+t.Rows
	}
	return sum
}
