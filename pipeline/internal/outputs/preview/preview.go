// Package preview turns the cells of a table's preview column into what a
// report shows: a short text or a small thumbnail.
package preview

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/storage/table"
)

const (
	maxRunes = 280
	readers  = 4 // to hide S3's latency

	// Extra rows get previews until all previews take keptBytes, which keeps the report
	// under 3 MB, or their own images took decodedBytes, which is a second or two of work.
	keptBytes, decodedBytes = 1500 << 10, 48 << 20
	// Cells are fetched about fetchBytes at a time, as judged from the first probeRows.
	fetchBytes, probeRows = 12 << 20, 8
	// batchRows previews are made between two looks at those limits.
	batchRows = 32
)

var extensions = []string{".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}

// TextBytes returns the memory that [EachText] takes.
func TextBytes(t *table.Table) int64 {
	schema := t.Schema()
	if schema.Preview == "" {
		return 0
	}
	_, pages := t.LargePages()
	if schema.Rows >= 0 {
		return pages + min(2*fetchBytes, schema.Bytes+schema.Rows<<14)
	}
	return pages + 2*fetchBytes
}

// Bytes returns the memory that [Load] takes, at least.
func Bytes(t *table.Table) int64 {
	if t.Schema().Preview == "" {
		return 0
	}
	return TextBytes(t) + leastRoom
}

// IsPath reports whether a text cell is taken as the path of an image.
func IsPath(text string) bool { return slices.Contains(extensions, strings.ToLower(path.Ext(text))) }

// Load returns the previews of distinct rows, and then of as many of the extra ones
// as there is room and time for, but no fewer than least. Those get smaller
// thumbnails. It also returns how many of them it took, from the first.
//
// Paths are relative to root, a folder or an S3 prefix, and never lead out of it.
//
// An image that is missing, damaged, too large or outside root is no error:
// its row shows the path, or has no entry if the cell held bytes.
// One that does not fit in memory is an error, since memory must not change an audit.
func Load(ctx context.Context, t *table.Table, root string, rows, extra []int64, least int, memory Memory) (_ map[int64]audit.Preview, taken int, err error) {
	return load(ctx, t, newDecoder(root, memory), rows, extra, least, 1)
}

// LoadMore is [Load] for extra rows alone, which get twice the room and time.
func LoadMore(ctx context.Context, t *table.Table, root string, extra []int64, memory Memory) (_ map[int64]audit.Preview, taken int, err error) {
	return load(ctx, t, newDecoder(root, memory), nil, extra, 0, 2)
}

func load(ctx context.Context, t *table.Table, d *decoder, rows, extra []int64, least, allowances int) (_ map[int64]audit.Preview, taken int, err error) {
	previews, all := map[int64]audit.Preview{}, slices.Concat(rows, extra)
	if t.Schema().Preview == "" || len(all) == 0 {
		return previews, len(extra), nil
	}
	atOnce, err := rowsPerFetch(ctx, t, all)
	if err != nil {
		return nil, 0, fmt.Errorf("read previews: %w", err)
	}
	var cells map[int64]table.Preview
	var done, kept, decoded int
	for batch := range slices.Chunk(all, batchRows) {
		if done >= len(rows)+least && (kept > allowances*keptBytes || decoded > allowances*decodedBytes) {
			break
		}
		if done%atOnce == 0 {
			clear(cells) // or two fetches would be held
			if cells, err = t.Previews(ctx, all[done:min(done+atOnce, len(all))]); err != nil {
				return nil, 0, fmt.Errorf("read previews: %w", err)
			}
		}
		made, err := d.convertAll(ctx, batch, cells, len(rows)-done)
		if err != nil {
			return nil, 0, err
		}
		for i, p := range made {
			if p.Text != "" || p.Image != nil {
				previews[batch[i]] = p.Preview
			}
			if kept, done = kept+len(p.Text)+len(p.Image), done+1; done > len(rows) {
				decoded += p.fileBytes
			}
		}
	}
	return previews, done - len(rows), nil
}

// rowsPerFetch returns a multiple of batchRows. Texts and paths come in one fetch,
// since a CSV file is read from its start each time, and large images in several.
func rowsPerFetch(ctx context.Context, t *table.Table, rows []int64) (int, error) {
	if len(rows) <= batchRows {
		return batchRows, nil
	}
	cells, err := t.Previews(ctx, slices.Sorted(slices.Values(rows))[:probeRows])
	size := 1
	for _, cell := range cells {
		size += (len(cell.Text) + len(cell.Bytes)) / len(cells)
	}
	return max(fetchBytes/size/batchRows, 1) * batchRows, err
}

// shorten returns the start of text. Invalid bytes become U+FFFD.
func shorten(text string) string {
	text = strings.TrimSpace(text)
	runes := []rune(text[:min(len(text), 4*maxRunes+4)])
	if len(runes) > maxRunes {
		return string(runes[:maxRunes-1]) + "…"
	}
	return string(runes)
}

// EachText calls use on the whole text of each of the rows that has one. It reads no more than a few pictures.
func EachText(ctx context.Context, t *table.Table, rows []int64, use func(row int64, text string)) error {
	if t.Schema().Preview == "" || len(rows) == 0 {
		return nil
	}
	rows = slices.Compact(slices.Sorted(slices.Values(rows)))
	isText := func(cell table.Preview) bool { return cell.Bytes == nil && !IsPath(cell.Text) }
	for atOnce := probeRows; len(rows) > 0; {
		some := rows[:min(atOnce, len(rows))]
		cells, err := t.Previews(ctx, some)
		if err != nil {
			return fmt.Errorf("read previews: %w", err)
		}
		bytes, texts := 1, 0
		for _, row := range some {
			if cell, ok := cells[row]; ok && isText(cell) {
				use(row, cell.Text)
				bytes, texts = bytes+len(cell.Text), texts+1
			}
		}
		if 2*texts < len(cells) {
			return nil
		}
		rows, atOnce = rows[len(some):], max(fetchBytes*max(texts, 1)/bytes, 1)
	}
	return nil
}
