package stage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

// SampleRows is the size of the sample that an audit keeps.
const SampleRows = 4096

// A distinctSample keeps the distinct vectors with the smallest hashes. Audits
// of overlapping data then keep overlapping samples, whatever the rows' order.
// Stored audits depend on the hash: it must never change.
type distinctSample struct {
	kept   []sampled // by hash
	buffer []float32
}

type sampled struct {
	hash uint64
	row  *shard.Rows
}

func (s *distinctSample) offerBatch(batch *table.Batch, rows stretch, dims int, normalize bool) {
	view := shard.Rows{Numbers: batch.Rows[rows.from:rows.to], Dims: dims}
	if batch.IDs != nil {
		view.IDs = batch.IDs[rows.from:]
	}
	if batch.Labels != nil {
		view.Labels = batch.Labels[rows.from:]
	}
	if batch.Float32 != nil && !normalize {
		view.Vectors = batch.Float32[rows.from*dims:]
	} else {
		s.buffer = appendVectors(s.buffer[:0], batch, rows, dims, normalize, nil)
		view.Vectors = s.buffer
	}
	s.offer(&view)
}

func (s *distinctSample) offer(rows *shard.Rows) {
	for i := range rows.Len() {
		hash := xxh3.Hash(arrow.GetBytes(rows.Vector(i)))
		full := len(s.kept) == SampleRows
		if full && hash >= s.kept[SampleRows-1].hash {
			continue
		}
		at, seen := slices.BinarySearchFunc(s.kept, hash, func(k sampled, h uint64) int { return cmp.Compare(k.hash, h) })
		if seen {
			continue
		}
		row := new(shard.Rows)
		if full {
			row, s.kept = s.kept[SampleRows-1].row, s.kept[:SampleRows-1]
			row.Reset()
		}
		row.Append(rows, i, i+1)
		for _, text := range [][]string{row.IDs, row.Labels} {
			if len(text) > 0 {
				text[0] = strings.Clone(text[0]) // or it would keep its whole batch's text alive
			}
		}
		s.kept = slices.Insert(s.kept, at, sampled{hash, row})
	}
}

func (s *distinctSample) rows() shard.Rows {
	var all shard.Rows
	if len(s.kept) > 0 {
		all.Vectors = make([]float32, 0, len(s.kept)*s.kept[0].row.Dims)
	}
	for _, k := range s.kept {
		all.Append(k.row, 0, 1)
	}
	return all
}

// MarshalBinary stores the sample in a bookmark.
func (s *distinctSample) MarshalBinary() ([]byte, error) { return s.rows().MarshalBinary() }

// UnmarshalBinary restores it.
func (s *distinctSample) UnmarshalBinary(data []byte) error {
	var rows shard.Rows
	if err := rows.UnmarshalBinary(data); err != nil {
		return err
	}
	s.offer(&rows)
	return nil
}
