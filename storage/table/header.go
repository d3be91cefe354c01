package table

import (
	"context"
	"slices"
	"sync"
)

// A header is a file's parsed header. Any number of scans may share it.
type header struct {
	reader    reader
	lookup             // of the reader's fields, then those of the partitions
	constants []string // the values of the partitions
	size      int64    // about its bytes in memory
}

// A headerCache keeps the headers that were parsed last, so that the splits of
// one file do not each parse its footer. It also keeps the first file's, which
// Open needs several times.
type headerCache struct {
	mu    sync.Mutex
	parts []*part // that have a header, oldest first
	size  int64
}

const headerCacheSize = 4 << 20 // beyond the first and the last header

func (c *headerCache) add(p *part, h *header) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.header.Store(h)
	c.parts, c.size = append(c.parts, p), c.size+h.size
	for c.size > headerCacheSize && len(c.parts) > 2 {
		c.size -= c.parts[1].header.Swap(nil).size
		c.parts = slices.Delete(c.parts, 1, 2)
	}
}

// An openPart is a file with its header read.
type openPart struct {
	*file
	*header
}

func (s *source) openFile(ctx context.Context, p *part) (*file, error) {
	f, err := openFile(ctx, p)
	if err == nil {
		f.headerSize = s.headerSize
	}
	return f, err
}

// withHeader reads the header of f, or recalls it. If it fails, it closes f.
func (s *source) withHeader(p *part, f *file) (*openPart, error) {
	p.parsing.Lock()
	defer p.parsing.Unlock()
	if h := p.header.Load(); h != nil {
		return &openPart{f, h}, nil
	}
	h := new(header)
	if err := f.guard(func() (err error) { h.reader, err = openReader(f, s.hints); return err }); err != nil {
		f.close()
		return nil, err
	}
	fields := slices.Clip(h.reader.fields())
	names, values := p.partitions()
	for i, name := range names {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.name == name }) {
			fields, h.constants = append(fields, field{name: name, kind: kindText}), append(h.constants, values[i])
		}
	}
	const fieldSize = 300
	h.lookup, h.size = newLookup(fields), f.longestRead+fieldSize*int64(len(fields)+1)
	s.headers.add(p, h)
	return &openPart{f, h}, nil
}

// inspect opens a file for the length of one step.
func (s *source) inspect(ctx context.Context, p *part, step func(*openPart) error) error {
	f, err := s.openFile(ctx, p)
	if err != nil {
		return err
	}
	o, err := s.withHeader(p, f)
	if err != nil {
		return err
	}
	defer o.close()
	return o.guard(func() error { return step(o) })
}

// resolve finds the fields for some cells: those that the file stores, and
// those that its folders stand for, as indices of h.constants.
func (h *header) resolve(wanted []*cells) (stored, constant []column, err error) {
	for _, c := range wanted {
		i, fault := h.find(c.name)
		if fault != nil {
			return nil, nil, fault
		}
		if i < 0 {
			return nil, nil, refuse("there is no column %s, as in the files before; the columns are %s", quote(c.name), quoteAll(namesOf(h.fields))).
				advise("narrow the path to the files of one table")
		}
		if k := h.fields[i].kind; k == kindOther || k == kindVector && !c.vector {
			return nil, nil, refuse("column %s has another type than in the files before", quote(c.name))
		}
		if own := len(h.fields) - len(h.constants); i >= own {
			constant = append(constant, column{i - own, c})
		} else {
			stored = append(stored, column{i, c})
		}
	}
	return stored, constant, nil
}
