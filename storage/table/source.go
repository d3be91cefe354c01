package table

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A source is a list of files read as one table: the data, or the metadata.
type source struct {
	location string
	parts    []*part
	hints    hints

	first  string // the first file that has rows
	lookup        // of its fields
}

func newSource(location string, parts []*part, h hints) (*source, error) {
	if len(parts) == 0 {
		return nil, refuse("no file that matches is a table").in(location)
	}
	for _, p := range parts[1:] {
		if formatNamed(p.Key) != formatNamed(parts[0].Key) {
			return nil, refuse("the files are of more than one format, as %s and %s", quote(parts[0].Key), quote(p.Key)).
				in(location).advise("name one file, or use a glob such as *" + extension(p.Key))
		}
	}
	return &source{location: location, parts: parts, hints: h}, nil
}

// An openPart is a file with its header read.
type openPart struct {
	*file
	reader    reader
	fields    []field  // those of the reader, then those of the partitions
	constants []string // the values of the partitions
}

func (s *source) open(ctx context.Context, p *part) (*openPart, error) {
	f, err := openFile(ctx, p)
	if err != nil {
		return nil, err
	}
	o := &openPart{file: f}
	if err := f.guard(func() (err error) { o.reader, err = openReader(f, s.hints); return err }); err != nil {
		f.close()
		return nil, err
	}
	o.fields = slices.Clip(o.reader.fields())
	names, values := p.partitions()
	for i, name := range names {
		if !slices.ContainsFunc(o.fields, func(f field) bool { return f.name == name }) {
			o.fields, o.constants = append(o.fields, field{name: name, kind: kindText}), append(o.constants, values[i])
		}
	}
	return o, nil
}

// inspect opens a file for the length of one step.
func (s *source) inspect(ctx context.Context, p *part, step func(*openPart) error) error {
	o, err := s.open(ctx, p)
	if err != nil {
		return err
	}
	defer o.close()
	return o.guard(func() error { return step(o) })
}

// resolve finds the fields for some cells: those that the file stores, and
// those that its folders stand for, as indices of o.constants.
func (o *openPart) resolve(wanted []*cells) (stored, constant []column, err error) {
	names := newLookup(o.fields)
	for _, c := range wanted {
		i, fault := names.find(c.name)
		if fault != nil {
			return nil, nil, fault
		}
		if i < 0 {
			return nil, nil, refuse("there is no column %s, as in the files before; the columns are %s", quote(c.name), quoteAll(namesOf(o.fields))).
				advise("narrow the path to the files of one table")
		}
		if k := o.fields[i].kind; k == kindOther || k == kindVector && !c.vector {
			return nil, nil, refuse("column %s has another type than in the files before", quote(c.name))
		}
		if own := len(o.fields) - len(o.constants); i >= own {
			constant = append(constant, column{i - own, c})
		} else {
			stored = append(stored, column{i, c})
		}
	}
	return stored, constant, nil
}

// readFields takes the fields from the first file that has rows.
func (s *source) readFields(ctx context.Context) error {
	for _, p := range s.parts {
		err := s.inspect(ctx, p, func(o *openPart) error {
			rows, err := o.reader.count(nil)
			if rows != 0 {
				s.first, s.lookup = o.location, newLookup(o.fields)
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
func (s *source) survey(ctx context.Context, agree func([]field) error, requests []request) error {
	wanted := make([]*cells, len(requests))
	for i, r := range requests {
		wanted[i] = &cells{request: r}
	}
	survey := func(o *openPart) (err error) {
		if o.part.rows, err = o.reader.count(nil); o.part.rows == 0 || err != nil {
			return err
		}
		if err := agree(o.fields); err != nil {
			return err
		}
		stored, _, err := o.resolve(wanted)
		if err != nil {
			return err
		}
		o.part.double = slices.ContainsFunc(stored, func(c column) bool { return c.form == asFloat32 && !o.fields[c.field].single })
		o.part.rows, err = o.reader.count(stored)
		return err
	}

	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(8)
	errs := make([]error, len(s.parts))
	for i := 0; i < len(s.parts) && !failed.Load(); i++ {
		group.Go(func() error {
			if errs[i] = s.inspect(ctx, s.parts[i], survey); errs[i] != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait()
	if err := cmp.Or(errs...); err != nil || s.rows() != 0 {
		return err
	}
	return refuse("the table has no rows").in(s.location)
}

// rows returns the number of rows in all files, or -1 if it is unknown.
func (s *source) rows() (rows int64) {
	for _, p := range s.parts {
		if p.rows < 0 {
			return -1
		}
		rows += p.rows
	}
	return rows
}

// usualLength returns the most common length among the first vectors, so that
// a bad first row is blamed itself.
func (s *source) usualLength(ctx context.Context, r request) (int, error) {
	const enough = 32
	c := &cells{request: r}
	w := s.walk(ctx, Position{}, []*cells{c})
	defer w.close()
	var first *Error
	for {
		c.reset()
		n, err := w.advance(enough, true)
		if err != nil {
			return 0, err
		}
		if n == 0 && first == nil {
			return 0, refuse("the table has no rows").in(s.location)
		} else if n == 0 {
			return 0, first.advise("no row holds a usable vector")
		}
		counts, usual := map[int]int{}, 0
		for _, f := range c.faults {
			first = cmp.Or(first, f.Error)
			if f.length > 0 {
				if counts[f.length]++; counts[f.length] > counts[usual] {
					usual = f.length
				}
			}
		}
		if usual > 0 {
			return usual, nil
		}
		if w.row >= 1<<16 {
			return 0, first.advise("none of the first rows holds a usable vector")
		}
	}
}
