package table

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A source is a list of files read as one table: the data, or the metadata.
type source struct {
	location string
	parts    []*part
	hints    format.Hints
	starts   []int64 // the first row of each file, then the end; nil unless all are counted

	headers    headerCache
	headerSize int64 // of the first file, by which the others' are read in one request

	first   string // the first file that has rows
	lookup         // of its fields
	guesses string // about that file: see [format.Guesser]
	// held has what its columns with large pages take to read: see [format.Pager]. It is not marshalled.
	held map[string]int64
	// agree checks that another file's fields go with those.
	agree func([]columnar.Field) error
}

func newSource(location string, parts []*part, h format.Hints) (*source, error) {
	if len(parts) == 0 {
		return nil, refusal.New("no file that matches is a table").In(location)
	}
	for _, p := range parts[1:] {
		if formatNamed(p.Key) != formatNamed(parts[0].Key) {
			return nil, refusal.New("the files are of more than one format, as %s and %s", refusal.Quote(parts[0].Key), refusal.Quote(p.Key)).
				In(location).Advise("name one file, or use a glob such as *" + format.Extension(p.Key))
		}
	}
	h.Alone = len(parts) == 1
	return &source{location: location, parts: parts, hints: h}, nil
}

// readFields takes the fields from the first file that has rows.
func (s *source) readFields(ctx context.Context) error {
	for _, p := range s.parts {
		err := s.inspect(ctx, p, func(o *openPart) (err error) {
			if p.Layout, err = o.reader.Layout(o.File, nil); p.Rows != 0 && err == nil {
				s.first, s.lookup, s.headerSize = o.Location, o.lookup, min(o.LongestHeader(), 1<<20)
				if g, ok := o.reader.(format.Guesser); ok {
					s.guesses = g.Guesses()
				}
			}
			return err
		})
		if err != nil || s.first != "" {
			return err
		}
	}
	return refusal.New("the table has no rows").In(s.location)
}

// readLayouts reads every file's header, to count its rows and to find now what
// would stop a scan later. It returns the error of the first file that has one.
func (s *source) readLayouts(ctx context.Context, requests []columnar.Request) error {
	wanted := make([]*columnar.Cells, len(requests))
	for i, r := range requests {
		wanted[i] = &columnar.Cells{Request: r}
	}
	read := func(o *openPart) (err error) {
		if o.part.Layout, err = o.reader.Layout(o.File, nil); o.part.Rows == 0 || err != nil {
			return err
		}
		if err := s.agree(o.fields); err != nil {
			return err
		}
		present := slices.DeleteFunc(slices.Clone(wanted), func(c *columnar.Cells) bool { return c.Optional && !o.has(c.Name) })
		o.part.lostIndex = len(present) < len(wanted)
		stored, _, err := o.resolve(present)
		if err != nil {
			return err
		}
		o.part.needsFloat64 = slices.ContainsFunc(stored, func(c format.Column) bool { return c.Form == columnar.AsFloat32 && !o.fields[c.Field].FitsFloat32 })
		o.part.Layout, err = o.reader.Layout(o.File, stored)
		if pager, ok := o.reader.(format.Pager); ok && err == nil && o.Location == s.first {
			s.held = map[string]int64{}
			for _, c := range stored {
				s.held[c.Name] = pager.Held(o.File, c)
			}
		}
		return err
	}

	limit := 8
	if s.parts[0].remote() {
		// Text is sampled, which takes more memory than to read a header.
		limit = int(max(min(96, 32<<20/(s.headerSize+1)), 8))
		if named := formatNamed(s.parts[0].Key); named == nil || named.Text {
			limit = 64
		}
	}
	opened, estimated := s.worthOpening()
	if err := concurrently(len(opened), limit, func(i int) error { return s.inspect(ctx, opened[i], read) }); err != nil {
		return err
	}
	var rows, bytes int64
	for _, p := range opened {
		rows, bytes = rows+p.estimate(), bytes+p.Size
	}
	for _, p := range estimated {
		p.Layout = format.Layout{Rows: -1, Estimate: max(input.Scale(rows, p.Size, bytes), 1), Body: -1}
	}
	if s.number(); s.rows() == 0 {
		return refusal.New("the table has no rows").In(s.location)
	}
	return nil
}

// worthOpening leaves out the small text files that follow the first few. To sample
// one is to read much of it, so their rows are estimated, and the scan checks them.
func (s *source) worthOpening() (opened, estimated []*part) {
	const few = 8
	named, since := formatNamed(s.parts[0].Key), 0 // the file that has the fields
	for _, p := range s.parts {
		if since > 0 || p.location() == s.first {
			since++
		}
		if named != nil && named.Text && !s.hints.Metadata && since > few && p.Size <= smallFile {
			estimated = append(estimated, p)
		} else {
			opened = append(opened, p)
		}
	}
	return opened, estimated
}

// concurrently calls step for 0 up to n, so many at a time. It starts no more
// once one has failed, and returns the error of the lowest that did.
func concurrently(n, limit int, step func(i int) error) error {
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(limit)
	errs := make([]error, n)
	for i := 0; i < n && !failed.Load(); i++ {
		group.Go(func() error {
			if errs[i] = step(i); errs[i] != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait()
	return cmp.Or(errs...)
}

// readers returns how many stretches of rows to read at once. Each takes a few megabytes, and holds so many in large pages.
func (s *source) readers(held int64) int {
	most := int64(4)
	if s.parts[0].remote() {
		most = 16
	}
	return int(min(most, 1+(24<<20)/(held+1)))
}

// number finds the first row of each file, if all are counted.
func (s *source) number() {
	s.starts = []int64{0}
	for i, p := range s.parts {
		if p.Rows < 0 {
			s.starts = nil
			return
		}
		s.starts = append(s.starts, s.starts[i]+p.Rows)
	}
}

func (s *source) counted() bool { return s.starts != nil }

// rows returns the number of rows in all files, or -1 if it is unknown.
func (s *source) rows() int64 {
	if !s.counted() {
		return -1
	}
	return s.starts[len(s.parts)]
}

// locate returns the file of a counted source that holds a row, and the row's
// number there. The row after the last is row 0 of a file after the last.
func (s *source) locate(row int64) (file int, fileRow int64) {
	file = sort.Search(len(s.starts), func(i int) bool { return s.starts[i] > row }) - 1
	return file, row - s.starts[file]
}
