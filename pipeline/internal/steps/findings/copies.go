package findings

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var (
	hashesTask = task.Define("hashes", tallyRecords)
	copiesTask = task.Define("copies", findCopies)
)

const tallyBytes = 24

// findCopies tells each file which of its hashes several rows have, in any file.
func (r *run) findCopies(ctx context.Context, files []file) error {
	buckets := make([]dataset.Bucket, dataset.Buckets(r.rows.Data.Rows))
	inputs := make([]tallying, len(files))
	for i, f := range files {
		inputs[i] = tallying{i, f.Records, len(buckets)}
	}
	if err := hashesTask.Collect(ctx, r.Runner, inputs, func(_ int, pieces []task.Piece) { dataset.AddPieces(buckets, pieces) }); err != nil {
		return err
	}
	return copiesTask.Collect(ctx, r.Runner, buckets, func(_ int, pieces []task.Piece) {
		for i, piece := range pieces {
			if piece.Size > 0 {
				files[i].Copies = append(files[i].Copies, piece)
			}
		}
	})
}

type tallying struct {
	File    int
	Records []task.Piece
	Buckets int
}

func (t tallying) String() string { return fmt.Sprint("of file ", t.File) }

func tallyRecords(ctx context.Context, env *task.Env, in tallying) ([]task.Piece, error) {
	records, err := readValues[record](ctx, env, in.Records, recordBytes)
	if err != nil {
		return nil, err
	}
	tallies := make([]dataset.Tally, len(records))
	for i, r := range records {
		tallies[i] = dataset.Tally{Hash: r.Hash, First: r.Row, Rows: 1}
	}
	return dataset.PutTallies(ctx, env, tallies, in.Buckets)
}

// findCopies returns a piece for each file, with the whole table's tallies of
// those of its hashes that repeat, in the order of the hashes.
func findCopies(ctx context.Context, env *task.Env, in dataset.Bucket) ([]task.Piece, error) {
	repeated, err := in.Read(ctx, env)
	if repeated = slices.DeleteFunc(repeated, func(t dataset.Tally) bool { return t.Rows == 1 }); err != nil || len(repeated) == 0 {
		return nil, err
	}
	contents := make([][]byte, len(in.Pieces))
	err = task.InOrder(in.Pieces, task.SmallOutputs, func(p task.Piece) ([]byte, error) { return p.Get(ctx, env.Scratch) }, func(file int, data []byte) {
		own := task.Values[dataset.Tally](data)
		kept := own[:0]
		for _, t := range own {
			if whole, ok := lookUp(repeated, t.Hash); ok {
				kept = append(kept, whole)
			}
		}
		contents[file] = task.Bytes(kept)
	})
	if err != nil {
		return nil, err
	}
	return task.PutPieces(ctx, env.Scratch, env.Beside("repeated"), contents...)
}

// lookUp finds a hash among tallies that are in the order of their hashes.
func lookUp(tallies []dataset.Tally, hash uint64) (dataset.Tally, bool) {
	i, ok := slices.BinarySearchFunc(tallies, hash, func(t dataset.Tally, hash uint64) int { return cmp.Compare(t.Hash, hash) })
	if !ok {
		return dataset.Tally{}, false
	}
	return tallies[i], true
}
