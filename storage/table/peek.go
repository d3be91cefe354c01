package table

import (
	"context"
	"errors"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// peek reads up to n rows from the start of a stretch, into the cells of the walker that it returns closed.
func (s *source) peek(ctx context.Context, rows stretch, n int64, requests ...columnar.Request) (*walker, error) {
	w := s.walk(ctx, rows, convert(requests, func(r columnar.Request) *columnar.Cells { return &columnar.Cells{Request: r} }))
	defer w.close()
	w.sparse = true
	_, err := w.advance(n, true)
	return w, err
}

// firstFile returns the stretch that ends with the first file that has rows.
func (s *source) firstFile() stretch {
	return stretch{end: 1 + slices.IndexFunc(s.parts, func(p *part) bool { return p.Rows != 0 })}
}

// lengthRows is how many vectors settle the length of all.
const lengthRows = 32

// commonLength returns the most common length of some vectors, and how many have
// it. They were read with no Width, so each has a fault that tells its length.
func commonLength(c *columnar.Cells) (length, rows int) {
	counts := map[int]int{}
	for _, f := range c.Faults {
		if counts[f.Length]++; f.Length > 0 && counts[f.Length] > rows {
			length, rows = f.Length, counts[f.Length]
		}
	}
	return length, rows
}

// firstWidth returns the most common length among a column's first lists, and whether
// most rows have it. A column that cannot be read has none: it matters only if it is chosen.
func (s *source) firstWidth(ctx context.Context, name string) (width int, usual bool, err error) {
	w, err := s.peek(ctx, s.firstFile(), lengthRows, columnar.Request{Name: name, Form: columnar.AsFloat32, Vector: true})
	if _, bad := errors.AsType[*Error](err); bad {
		return 0, false, nil
	}
	width, rows := commonLength(w.cells[0])
	return width, 2*rows > w.cells[0].Rows, err
}

// usualLength returns the most common length among the first vectors, so that
// a bad first row is blamed itself. If none of those has any, it looks further.
func (s *source) usualLength(ctx context.Context, r columnar.Request) (int, error) {
	for n := int64(lengthRows); ; n *= 8 {
		w, err := s.peek(ctx, s.all(), n, r)
		if err != nil {
			return 0, err
		}
		switch length, _ := commonLength(w.cells[0]); {
		case length > 0:
			return length, nil
		case w.row == 0:
			return 0, refusal.New("the table has no rows").In(s.location)
		case w.row < n:
			return 0, w.errorAt(0, r.Name, w.cells[0].Faults[0]).Advise("no row holds a usable vector")
		case n >= 1<<16:
			return 0, w.errorAt(0, r.Name, w.cells[0].Faults[0]).Advise("none of the first rows holds a usable vector")
		}
	}
}
