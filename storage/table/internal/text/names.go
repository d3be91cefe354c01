package text

import (
	"errors"
	"io"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// Names returns the lines of f that are not blank, without the space around them.
func Names(f *input.File) (names []string, err error) {
	p, err := packingOf(f)
	if err != nil {
		return nil, err
	}
	l, err := openLines(f, p, 0, f.Size)
	if err != nil {
		return nil, err
	}
	for size := 0; len(names) <= refusal.MaxNames && size <= refusal.MaxLine; {
		switch line, err := l.next(); {
		case errors.Is(err, io.EOF) && names == nil:
			return nil, refusal.New("the file holds no names")
		case errors.Is(err, io.EOF):
			return names, nil
		case err != nil:
			return nil, err
		case !isBlank(line):
			names, size = append(names, strings.TrimSpace(line)), size+len(line)
		}
	}
	return nil, refusal.New("the list is over the limit of %d names or %d bytes", refusal.MaxNames, refusal.MaxLine)
}
