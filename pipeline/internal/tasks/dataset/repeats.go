package dataset

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var (
	tallyTask = task.Define("tally", tallyHashes)
	matchTask = task.Define("match", matchTallies)
)

// A Tally is the rows that share a hash.
type Tally struct {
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
	// ByPart has, for each part, the tallies over all rows of those of its hashes that repeat: see [ReadTallies].
	ByPart []shuffle.Partition
}

// Repeats brings together the rows that share a hash. Hashes has a piece for each
// shard, with a uint64 for each row. The parts learn the outcome only if tell is set.
func (d *Dataset) Repeats(ctx context.Context, r *task.Runner, hashes []task.Piece, tell bool) (found Repeats, err error) {
	var sources []tallying
	for _, shards := range d.Stretches(tallyRows) {
		sources = append(sources, tallying{d.Key, shards, hashes[shards.From:shards.To], tallyPartitions(d.Rows)})
	}
	var byHash, byPart shuffle.Shuffle
	if err := tallyTask.Collect(ctx, r, sources, func(_ int, sent shuffle.Sent) { byHash.Add(sent) }); err != nil {
		return found, err
	}
	partitions, err := byHash.Finish(ctx, r, tallyPartitions(d.Rows))
	if err != nil {
		return found, err
	}
	inputs := make([]matching, len(partitions))
	for i, p := range partitions {
		inputs[i] = matching{d.Key, i, p, tell}
	}
	if err := matchTask.Collect(ctx, r, inputs, func(_ int, out matched) {
		if found.Rows == 0 {
			found.Example = out.Example
		}
		found.Rows += out.Rows
		byPart.Add(out.Sent)
	}); err != nil {
		return found, err
	}
	found.ByPart, err = byPart.Finish(ctx, r, len(d.Parts))
	return found, err
}

func tallyPartitions(rows int64) int { return int((rows-1)/tallyRows + 1) }

// Repeats states what [Dataset.Repeats] takes, if few rows repeat.
func (s Size) Repeats(tell bool) task.Cost {
	n := tallyPartitions(s.Rows)
	c := task.Cost{Tasks: 2 * n, Work: task.Work{Records: s.Rows, Moved: 8 * s.Rows, Requests: s.Shards}}
	c = c.Plus(shuffle.Cost(n, n, tallyBytes*s.Rows))
	if tell {
		c = c.Plus(shuffle.Cost(n, s.Parts, 0))
	}
	return c
}

type tallying struct {
	Dataset    Key
	Shards     Stretch
	Hashes     []task.Piece
	Partitions int
}

func (in tallying) String() string { return fmt.Sprint("of shards ", in.Shards) }

// tallyHashes sends one tally for each shard and hash, so even a hash that most rows have leaves its partition small.
func tallyHashes(ctx context.Context, env *task.Env, in tallying) (shuffle.Sent, error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	w := shuffle.NewWriter(env, in.Partitions)
	partitionOf := func(t Tally) int {
		partition, _ := bits.Mul64(t.Hash, uint64(in.Partitions))
		return int(partition)
	}
	var failure error
	err = task.EachPiece(ctx, env.Scratch, in.Hashes, func(i int, data []byte) {
		numbers, err := d.Numbers(ctx, env, in.Shards.From+i)
		tallies := make([]Tally, len(numbers))
		for j, hash := range task.Values[uint64](data) {
			tallies[j] = Tally{hash, numbers[j], 1}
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
	Dataset   Key
	Number    int
	Partition shuffle.Partition
	Tell      bool
}

func (in matching) String() string { return fmt.Sprint("of partition ", in.Number) }

type matched struct {
	Rows, Example int64
	Sent          shuffle.Sent
}

func matchTallies(ctx context.Context, env *task.Env, in matching) (out matched, err error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return out, err
	}
	tallies, err := shuffle.Records[Tally](ctx, env, in.Partition)
	if err != nil {
		return out, err
	}
	var example int64
	replies := make([][]Tally, len(d.Parts))
	for same := range byHash(tallies) {
		whole := total(same)
		if out.Rows == 0 {
			example = whole.First
		}
		out.Rows += whole.Rows - 1
		for i := 0; i < len(same) && whole.Rows > 1 && in.Tell; i++ {
			part := d.PartOf(d.ShardOfRow(same[i].First))
			replies[part] = append(replies[part], whole)
		}
	}
	if out.Rows == 0 {
		return out, nil
	}
	numbers, err := d.Numbers(ctx, env, d.ShardOfRow(example))
	out.Example = d.Position(d.ShardOfRow(example), slices.Index(numbers, example))
	if err == nil {
		out.Sent, err = shuffle.Send(ctx, env, replies)
	}
	return out, err
}

// byHash sorts the tallies, and yields those of each hash.
func byHash(tallies []Tally) iter.Seq[[]Tally] {
	sortTallies(tallies)
	return shuffle.Runs(tallies, func(t Tally) uint64 { return t.Hash })
}

func sortTallies(tallies []Tally) {
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Compare(a.Hash, b.Hash) })
}

func total(same []Tally) Tally {
	sum := same[0]
	for _, t := range same[1:] {
		sum.First, sum.Rows = min(sum.First, t.First), sum.Rows+t.Rows
	}
	return sum
}

// Tallies are those of some hashes that repeat, in the order of the hashes.
type Tallies []Tally

// ReadTallies reads one of [Repeats].ByPart.
func ReadTallies(ctx context.Context, env *task.Env, p shuffle.Partition) (Tallies, error) {
	tallies, err := shuffle.Records[Tally](ctx, env, p)
	sortTallies(tallies)
	return tallies, err
}

// Of returns the tally of a row with that hash, whether or not it repeats.
func (all Tallies) Of(hash uint64, row int64) Tally {
	if i, ok := slices.BinarySearchFunc(all, hash, func(t Tally, hash uint64) int { return cmp.Compare(t.Hash, hash) }); ok {
		return all[i]
	}
	return Tally{hash, row, 1}
}
