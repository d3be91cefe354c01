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
}

func openLines(f *file) (*lines, error) {
	stream := f.stream(0, f.size)
	f.closers = append(f.closers, stream)
	buffered := bufio.NewReaderSize(stream, 64<<10)
	var r io.Reader = buffered
	if head, _ := buffered.Peek(len(gzipMagic)); string(head) == gzipMagic {
		var err error
		if r, err = gzip.NewReader(r); err != nil {
			return nil, err
		}
	}
	s := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(encoding.UTF8Validator)))
	s.Buffer(make([]byte, 64<<10), maxLine)
	searched := 0 // so that a long line is not searched again with each read
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := searched + lineEnd(data[searched:])
		switch rest := data[end:]; {
		case bytes.HasPrefix(rest, []byte("\r\n")):
			searched = 0
			return end + 2, data[:end], nil
		case len(rest) > 1 || len(rest) == 1 && (rest[0] == '\n' || atEOF):
			searched = 0
			return end + 1, data[:end], nil
		case atEOF && end > 0 && s.Err() == nil: // what a failed read cut short is no line
			searched = 0
			return end, data, nil
		}
		searched = end
		return 0, nil, nil
	})
	return &lines{scanner: s}, nil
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
	if len(l.queue) > 0 {
		line, l.queue = l.queue[0], l.queue[1:]
	} else if line, err = l.scan(l.number + 1); err != nil {
		return "", err
	}
	l.number++
	return line, nil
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

// sample returns the first lines, which next will still return, and whether they are all.
func (l *lines) sample() (sample []string, whole bool, err error) {
	for size := 0; size < 256<<10 || len(l.queue) < 40 && size < maxLine/4; {
		line, err := l.scan(int64(len(l.queue)) + 1)
		if errors.Is(err, io.EOF) {
			l.scanner = nil
			return l.queue, true, nil
		} else if err != nil {
			return nil, false, err
		}
		l.queue, size = append(l.queue, line), size+len(line)+16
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
			line, err := l.scan(l.filledAt)
			if errors.Is(err, io.EOF) {
				l.queue, l.scanner = nil, nil
				return true, nil
			} else if err != nil {
				return false, err
			}
			l.queue = append(l.queue, line)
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
	l, err := openLines(f)
	if err != nil {
		return nil, err
	}
	sample, whole, err := l.sample()
	if err != nil {
		return nil, err
	}
	ext := extension(f.location)
	for _, line := range sample {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		object := strings.HasPrefix(line, "{") && strings.HasSuffix(line, "}") && strings.Contains(line, `":`)
		list := strings.HasPrefix(line, "[") && (kindOfText(line, false) == kindVector || strings.HasPrefix(line, `[{"`))
		if object || list || ext == ".json" || ext == ".jsonl" || ext == ".ndjson" {
			return openJSONLines(l, sample)
		}
		break
	}
	return openCSV(l, sample, whole, ext, h)
}

// A textFile has its rows in records that must be read one by one.
type textFile struct {
	columns []field
	empty   bool
	// rows returns a function that passes a row, adds it to columns if keep is
	// set, and returns the line it starts on, or io.EOF.
	rows func(columns []column) func(keep bool) (int64, error)
}

func (t *textFile) fields() []field { return t.columns }

func (t *textFile) count([]column) (int64, error) {
	if t.empty {
		return 0, nil
	}
	return -1, nil
}

func (t *textFile) open(columns []column) (cursor, error) {
	return &textCursor{row: t.rows(columns)}, nil
}

type textCursor struct {
	row   func(keep bool) (int64, error)
	lines []int64 // on which the rows last kept start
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
		l, err := openLines(f)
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
