package text

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// The formats of text. Either opens both, as the first line decides between them.
var (
	JSONLines = &format.Format{Extensions: jsonLines, Text: true, Open: openText}
	CSV       = &format.Format{Extensions: delimited, Text: true, Open: openText}
)

var jsonLines, delimited = []string{".jsonl", ".ndjson"}, []string{".csv", ".tsv", ".tab"}

// openText reads JSON, word vectors or delimited text, as the first line suggests.
func openText(f *input.File, h format.Hints) (format.Reader, error) {
	p, err := packingOf(f)
	if err != nil {
		return nil, err
	}
	l, err := openLines(f, p, 0, HeadSize)
	if err != nil {
		return nil, err
	}
	ext := format.Extension(f.Location)
	l.mayBeArray = !slices.Contains(delimited, ext)
	sample, whole, err := l.sample()
	if err != nil {
		if len(l.queue) > 0 && wordsHeader.MatchString(l.queue[0]) && ext == ".bin" {
			err = refusal.New("the file is word2vec's binary format").
				Advise(`export it with gensim: KeyedVectors.load_word2vec_format(path, binary=True).save_word2vec_format("vectors.vec")`)
		}
		return nil, err
	}
	var t *textFile
	if l.array == nil {
		t, err = parseSample(sample, whole, ext, h)
	} else if t, err = openJSON(sample); err == nil {
		t.headLines, t.array = -1, true
	}
	if err != nil {
		return nil, err
	}
	t.packing = p
	t.measure(l, whole, f.Size)
	return t, nil
}

func parseSample(sample []string, whole bool, ext string, h format.Hints) (*textFile, error) {
	for _, line := range sample {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		object := strings.HasPrefix(line, "{") && strings.HasSuffix(line, "}") && strings.Contains(line, `":`)
		list := strings.HasPrefix(line, "[") && (kindOfText(line, false) == columnar.KindVector || strings.HasPrefix(line, `[{"`))
		if json := ext == ".json" || slices.Contains(jsonLines, ext); json || (object || list || line == "{") && h.CSV.Delimiter == 0 {
			if err := refuseDocument(sample, ext, h); err != nil {
				return nil, err
			}
			return openJSON(sample)
		}
		if areWords(sample) {
			return openWords(), nil
		}
		break
	}
	return openCSV(sample, whole, ext, h)
}

// A textFile has its rows in records that must be read one by one.
type textFile struct {
	columns []columnar.Field
	empty   bool
	packing packing
	array   bool   // its records are the elements of a JSON array
	guesses string // see [format.Guesser]
	// headLines is the lines of the title and header; -1 if a cell was seen to
	// span lines, so that not every line starts a row.
	headLines int64
	found     format.Layout
	// rows returns a function that passes a row, adds it to columns if keep is
	// set, and returns the line it starts on, or io.EOF. The lines begin with the
	// file's first if atStart.
	rows func(l *lines, atStart bool, columns []format.Column) func(keep bool) (int64, error)
}

func (t *textFile) Fields() []columnar.Field { return t.columns }

func (t *textFile) Guesses() string { return t.guesses }

// measure estimates the rows of a file from the sample in l's queue.
func (t *textFile) measure(l *lines, whole bool, size int64) {
	if t.empty {
		return
	}
	t.found = format.Layout{Rows: -1, Body: -1}
	head := min(max(t.headLines, 0), int64(len(l.queue))-1)
	rows, start := int64(len(l.queue))-head, l.offset
	if head > 0 {
		start = l.ends[head-1]
	}
	if t.headLines >= 0 && t.packing.seekable() && head == t.headLines {
		t.found.Body = start
	}
	switch t.packing {
	case markedUTF16:
		size /= 2
	case gzippedText:
		size = size * 5 / 2 // as digits usually pack
	}
	if t.found.Estimate = rows; !whole {
		t.found.Estimate = max(input.Scale(rows, size-start, l.scanned-start), rows)
	}
}

func (t *textFile) Layout(*input.File, []format.Column) (format.Layout, error) { return t.found, nil }

func (t *textFile) Open(f *input.File, columns []format.Column, s format.Span) (format.Cursor, error) {
	start, end, limit := format.Mark{Byte: s.From, Line: s.Line}, min(s.To, f.Size), s.To
	if s.Rows >= 0 {
		start, end, limit = s.MarkOf(s.From), f.Size, format.ToEnd
		if next := s.BlockOf(s.To-1) + 1; next < len(s.Marks) {
			end = s.Marks[next].Byte
		}
		if start.Line == 0 {
			start.Byte = 0
		}
	}
	expected := end - start.Byte + 4<<10
	if f.Sparse {
		expected = 0
	}
	l, err := openLines(f, t.packing, start.Byte, expected)
	if err != nil {
		return nil, err
	}
	l.number, l.limit, l.mayBeArray = start.Line, limit, t.array
	c := &textCursor{text: l, seekable: t.packing.seekable() && !t.array, row: t.rows(l, start.Byte == 0, columns)}
	if s.Rows >= 0 {
		err = format.Pass(c, s.From-start.Row)
	}
	return c, err
}

type textCursor struct {
	text     *lines
	seekable bool
	row      func(keep bool) (int64, error)
	lines    []int64 // on which the rows last passed start
}

func (c *textCursor) Line(i int) int64 { return c.lines[i] }

func (c *textCursor) Mark() (format.Mark, bool) {
	return format.Mark{Byte: c.text.offset, Line: c.text.number}, c.seekable
}

func (c *textCursor) Next(n int64, keep bool) (passed int64, err error) {
	c.lines = c.lines[:0]
	for ; passed < min(n, 1<<14); passed++ {
		line, err := c.row(keep)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, err
		}
		c.lines = append(c.lines, line)
	}
	return passed, nil
}

// failRow adds a row that is bad as a whole.
func failRow(columns []format.Column, problem string) {
	for _, c := range columns {
		c.Fail(problem)
		c.Faults[len(c.Faults)-1].WholeRow = true
	}
}
