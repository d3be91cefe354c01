package table

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const gzipMagic = "\x1f\x8b"

// lines reads the lines of a text file, whether they end in LF, CRLF or CR.
type lines struct {
	scanner  *bufio.Scanner // nil if all is in queue
	queue    []string       // read ahead
	number   int64          // of the last one returned, from 1
	filledAt int64          // the line at which onlyLeft last stopped

	// These count bytes of text, which are those of the file if it is seekable.
	offset  int64   // of the next line
	limit   int64   // the lines that start here or later belong to another split; 0 if none does
	scanned int64   // the end of the last line scanned
	ends    []int64 // of the lines in queue, if they were scanned
}

// A packing is how a file stores its text.
type packing uint8

const (
	plainUTF8  packing = iota
	markedUTF8         // after a byte-order mark
	markedUTF16
	gzipped8
)

const utf8Mark = "\ufeff"

func (p packing) seekable() bool { return p <= markedUTF8 }

func packingOf(f *file) (packing, error) {
	head, err := f.bytes(0, min(f.size, 3))
	switch start := string(head); {
	case strings.HasPrefix(start, gzipMagic):
		return gzipped8, err
	case strings.HasPrefix(start, "\xff\xfe"), strings.HasPrefix(start, "\xfe\xff"):
		return markedUTF16, err
	case start == utf8Mark:
		return markedUTF8, err
	}
	return plainUTF8, err
}

// openLines reads the lines that start at byte from or later, which must be 0
// unless p is seekable. About the expected number of bytes will be read.
func openLines(f *file, p packing, from, expected int64) (*lines, error) {
	start := max(from-1, 0) // a line starts at from if the byte before ends one
	stream := f.stream(start, f.size-start, expected)
	f.closers = append(f.closers, stream)
	buffered := bufio.NewReaderSize(stream, 64<<10)
	var r io.Reader = buffered
	var err error
	decoder := unicode.BOMOverride(encoding.UTF8Validator)
	switch {
	case from > 0:
		var skipped int64
		skipped, err = skipLine(buffered)
		if start, decoder = start+skipped, encoding.UTF8Validator; p == markedUTF8 {
			decoder = transform.Nop // as BOMOverride has it
		}
	case p == markedUTF8:
		start = int64(len(utf8Mark))
	case p == gzipped8:
		r, err = gzip.NewReader(r)
	}
	if err != nil {
		return nil, err
	}
	s := bufio.NewScanner(transform.NewReader(r, decoder))
	l := &lines{scanner: s, offset: start, scanned: start}
	s.Buffer(make([]byte, 64<<10), maxLine)
	searched := 0 // so that a long line is not searched again with each read
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := searched + lineEnd(data[searched:])
		switch rest := data[end:]; {
		case bytes.HasPrefix(rest, []byte("\r\n")):
			searched, l.scanned = 0, l.scanned+int64(end+2)
			return end + 2, data[:end], nil
		case len(rest) > 1 || len(rest) == 1 && (rest[0] == '\n' || atEOF):
			searched, l.scanned = 0, l.scanned+int64(end+1)
			return end + 1, data[:end], nil
		case atEOF && end > 0 && s.Err() == nil: // what a failed read cut short is no line
			searched, l.scanned = 0, l.scanned+int64(end)
			return end, data, nil
		}
		searched = end
		return 0, nil, nil
	})
	return l, nil
}

// skipLine passes the rest of a line, and returns its bytes. It gives up on one
// that is over the limit, which the split in which it starts refuses.
func skipLine(r *bufio.Reader) (skipped int64, err error) {
	for ended := false; skipped <= maxLine+1; skipped++ {
		c, err := r.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			return skipped, nil
		case err != nil:
			return 0, err
		case c == '\n':
			return skipped + 1, nil
		case ended:
			return skipped, r.UnreadByte()
		}
		ended = c == '\r'
	}
	return 0, ErrCut
}

// lineEnd returns the index of the first CR or LF, or len(data).
func lineEnd(data []byte) int {
	for _, c := range []byte{'\n', '\r'} {
		if i := bytes.IndexByte(data, c); i >= 0 {
			data = data[:i]
		}
	}
	return len(data)
}

// next returns the next line, or io.EOF.
func (l *lines) next() (line string, err error) {
	switch {
	case l.atLimit():
		return "", io.EOF
	case len(l.queue) == 0:
		if line, err = l.scan(l.number + 1); err != nil {
			return "", err
		}
		l.offset = l.scanned
	default:
		if line, l.queue = l.queue[0], l.queue[1:]; len(l.ends) > 0 {
			l.offset, l.ends = l.ends[0], l.ends[1:]
		}
	}
	l.number++
	return line, nil
}

func (l *lines) atLimit() bool { return l.limit > 0 && l.offset >= l.limit }

// enqueue scans one more line for next to return later.
func (l *lines) enqueue() (string, error) {
	line, err := l.scan(l.number + int64(len(l.queue)) + 1)
	if err == nil {
		l.queue, l.ends = append(l.queue, line), append(l.ends, l.scanned)
	}
	return line, err
}

func (l *lines) scan(number int64) (string, error) {
	if l.scanner == nil {
		return "", io.EOF
	}
	notText := func(why string) error {
		return refuse("%s, so the file is neither UTF-8 text nor in a binary format that is supported", why).onLine(number).advise("if it is text, save it as UTF-8")
	}
	if l.scanner.Scan() {
		if bytes.IndexByte(l.scanner.Bytes(), 0) >= 0 {
			return "", notText("there is a NUL byte")
		}
		return l.scanner.Text(), nil
	}
	switch err := l.scanner.Err(); {
	case err == nil:
		return "", io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		return "", refuse("the line is over the limit of %d bytes", maxLine).onLine(number)
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return "", notText("there is a byte that UTF-8 does not allow")
	default:
		return "", err
	}
}

const sampleSize = 256 << 10

// sample returns the first lines, which next will still return, and whether they are all.
func (l *lines) sample() (sample []string, whole bool, err error) {
	for size := 0; size < sampleSize || len(l.queue) < 40 && size < maxLine/4; {
		line, err := l.enqueue()
		if errors.Is(err, io.EOF) {
			l.scanner = nil
			return l.queue, true, nil
		} else if err != nil {
			return nil, false, err
		}
		size += len(line) + 16
	}
	return l.queue, false, nil
}

// onlyLeft reports whether the remaining lines have nothing but the given
// characters in them. It looks no further than the last rows of a spreadsheet.
func (l *lines) onlyLeft(characters string) (bool, error) {
	if l.number < l.filledAt {
		return false, nil
	}
	for i := range 1 << 20 {
		l.filledAt = l.number + int64(i) + 1
		if i == len(l.queue) {
			_, err := l.enqueue()
			if errors.Is(err, io.EOF) {
				l.queue, l.scanner = nil, nil
				return true, nil
			} else if err != nil {
				return false, err
			}
		}
		if strings.Trim(l.queue[i], characters) != "" {
			break
		}
	}
	return false, nil
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// openText reads JSON Lines or delimited text, as the first line suggests.
func openText(f *file, h hints) (reader, error) {
	p, err := packingOf(f)
	if err != nil {
		return nil, err
	}
	l, err := openLines(f, p, 0, sampleSize+16<<10)
	if err != nil {
		return nil, err
	}
	sample, whole, err := l.sample()
	if err != nil {
		return nil, err
	}
	t, err := parseSample(f, sample, whole, h)
	if err != nil {
		return nil, err
	}
	t.packing = p
	t.measure(l, whole, f.size)
	return t, nil
}

func parseSample(f *file, sample []string, whole bool, h hints) (*textFile, error) {
	ext := extension(f.location)
	for _, line := range sample {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		object := strings.HasPrefix(line, "{") && strings.HasSuffix(line, "}") && strings.Contains(line, `":`)
		list := strings.HasPrefix(line, "[") && (kindOfText(line, false) == kindVector || strings.HasPrefix(line, `[{"`))
		if object || list || ext == ".json" || ext == ".jsonl" || ext == ".ndjson" {
			return openJSONLines(sample)
		}
		break
	}
	return openCSV(sample, whole, ext, h)
}

// A textFile has its rows in records that must be read one by one.
type textFile struct {
	columns []field
	empty   bool
	packing packing
	// headLines is the lines of the title and header; -1 if a cell was seen to
	// span lines, so that not every line starts a row.
	headLines int64
	found     layout
	// rows returns a function that passes a row, adds it to columns if keep is
	// set, and returns the line it starts on, or io.EOF. The lines begin with the
	// file's first if atStart.
	rows func(l *lines, atStart bool, columns []column) func(keep bool) (int64, error)
}

func (t *textFile) fields() []field { return t.columns }

// measure estimates the rows of a file from the sample in l's queue.
func (t *textFile) measure(l *lines, whole bool, size int64) {
	if t.empty {
		return
	}
	t.found = layout{Rows: -1, Body: -1}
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
	case gzipped8:
		size = size * 5 / 2 // as digits usually pack
	}
	if t.found.Estimate = rows; !whole {
		t.found.Estimate = max(scale(rows, size-start, l.scanned-start), rows)
	}
}

func (t *textFile) layout(*file, []column) (layout, error) { return t.found, nil }

func (t *textFile) open(f *file, columns []column, s span) (cursor, error) {
	start, end, limit := mark{Byte: s.From, Line: s.Line}, min(s.To, f.size), s.To
	if s.Rows >= 0 {
		start, end, limit = s.markOf(s.From), f.size, toEnd
		if next := s.blockOf(s.To-1) + 1; next < len(s.Marks) {
			end = s.Marks[next].Byte
		}
		if start.Line == 0 {
			start.Byte = 0
		}
	}
	expected := end - start.Byte + 4<<10
	if f.sparse {
		expected = 0
	}
	l, err := openLines(f, t.packing, start.Byte, expected)
	if err != nil {
		return nil, err
	}
	l.number, l.limit = start.Line, limit
	c := &textCursor{text: l, seekable: t.packing.seekable(), row: t.rows(l, start.Byte == 0, columns)}
	if s.Rows >= 0 {
		err = pass(c, s.From-start.Row)
	}
	return c, err
}

type textCursor struct {
	text     *lines
	seekable bool
	row      func(keep bool) (int64, error)
	lines    []int64 // on which the rows last passed start
}

func (c *textCursor) line(i int) int64 { return c.lines[i] }

func (c *textCursor) mark() (mark, bool) {
	return mark{Byte: c.text.offset, Line: c.text.number}, c.seekable
}

func (c *textCursor) next(n int64, keep bool) (passed int64, err error) {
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
func failRow(columns []column, problem string) {
	for _, c := range columns {
		c.fail(problem)
		c.faults[len(c.faults)-1].Column = ""
	}
}

// Names reads a text file that has a name on each line. It leaves out blank
// lines and the space around names.
func Names(ctx context.Context, location string) ([]string, error) {
	p, err := statPart(ctx, location)
	if err != nil {
		return nil, err
	} else if p == nil {
		return nil, refuse("there is no such file").in(location)
	}
	f, err := openFile(ctx, p)
	if err != nil {
		return nil, err
	}
	defer f.close()
	var names []string
	err = f.guard(func() error {
		p, err := packingOf(f)
		if err != nil {
			return err
		}
		l, err := openLines(f, p, 0, f.size)
		for size := 0; err == nil; {
			var line string
			if line, err = l.next(); !isBlank(line) {
				names, size = append(names, strings.TrimSpace(line)), size+len(line)
			}
			if len(names) > maxNames || size > maxLine {
				return refuse("the list is over the limit of %d names or %d bytes", maxNames, maxLine)
			}
		}
		switch {
		case l == nil || !errors.Is(err, io.EOF):
			return err
		case names == nil:
			return refuse("the file holds no names")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}
