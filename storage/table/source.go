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
	// agree checks that another file's fields go with those.
	agree func([]columnar.Field) error
}

func newSource(location string, parts []*part, h format.Hints) (*source, error) {
	if len(parts) == 0 {
		return nil, refuse("no file that matches is a table").in(location)
	}
	for _, p := range parts[1:] {
		if formatNamed(p.Key) != formatNamed(parts[0].Key) {
			return nil, refuse("the files are of more than one format, as %s and %s", refusal.Quote(parts[0].Key), refusal.Quote(p.Key)).
				in(location).advise("name one file, or use a glob such as *" + format.Extension(p.Key))
		}
	}
	h.Alone = len(parts) == 1
	return &source{location: location, parts: parts, hints: h}, nil
}

// readFields takes the fields from the first file that has rows.
func (s *source) readFields(ctx context.Context) error {
	for _, p := range s.parts {
		err := s.inspect(ctx, p, func(o *openPart) error {
			l, err := o.reader.Layout(o.File, nil)
			if l.Rows != 0 && err == nil {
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
	return refuse("the table has no rows").in(s.location)
}

// survey reads every file's header, to count its rows and to find now what
// would stop a scan later. It returns the error of the first file that has one.
func (s *source) survey(ctx context.Context, requests []columnar.Request) error {
	wanted := make([]*columnar.Cells, len(requests))
	for i, r := range requests {
		wanted[i] = &columnar.Cells{Request: r}
	}
	survey := func(o *openPart) (err error) {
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
		o.part.double = slices.ContainsFunc(stored, func(c format.Column) bool { return c.Form == columnar.AsFloat32 && !o.fields[c.Field].Single })
		o.part.Layout, err = o.reader.Layout(o.File, stored)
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
	surveyed, guessed := s.divide()
	if err := concurrently(len(surveyed), limit, func(i int) error { return s.inspect(ctx, surveyed[i], survey) }); err != nil {
		return err
	}
	var rows, bytes int64
	for _, p := range surveyed {
		rows, bytes = rows+p.estimate(), bytes+p.Size
	}
	for _, p := range guessed {
		p.Layout = format.Layout{Rows: -1, Estimate: max(input.Scale(rows, p.Size, bytes), 1), Body: -1}
	}
	if s.number(); s.rows() == 0 {
		return refuse("the table has no rows").in(s.location)
	}
	return nil
}

// divide sets apart the small text files that follow the first few. Their heads
// are much of them and count no rows, so they are left for the scan to check.
func (s *source) divide() (surveyed, guessed []*part) {
	const few = 8
	named, since := formatNamed(s.parts[0].Key), 0 // the file that has the fields
	for _, p := range s.parts {
		if since > 0 || p.location() == s.first {
			since++
		}
		if named != nil && named.Text && !s.hints.Metadata && since > few && p.Size <= smallFile {
			guessed = append(guessed, p)
		} else {
			surveyed = append(surveyed, p)
		}
	}
	return surveyed, guessed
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

// readers returns how many stretches of rows to read at once. Each takes a few megabytes.
func (s *source) readers() int {
	if s.parts[0].remote() {
		return 16
	}
	return 4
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

// firstTexts returns the first rows of some columns, as text.
func (s *source) firstTexts(ctx context.Context, names []string) ([]*columnar.Cells, error) {
	const enough = 1024
	wanted := convert(names, func(name string) *columnar.Cells {
		return &columnar.Cells{Request: columnar.Request{Name: name, Width: 1}}
	})
	w := s.walk(ctx, s.all(), wanted)
	defer w.close()
	w.sparse = true
	for passed := int64(0); passed == 0 && w.start.file < w.end; {
		var err error
		if passed, err = w.advanceInFile(enough, true); err != nil {
			return nil, err
		}
	}
	return wanted, nil
}

// lengthRows is how many vectors settle the length of all.
const lengthRows = 32

// commonLength returns the most common length among vectors of the wrong one, and how many have it.
func commonLength(faults []columnar.Fault) (length, rows int) {
	counts := map[int]int{}
	for _, f := range faults {
		if counts[f.Length]++; f.Length > 0 && counts[f.Length] > rows {
			length, rows = f.Length, counts[f.Length]
		}
	}
	return length, rows
}

// usualLength returns the most common length among the first vectors, so that
// a bad first row is blamed itself.
func (s *source) usualLength(ctx context.Context, r columnar.Request) (int, error) {
	c := &columnar.Cells{Request: r}
	w := s.walk(ctx, s.all(), []*columnar.Cells{c})
	defer w.close()
	w.sparse = true
	var first *Error
	for {
		c.Reset()
		n, err := w.advance(lengthRows, true)
		if err != nil {
			return 0, err
		}
		if n == 0 && first == nil {
			return 0, refuse("the table has no rows").in(s.location)
		} else if n == 0 {
			return 0, first.advise("no row holds a usable vector")
		}
		if first == nil {
			first = w.errorAt(w.row-n+int64(c.Faults[0].Index), c.Name, c.Faults[0]) // without a width, every row has a fault
		}
		if usual, _ := commonLength(c.Faults); usual > 0 {
			return usual, nil
		}
		if w.row >= 1<<16 {
			return 0, first.advise("none of the first rows holds a usable vector")
		}
	}
}
