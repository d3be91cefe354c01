package table

import (
	"context"
	"errors"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/format"
)

var (
	countedAtOnce int64 = 8 << 20  // bytes of text that one goroutine counts; lowered by tests
	markEvery     int64 = 64 << 10 // bytes of text between marks; lowered by tests
)

// A count is the rows and lines in a range of bytes of a text file.
type count struct {
	part        *part
	from, to    int64
	rows, lines int64
	marks       []format.Mark // numbered from the start of the range
	err         error
}

// countText counts the rows of the files that are text, and marks places to
// start reading them, so that a split can find its rows in the metadata. A file
// with a fault stays uncounted, for the scan to report the fault in its place.
func (s *source) countText(ctx context.Context) error {
	counts := map[*part][]*count{}
	var all []*count
	for _, p := range s.parts {
		if p.Rows >= 0 {
			continue
		}
		from := int64(0)
		for to := p.Body + countedAtOnce; p.Body >= 0 && to < p.Size; from, to = to, to+countedAtOnce {
			counts[p] = append(counts[p], &count{part: p, from: from, to: to})
		}
		counts[p] = append(counts[p], &count{part: p, from: from, to: format.ToEnd})
		all = append(all, counts[p]...)
	}
	_ = concurrently(len(all), s.readers(0), func(i int) error { all[i].run(ctx, s); return nil })
	for _, p := range s.parts {
		ranges := counts[p]
		if i := slices.IndexFunc(ranges, func(c *count) bool { return c.err != nil }); i >= 0 {
			failed := ranges[i]
			if errors.Is(failed.err, ErrCut) {
				failed.to, ranges = format.ToEnd, ranges[:i+1]
				failed.run(ctx, s)
			}
			if _, fault := errors.AsType[*Error](failed.err); fault {
				continue
			} else if failed.err != nil {
				return failed.err
			}
		}
		if ranges != nil {
			p.Layout = joinCounts(ranges)
		}
	}
	s.number()
	return nil
}

func (c *count) run(ctx context.Context, s *source) {
	c.rows, c.marks = 0, nil
	c.err = s.inspect(ctx, c.part, func(o *openPart) error {
		opened, err := o.reader.Open(o.File, nil, format.Span{Layout: &c.part.Layout, From: c.from, To: c.to})
		if err != nil {
			return err
		}
		text := opened.(format.LineCursor)
		for {
			m, seekable := text.Mark()
			passed, err := text.Next(16, false)
			if err != nil {
				return err
			} else if passed == 0 {
				end, _ := text.Mark()
				c.lines = end.Line
				return c.part.verify(ctx)
			}
			if seekable && (c.marks == nil || m.Byte-c.marks[len(c.marks)-1].Byte >= markEvery) {
				m.Row, m.Step = c.rows, 1
				c.marks = append(c.marks, m)
			}
			c.rows += passed
		}
	})
}

// joinCounts returns the layout of a file, from the counts of its ranges in order.
func joinCounts(ranges []*count) (l format.Layout) {
	lines := int64(0)
	for _, c := range ranges {
		for _, m := range c.marks {
			m.Row, m.Line = m.Row+l.Rows, m.Line+lines
			l.Marks = append(l.Marks, m)
		}
		l.Rows, lines = l.Rows+c.rows, lines+c.lines
	}
	return l
}
