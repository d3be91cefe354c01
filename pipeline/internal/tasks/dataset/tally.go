package dataset

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var tallyTask = task.Define("tally", tallyHashes)

// A Tally is the rows that share a hash.
type Tally struct {
	Hash  uint64
	First int64 // the position of the first, or its number
	Rows  int64
}

const (
	tallyRows  = 1 << 18 // the most in one task, and on average in one bucket
	tallyBytes = 24

	// TallyMemory is what a task takes that makes tallies, or reads a [Bucket].
	TallyMemory = 3 * tallyRows * tallyBytes
)

// Buckets is the number that so many rows are tallied in, by as many tasks.
func Buckets(rows int64) int { return int((rows + bucketRows(rows) - 1) / bucketRows(rows)) }

// bucketRows gives a middling dataset enough tasks for several workers. The pieces
// grow with the square of their number, so a large one gets as few as it can.
func bucketRows(rows int64) int64 { return min(max(rows/16+1, 1<<15), tallyRows) }

// A Bucket is the tallies of one range of hashes, in a piece from each stretch of the rows.
type Bucket struct {
	Number int
	Pieces []task.Piece
}

func (b Bucket) String() string { return fmt.Sprint("of bucket ", b.Number) }

type tallying struct {
	Hashes  []task.Piece // of consecutive shards
	First   int64        // the position of their first row
	Buckets int
}

func (t tallying) String() string { return fmt.Sprint("from position ", t.First) }

// Tally brings together the rows that share a hash, in buckets that each fit one
// task. The function hashes chooses [Side.Hashes] or [Side.IDs].
func (d *Dataset) Tally(ctx context.Context, r *task.Runner, hashes func(Side) task.Piece) ([]Bucket, error) {
	buckets := make([]Bucket, Buckets(d.Rows))
	var inputs []tallying
	for _, shards := range d.Stretches(bucketRows(d.Rows)) {
		in := tallying{First: d.Position(shards.From, 0), Buckets: len(buckets)}
		for index := range shards.All() {
			in.Hashes = append(in.Hashes, hashes(d.Shards[index].Side))
		}
		inputs = append(inputs, in)
	}
	return buckets, tallyTask.Collect(ctx, r, inputs, func(_ int, pieces []task.Piece) { AddPieces(buckets, pieces) })
}

// Stretches divides the shards into stretches of at most so many rows, or of one shard.
func (d *Dataset) Stretches(rows int64) (all []Stretch) {
	for i, s := range d.Shards {
		if i == 0 || d.Position(i, s.Rows)-d.Position(all[len(all)-1].From, 0) > rows {
			all = append(all, Stretch{From: i})
		}
		all[len(all)-1].To = i + 1
	}
	return all
}

// AddPieces gives each bucket its piece from [PutTallies].
func AddPieces(buckets []Bucket, pieces []task.Piece) {
	for b, piece := range pieces {
		buckets[b] = Bucket{b, append(buckets[b].Pieces, piece)}
	}
}

func tallyHashes(ctx context.Context, env *task.Env, in tallying) ([]task.Piece, error) {
	tallies := make([]Tally, 0, tallyRows)
	err := task.InOrder(in.Hashes, task.SmallOutputs, func(p task.Piece) ([]uint64, error) { return Hashes(ctx, env, p) }, func(_ int, hashes []uint64) {
		for _, hash := range hashes {
			tallies = append(tallies, Tally{hash, in.First + int64(len(tallies)), 1})
		}
	})
	if err != nil {
		return nil, err
	}
	return PutTallies(ctx, env, tallies, in.Buckets)
}

// PutTallies stores the tallies of one stretch of the rows, in a piece for each bucket. It reorders them.
func PutTallies(ctx context.Context, env *task.Env, tallies []Tally, buckets int) ([]task.Piece, error) {
	tallies = merged(tallies)
	contents := make([][]byte, buckets)
	for b := range contents {
		n, _ := slices.BinarySearchFunc(tallies, uint64(b+1), func(t Tally, next uint64) int {
			bucket, _ := bits.Mul64(t.Hash, uint64(buckets))
			return cmp.Compare(bucket, next)
		})
		contents[b], tallies = task.Bytes(tallies[:n]), tallies[n:]
	}
	return task.PutPieces(ctx, env.Scratch, env.Beside("tallies"), contents...)
}

// Read returns the bucket's tallies, one for each hash, in the order of the hashes.
func (b Bucket) Read(ctx context.Context, env *task.Env) ([]Tally, error) {
	var tallies []Tally
	err := task.InOrder(b.Pieces, task.SmallOutputs, func(p task.Piece) ([]byte, error) { return p.Get(ctx, env.Scratch) },
		func(_ int, data []byte) { tallies = append(tallies, task.Values[Tally](data)...) })
	if len(b.Pieces) > 1 {
		tallies = merged(tallies)
	}
	return tallies, err
}

// merged sorts the tallies and joins those of one hash.
func merged(tallies []Tally) []Tally {
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Compare(a.Hash, b.Hash) })
	kept := tallies[:0]
	for _, t := range tallies {
		if last := len(kept) - 1; last >= 0 && kept[last].Hash == t.Hash {
			kept[last] = Tally{t.Hash, min(t.First, kept[last].First), t.Rows + kept[last].Rows}
		} else {
			kept = append(kept, t)
		}
	}
	return kept
}
