package table

import (
	"context"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A header is a file's parsed header. Any number of scans may share it.
type header struct {
	reader format.Reader
	lookup       // of the reader's fields, then those of the partitions
	size   int64 // about its bytes in memory
}

// A headerCache keeps the headers that were parsed last, so that the splits of
// one file do not each parse its footer. It also keeps the first file's, which
// Open needs several times.
type headerCache struct {
	mu    sync.Mutex
	parts []*part // that have a header, oldest first
	size  int64
}

// The first and the last header stay, whatever their size.
const (
	cachedHeaders     = 16
	cachedHeaderBytes = 4 << 20
)

func (c *headerCache) add(p *part, h *header) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.header.Store(h)
	c.parts, c.size = append(c.parts, p), c.size+h.size
	for len(c.parts) > cachedHeaders || c.size > cachedHeaderBytes && len(c.parts) > 2 {
		c.size -= c.parts[1].header.Swap(nil).size
		c.parts = slices.Delete(c.parts, 1, 2)
	}
}

// An openPart is a file with its header read.
type openPart struct {
	*input.File
	*header
	part *part
}

func (o *openPart) guard(ctx context.Context, step func() error) error {
	return o.part.guard(ctx, o.File, step)
}

// withHeader reads the header of f, or takes it from the cache. With keep, it
// adds it there. If it fails, it closes f.
func (s *source) withHeader(ctx context.Context, p *part, f *input.File, keep bool) (*openPart, error) {
	p.parsing.Lock()
	defer p.parsing.Unlock()
	if h := p.header.Load(); h != nil {
		return &openPart{f, h, p}, nil
	}
	h := new(header)
	if err := p.guard(ctx, f, func() (err error) { h.reader, err = openReader(f, s.hints); return err }); err != nil {
		f.Close()
		return nil, err
	}
	fields := slices.Clip(h.reader.Fields())
	names, values := p.partitions()
	for i, name := range names {
		if !slices.ContainsFunc(fields, func(f columnar.Field) bool { return f.Name == name }) {
			constant := &columnar.Computed{Cell: func(int64) string { return values[i] }, Rows: -1}
			fields = append(fields, columnar.Field{Name: name, Kind: columnar.KindText, Computed: constant})
		}
	}
	const fieldSize = 300
	h.lookup, h.size = newLookup(fields), f.LongestHeader()+fieldSize*int64(len(fields)+1)
	if keep {
		s.headers.add(p, h)
	}
	return &openPart{f, h, p}, nil
}

// inspect opens a file for the length of one step.
func (s *source) inspect(ctx context.Context, p *part, step func(*openPart) error) error {
	f, err := p.open(ctx, s.headerSize)
	if err != nil {
		return err
	}
	o, err := s.withHeader(ctx, p, f, true)
	if err != nil {
		return err
	}
	defer o.Close()
	return o.guard(ctx, func() error { return step(o) })
}

// has reports whether the file has a column for all its rows.
func (o *openPart) has(name string) bool {
	i, _ := o.find(name)
	return i >= 0 && o.fields[i].Fits(o.part.Rows)
}

// resolve finds the fields for some cells: those that the file stores, and those that are computed.
func (o *openPart) resolve(wanted []*columnar.Cells) (stored, computed []format.Column, err error) {
	for _, c := range wanted {
		i, fault := o.find(c.Name)
		if fault != nil {
			return nil, nil, fault
		}
		if i < 0 {
			return nil, nil, refusal.New("there is no column %s, as in the files before; the columns are %s", refusal.Quote(c.Name), refusal.QuoteAll(columnar.NamesOf(o.fields))).
				Advise("narrow the path to the files of one table")
		}
		switch f := o.fields[i]; {
		case c.List && f.List:
			stored = append(stored, format.Column{Field: i, Cells: c})
		case f.Kind == columnar.KindOther || f.Kind == columnar.KindVector && !c.Vector:
			return nil, nil, refusal.New("column %s has another type than in the files before", refusal.Quote(c.Name))
		case !f.Fits(o.part.Rows):
			return nil, nil, refusal.New("the pandas index %s was saved for %d rows, but the file has %d", refusal.Quote(f.Index), f.Computed.Rows, o.part.Rows).Advise(saveIndex)
		case f.Computed != nil:
			computed = append(computed, format.Column{Field: i, Cells: c})
		default:
			stored = append(stored, format.Column{Field: i, Cells: c})
		}
	}
	return stored, computed, nil
}
