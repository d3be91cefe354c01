package text

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// GzipMagic starts a gzipped file.
const GzipMagic = "\x1f\x8b"

// lines reads the lines of a text file, whether they end in LF, CRLF or CR.
type lines struct {
	scanner  *bufio.Scanner // nil if all is in queue
	queue    []string       // read ahead
	number   int64          // of the last one returned, from 1
	filledAt int64          // the line at which onlyLeft last stopped

	// If mayBeArray is set before the first read and the text is a JSON array, its elements are the lines.
	mayBeArray bool
	array      *arraySplitter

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
	gzippedText
)

const utf8Mark = "\ufeff"

func (p packing) seekable() bool { return p <= markedUTF8 }

func packingOf(f *input.File) (packing, error) {
	head, err := f.Bytes(0, min(f.Size, 3))
	switch start := string(head); {
	case strings.HasPrefix(start, GzipMagic):
		return gzippedText, err
	case strings.HasPrefix(start, "\xff\xfe"), strings.HasPrefix(start, "\xfe\xff"):
		return markedUTF16, err
	case start == utf8Mark:
		return markedUTF8, err
	}
	return plainUTF8, err
}

// openLines reads the lines that start at byte from or later, which must be 0
// unless p is seekable. About the expected number of bytes will be read.
func openLines(f *input.File, p packing, from, expected int64) (*lines, error) {
	start := max(from-1, 0) // a line starts at from if the byte before ends one
	room := int(min(f.Size+16, 64<<10))
	stream := f.Stream(start, f.Size-start, expected)
	f.OnClose(stream)
	buffered := bufio.NewReaderSize(stream, room)
	var r io.Reader = buffered
	var err error
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	switch {
	case from > 0:
		var skipped int64
		skipped, err = skipLine(buffered)
		start, decoder = start+skipped, encoding.UTF8Validator
	case p == markedUTF8:
		start = int64(len(utf8Mark))
	case p == gzippedText:
		r, err = gzip.NewReader(r)
	}
	if err != nil {
		return nil, err
	}
	s := bufio.NewScanner(transform.NewReader(r, decoder))
	l := &lines{scanner: s, offset: start, scanned: start}
	s.Buffer(make([]byte, room), refusal.MaxLine)
	searched := 0 // so that a long line is not searched again with each read
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if l.mayBeArray {
			starts, sure := startsArray(data)
			if !sure && !atEOF && len(data) < 4<<10 {
				return 0, nil, nil
			}
			if l.mayBeArray = false; starts {
				l.array = &arraySplitter{expected: "["}
			}
		}
		if l.array != nil {
			advance, element, err := l.array.split(data, atEOF)
			l.scanned += int64(advance)
			return advance, element, err
		}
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
	for ended := false; skipped <= refusal.MaxLine+1; skipped++ {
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
	return 0, format.ErrCut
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

// nextFilled is next for the lines that are not blank.
func (l *lines) nextFilled() (line string, err error) {
	for err == nil && isBlank(line) {
		line, err = l.next()
	}
	return line, err
}

// start returns the line of the file on which the last one scanned starts.
func (l *lines) start() int64 {
	if l.array != nil {
		return l.array.line
	}
	return l.number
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
	if l.array != nil {
		number = l.array.newlines + 1
	}
	notText := func(why string) error {
		return refusal.New("%s, so the file is neither UTF-8 text nor in a binary format that is supported", why).OnLine(number).
			Advise("if it is text, save it as UTF-8; otherwise export it as Parquet, or with numpy.save")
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
		return "", refusal.New("the line is over the limit of %d bytes", refusal.MaxLine).OnLine(number)
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return "", notText("there is a byte that UTF-8 does not allow")
	default:
		return "", err
	}
}

const sampleSize = 256 << 10

// HeadSize is how much of a file's start is usually read to open it.
const HeadSize = sampleSize + 16<<10

// sample returns the first lines, which next will still return, and whether they are all.
func (l *lines) sample() (sample []string, whole bool, err error) {
	for size := 0; size < sampleSize || len(l.queue) < 40 && size < refusal.MaxLine/4; {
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
