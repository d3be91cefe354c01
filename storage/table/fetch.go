package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// A Preview is a row's preview as it is stored: text or a path, or the bytes of
// an image. A Hugging Face image may have both.
type Preview struct {
	Text  string
	Bytes []byte
}

// Fetch returns a few rows in ascending order, less any bad ones that a scan skips.
func (t *Table) Fetch(ctx context.Context, rows []int64) (*Batch, error) {
	s := t.newScanner(ctx, t.data.all(), t.metadata.all(), t.scanned())
	defer s.close()
	b, err := s.gather(rows)
	if err == nil {
		err = s.assemble(b)
	}
	if err != nil {
		return nil, err
	}
	return &b.Batch, nil
}

// Previews returns the previews of those of the given rows that have one.
func (t *Table) Previews(ctx context.Context, rows []int64) (map[int64]Preview, error) {
	previews := map[int64]Preview{}
	if t.schema.Preview == "" {
		return previews, nil
	}
	s := t.newScanner(ctx, t.data.all(), t.metadata.all(), []binding{t.previewText, t.previewBytes})
	defer s.close()
	b, err := s.gather(rows)
	if err != nil {
		return nil, err
	}
	for i, row := range b.Rows {
		var p Preview
		if t.previewText.source != nil {
			p.Text = b.cells[0].Texts[i]
		}
		if t.previewBytes.source != nil && b.cells[1].Texts[i] != "" {
			p.Bytes, b.cells[1].Texts[i] = []byte(b.cells[1].Texts[i]), ""
		}
		if p.Text != "" || p.Bytes != nil {
			previews[row] = p
		}
	}
	return previews, nil
}

// LargePages returns the memory that a scan, and [Table.Previews], take beyond the usual few megabytes.
// It goes by the first file. A table that has been marshalled no longer knows.
func (t *Table) LargePages() (scan, previews int64) {
	for _, s := range t.sources() {
		held := func(bindings ...binding) (bytes int64) {
			for _, b := range bindings {
				if b.source == s {
					bytes += s.held[b.Name]
				}
			}
			return bytes
		}
		each := held(t.previewText, t.previewBytes)
		scan, previews = scan+held(t.scanned()...), previews+each*int64(s.readers(each))
	}
	return scan, previews
}

// gather reads the given rows, each once and in ascending order.
func (s *scanner) gather(rows []int64) (*buffer, error) {
	b := newBuffer(s.bindings)
	b.Rows = slices.Compact(slices.Sorted(slices.Values(rows)))
	for _, w := range s.walkers() {
		if w.cells == nil || len(rows) == 0 {
			continue
		}
		if b.Rows[0] < 0 {
			return nil, w.source.noRow(b.Rows[0])
		}
		pick := w.pick // every row before the last must be read
		if w.source.counted() {
			pick, w.sparse = w.pickConcurrently, true
		}
		if err := pick(b.Rows); err != nil {
			return nil, err
		}
	}
	s.collect(b)
	return b, nil
}

func (s *source) noRow(row int64) error {
	return fmt.Errorf("table: %s has no row %d", s.location, row)
}

// pick reads the given rows on its way forward.
func (w *walker) pick(rows []int64) error {
	for len(rows) > 0 {
		first, n := rows[0], 1
		for n < len(rows) && rows[n] == first+int64(n) {
			n++
		}
		if _, err := w.advance(first-w.row, false); err != nil {
			return err
		}
		if passed, err := w.advance(int64(n), true); err != nil {
			return err
		} else if passed < int64(n) {
			return w.source.noRow(first + passed)
		}
		rows = rows[n:]
	}
	return w.verify()
}

// pickConcurrently is pick with a walker for each group of nearby rows. It leaves w where it is.
func (w *walker) pickConcurrently(rows []int64) error {
	s := w.source
	if i, _ := slices.BinarySearch(rows, s.rows()); i < len(rows) {
		return s.noRow(rows[i])
	}
	groups := s.group(rows)
	picked := make([][]*columnar.Cells, len(groups))
	var held int64
	for _, c := range w.cells {
		held += s.held[c.Name]
	}
	err := concurrently(len(groups), s.readers(held), func(i int) error {
		group := groups[i]
		picked[i] = convert(w.cells, func(c *columnar.Cells) *columnar.Cells { return &columnar.Cells{Request: c.Request} })
		own := s.walk(w.ctx, s.between(group[0], group[len(group)-1]+1), picked[i])
		defer own.close()
		own.sparse = true
		return own.pick(group)
	})
	if err != nil {
		return err
	}
	for _, group := range picked {
		for i, c := range group {
			w.cells[i].Extend(c)
		}
	}
	return nil
}

// group divides ascending rows wherever starting afresh is less work than reading on.
func (s *source) group(rows []int64) (groups [][]int64) {
	const near = 256 << 10 // bytes that take less time than a request
	apart := func(a, b int64) bool {
		file, row := s.locate(b)
		p := s.parts[file]
		if b-a > row {
			return true // in another file
		}
		m := p.MarkOf(row)
		return input.Scale(p.Size, b-a, p.Rows) > near && (b-a > row-m.Row || m.Step > 0 && b-a > m.Step/format.StepsPerWaste)
	}
	start := 0
	for i := 1; i <= len(rows); i++ {
		if i == len(rows) || apart(rows[i-1], rows[i]) {
			groups, start = append(groups, rows[start:i]), i
		}
	}
	return groups
}
