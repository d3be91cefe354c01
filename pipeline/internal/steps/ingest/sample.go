package ingest

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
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

// A sampler keeps a split's smallest hashes, and the first row with each of the very smallest.
type sampler struct {
	keep   int
	rows   *sample.Sample[*shard.Rows]
	hashes *sample.Sample[struct{}]
	seen   int64
	buffer []float32
}

func newSampler(keep int) *sampler {
	return &sampler{keep: keep, rows: sample.New[*shard.Rows](keep), hashes: sample.New[struct{}](SampleRows)}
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
		s.hashes.Offer(sample.Item[struct{}]{Priority: hash})
		s.rows.Offer(sample.Item[*shard.Rows]{Priority: hash, Position: s.seen + int64(i)})
	}
	kept := s.rows.Items()
	for i, k := range kept { // only rows that outlast their batch are copied
		if k.Value == nil {
			kept[i].Value = dataset.Blank(1, dims)
			dataset.SetRow(kept[i].Value, 0, rows, int(k.Position-s.seen))
		}
	}
	s.seen += int64(rows.Len())
}

// store writes the rows in pieces, since the producer mostly wants only the first few.
func (s *sampler) store(ctx context.Context, env *task.Env) (share, error) {
	out := share{PieceRows: max(8, (s.keep+31)/32)}
	var contents [][]byte
	for some := range slices.Chunk(s.rows.Items(), out.PieceRows) {
		var data []byte
		for i, k := range some {
			data = appendRow(data, k.Value)
			out.Hashes, some[i].Value = append(out.Hashes, k.Priority), nil
		}
		contents = append(contents, data)
	}
	var further []uint64
	for _, k := range s.hashes.Items()[len(out.Hashes):] {
		further = append(further, k.Priority)
	}
	pieces, err := env.PutPieces(ctx, "sample", append(contents, task.Bytes(further))...)
	out.Rows, out.Further = pieces[:len(contents)], pieces[len(contents)]
	return out, err
}

// appendRow appends a lone row as four texts. Arrow would take longer to frame a few rows than to write them.
func appendRow(data []byte, row *shard.Rows) []byte {
	return task.AppendTexts(data, string(task.Bytes(row.Numbers)), string(task.Bytes(row.Vectors)), row.ID(0), row.Label(0))
}

// rowAt returns the ith of the rows that [appendRow] wrote. The schema says whether they have ids and labels.
func rowAt(texts []string, i int, schema table.Schema) *shard.Rows {
	texts = texts[4*i:]
	row := &shard.Rows{Numbers: task.Values[int64]([]byte(texts[0])), Vectors: task.Values[float32]([]byte(texts[1])), Dims: schema.Dims}
	if schema.ID != "" {
		row.IDs = texts[2:3]
	}
	if schema.Label != "" {
		row.Labels = texts[3:4]
	}
	return row
}
