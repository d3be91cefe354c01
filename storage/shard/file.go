package shard

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/embaudit/embaudit/storage"
)

const (
	idColumn     = "id"
	labelColumn  = "label"
	rowColumn    = "row"
	vectorColumn = "vector"
)

// ErrDamaged marks a shard whose bytes are not those that were written.
var ErrDamaged = errors.New("damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A span is where a column lies in its file.
type span struct {
	Offset int64  `json:"offset"`
	Size   int    `json:"size"`
	CRC    uint32 `json:"crc32c"`
}

// Write stores the rows under key, as one run of group 0.
func Write(ctx context.Context, store *storage.Store, key string, rows *Rows) (Entry, error) {
	file, spans, err := rows.encode()
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Key: key, Size: int64(file.size), Rows: rows.Len(), Runs: []Run{{0, rows.Len()}}, Columns: spans}
	return entry, store.Put(ctx, key, file.list...)
}

// ReadVectors sets the numbers and vectors of rows, reusing their memory.
func (e *Entry) ReadVectors(ctx context.Context, store *storage.Store, rows *Rows) error {
	return e.read(ctx, store, func() map[string][]byte {
		values := e.Columns[vectorColumn].Size / 4
		rows.Numbers = slices.Grow(rows.Numbers[:0], e.Rows)[:e.Rows]
		rows.Vectors = slices.Grow(rows.Vectors[:0], values)[:values]
		rows.Dims = values / max(e.Rows, 1)
		return map[string][]byte{rowColumn: arrow.GetBytes(rows.Numbers), vectorColumn: arrow.GetBytes(rows.Vectors)}
	})
}

// ReadText sets the ids and labels of rows.
func (e *Entry) ReadText(ctx context.Context, store *storage.Store, rows *Rows) error {
	var ids, labels []byte
	if err := e.read(ctx, store, func() map[string][]byte {
		ids, labels = make([]byte, e.Columns[idColumn].Size), make([]byte, e.Columns[labelColumn].Size)
		return map[string][]byte{idColumn: ids, labelColumn: labels}
	}); err != nil {
		return err
	}
	rows.IDs, rows.Labels = splitText(ids, e.Rows), splitText(labels, e.Rows)
	if len(ids) > 0 && rows.IDs == nil || len(labels) > 0 && rows.Labels == nil {
		return fmt.Errorf("shard %s is %w: its ids or labels are not those of %d rows", store.Location(e.Key), ErrDamaged, e.Rows)
	}
	return nil
}

// splitText reads Arrow's layout of strings: offsets, padding, characters. It returns nil for anything else.
func splitText(column []byte, rows int) []string {
	start := padded(4 * (rows + 1))
	if len(column) < start {
		return nil
	}
	offsets, text := arrow.GetData[int32](column[:4*(rows+1)]), string(column[start:])
	if offsets[0] < 0 || !slices.IsSorted(offsets) || int(offsets[rows]) > len(text) {
		return nil
	}
	values := make([]string, rows)
	for i := range values {
		values[i] = text[offsets[i]:offsets[i+1]]
	}
	return values
}

// read fills a buffer for each of some columns. It asks for them only once the file has opened with the stated size.
func (e *Entry) read(ctx context.Context, store *storage.Store, buffers func() map[string][]byte) (err error) {
	defer func() {
		if errors.Is(err, storage.ErrChanged) {
			err = fmt.Errorf("shard %s is %w: it does not have its %d bytes", store.Location(e.Key), ErrDamaged, e.Size)
		}
	}()
	file, err := store.OpenKnown(ctx, storage.Object{Key: e.Key, Size: e.Size})
	if err != nil {
		return err
	}
	defer file.Close()
	for name, into := range buffers() {
		if len(into) == 0 {
			continue
		}
		s := e.Columns[name]
		section := file.Section(s.Offset, int64(s.Size))
		sum, err := fill(into, section)
		if err := errors.Join(err, section.Close()); err != nil {
			return fmt.Errorf("reading shard %s: %w", store.Location(e.Key), err)
		}
		if sum != s.CRC {
			return fmt.Errorf("shard %s is %w: its %s column fails its checksum", store.Location(e.Key), ErrDamaged, name)
		}
	}
	return nil
}

// fill sums each piece while it is still in the CPU's cache.
func fill(into []byte, r io.Reader) (sum uint32, err error) {
	for piece := range slices.Chunk(into, 128<<10) {
		if _, err := io.ReadFull(r, piece); err != nil {
			return 0, err
		}
		sum = crc32.Update(sum, castagnoli, piece)
	}
	return sum, nil
}
