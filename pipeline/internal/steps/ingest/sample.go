package ingest

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

// SampleRows is the size of the sample that an audit keeps: the distinct vectors
// with the smallest hashes. Audits of overlapping data then keep overlapping
// samples, whatever the rows' order.
const SampleRows = 4096

// sampleHash is of a vector before it is centred. Stored audits depend on it: it must never change.
func sampleHash(vector []float32) uint64 { return xxh3.Hash(task.Bytes(vector)) }

// shareRows is how many rows a split keeps for the sample. It is four times its
// due, because other splits may have copies of its rows.
func shareRows(splitRows, allRows int64) int {
	return int(min(SampleRows, 32+4*SampleRows*splitRows/max(allRows, 1)))
}

// A share is what one split offers to the sample.
type share struct {
	Hashes    []uint64     // its smallest, ascending
	Rows      []task.Piece // their rows, PieceRows in each
	PieceRows int
	// Further has the hashes that come next, up to SampleRows in all, whose rows were not kept.
	Further task.Piece
}

// A sampler keeps the first row with each of a split's smallest hashes.
type sampler struct {
	keep   int
	kept   []sampled // by hash
	hashes []uint64  // include the SampleRows smallest
	bar    uint64    // if not 0, no hash from here on is among those
	buffer []float32
}

type sampled struct {
	hash uint64
	row  *shard.Rows
}

// rawRows returns a batch's rows as the sample has them. The buffer is for their vectors, if need be.
func rawRows(batch *table.Batch, dims int, normalize bool, buffer *[]float32) *shard.Rows {
	rows := &shard.Rows{Numbers: batch.Rows, IDs: batch.IDs, Labels: batch.Labels, Vectors: batch.Float32, Dims: dims}
	if batch.Float32 == nil || normalize {
		*buffer = appendVectors((*buffer)[:0], batch, dataset.Stretch{To: len(batch.Rows)}, dims, normalize, nil)
		rows.Vectors = *buffer
	}
	return rows
}

func (s *sampler) offer(batch *table.Batch, dims int, normalize bool) {
	rows := rawRows(batch, dims, normalize, &s.buffer)
	for i := range rows.Len() {
		hash := sampleHash(rows.Vector(i))
		if s.bar != 0 && hash >= s.bar {
			continue
		}
		if s.hashes = append(s.hashes, hash); len(s.hashes) == 4*SampleRows {
			s.prune()
		}
		full := len(s.kept) == s.keep
		if full && hash >= s.kept[s.keep-1].hash {
			continue
		}
		at, seen := slices.BinarySearchFunc(s.kept, hash, func(k sampled, h uint64) int { return cmp.Compare(k.hash, h) })
		if seen {
			continue
		}
		var row *shard.Rows
		if full {
			row, s.kept = s.kept[s.keep-1].row, s.kept[:s.keep-1]
		} else {
			row = dataset.Blank(1, dims)
		}
		dataset.SetRow(row, 0, rows, i)
		s.kept = slices.Insert(s.kept, at, sampled{hash, row})
	}
}

func (s *sampler) prune() {
	slices.Sort(s.hashes)
	if s.hashes = slices.Compact(s.hashes); len(s.hashes) > SampleRows {
		s.hashes, s.bar = s.hashes[:SampleRows], s.hashes[SampleRows]
	}
}

// store writes the rows in pieces, since the producer mostly wants only the first few.
func (s *sampler) store(ctx context.Context, env *task.Env, key string) (share, error) {
	if len(s.kept) == 0 {
		return share{}, nil
	}
	out := share{PieceRows: int(max(8, math.Ceil(float64(s.keep)/16)))}
	var contents [][]byte
	for some := range slices.Chunk(s.kept, out.PieceRows) {
		var rows shard.Rows
		for i, k := range some {
			rows.Append(k.row, 0, 1)
			out.Hashes, some[i].row = append(out.Hashes, k.hash), nil
		}
		data, err := rows.MarshalBinary()
		if err != nil {
			return out, err
		}
		contents = append(contents, data)
	}
	s.prune()
	pieces, err := task.PutPieces(ctx, env.Scratch, key, append(contents, task.Bytes(s.hashes[len(s.kept):]))...)
	out.Rows, out.Further = pieces[:len(contents)], pieces[len(contents)]
	return out, err
}
