package dataset

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

// A Side says where the rest of what is known of a shard's rows lies. Each
// piece but ShortRows has its values in the order of the rows.
type Side struct {
	// Hashes has a uint64 for each vector as stored. Equal vectors have equal
	// hashes, and a vector that is read alone is checked against its own.
	Hashes task.Piece `json:"hashes,omitzero"`
	// IDs has a uint64 for each id: see [HashID].
	IDs task.Piece `json:"id_hashes,omitzero"`
	// These have the [Extras], one column after another.
	Numbers    task.Piece `json:"numbers,omitzero"`
	Categories task.Piece `json:"categories,omitzero"`
	Texts      task.Piece `json:"texts,omitzero"`
	ShortRows  task.Piece `json:"short_rows,omitzero"`
}

// Extras are what is stored of some rows that does not follow from them.
type Extras struct {
	// As in a table's batch. A concept's or a class's column is empty in one of the first two.
	Numbers           [][]float64
	Categories, Texts [][]string
	// ShortRows has the offset and then the vector, as in the input, of each row that
	// is so much shorter than the centre that centring blurs its direction.
	ShortRows []float64
	// InPlace, unless it is nil, says where the vectors lie in the input. The shard's file then leaves them out.
	InPlace table.Ranges
}

// HashID returns the hash of an id.
func HashID(id string) uint64 { return xxh3.HashString(id) }

func hashVector(vector []float32) uint64 { return xxh3.Hash(task.Bytes(vector)) }

func appendHashes(hashes []uint64, vectors []float32, dims int) []uint64 {
	for vector := range slices.Chunk(vectors, max(dims, 1)) {
		hashes = append(hashes, hashVector(vector))
	}
	return hashes
}

// Write stores rows as the nth shard of the task.
func Write(ctx context.Context, env *task.Env, nth int, rows *shard.Rows, extras Extras) (Shard, error) {
	s := Shard{FirstRow: rows.Numbers[0], Consecutive: slices.IsSorted(rows.Numbers) && rows.Numbers[rows.Len()-1]-rows.Numbers[0] == int64(rows.Len()-1)}
	stored := *rows
	for _, e := range extras.InPlace {
		if _, err := env.Cache.Input(e.File); err != nil { // so that it is open from now on
			return s, err
		}
	}
	if len(extras.InPlace) > 0 {
		s.InPlace, stored.Vectors, stored.Dims = extras.InPlace, nil, 0
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		s.Entry, err = shard.Write(ctx, env.Scratch, env.Beside("shards/%06d.arrow", nth), &stored)
		return err
	})
	group.Go(func() (err error) {
		s.Side, err = writeSide(ctx, env, rows, extras)
		return err
	})
	err := group.Wait()
	return s, err
}

func writeSide(ctx context.Context, env *task.Env, rows *shard.Rows, extras Extras) (Side, error) {
	hashes := appendHashes(make([]uint64, 0, rows.Len()), rows.Vectors, rows.Dims)
	ids := make([]uint64, len(rows.IDs))
	for i, id := range rows.IDs {
		ids[i] = HashID(id)
	}
	p, err := env.PutPieces(ctx, "side", task.Bytes(hashes), task.Bytes(ids), task.Bytes(slices.Concat(extras.Numbers...)),
		joinTexts(extras.Categories), joinTexts(extras.Texts), task.Bytes(extras.ShortRows))
	return Side{p[0], p[1], p[2], p[3], p[4], p[5]}, err
}

func joinTexts(columns [][]string) (data []byte) {
	for _, column := range columns {
		data = task.AppendTexts(data, column...)
	}
	return data
}
