// Package preview turns the cells of a table's preview column into what a
// report shows: a short text or a small thumbnail.
package preview

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/storage/table"
)

const (
	maxRunes = 280
	readers  = 4 // to hide S3's latency
)

var extensions = []string{".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}

// IsPath reports whether a text cell is taken as the path of an image.
func IsPath(text string) bool { return slices.Contains(extensions, strings.ToLower(path.Ext(text))) }

// Load returns the previews of the given rows, in any order and with repeats.
// Paths are relative to root, a folder or an S3 prefix, and never lead out of it.
//
// An image that is missing, damaged, too large or outside root is no error:
// its row shows the path, or has no entry if the cell held bytes.
func Load(ctx context.Context, t *table.Table, root string, rows []int64) (map[int64]audit.Preview, error) {
	previews := make(map[int64]audit.Preview, len(rows))
	if t.Schema().Preview == "" || len(rows) == 0 {
		return previews, nil
	}
	rows = slices.Compact(slices.Sorted(slices.Values(rows)))
	cells, err := t.Previews(ctx, rows)
	if err != nil {
		return nil, fmt.Errorf("read previews: %w", err)
	}

	made := make([]audit.Preview, len(rows))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, row := range rows {
		group.Go(func() (err error) {
			if ctx.Err() == nil {
				made[i], err = convert(ctx, cells[row], root)
			}
			return cmp.Or(err, ctx.Err())
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, p := range made {
		if p.Text != "" || p.Image != nil {
			previews[rows[i]] = p
		}
	}
	return previews, nil
}

func convert(ctx context.Context, cell table.Preview, root string) (_ audit.Preview, err error) {
	data := cell.Bytes
	if len(data) == 0 && IsPath(cell.Text) {
		data, err = read(ctx, root, cell.Text)
	}
	if small := thumbnail(data); small.Image != nil {
		return small, nil
	}
	return audit.Preview{Text: shorten(cell.Text)}, err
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
