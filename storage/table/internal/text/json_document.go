package text

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// startsArray reports whether text begins with an array of objects or of
// arrays. It is not sure until it has seen two characters.
func startsArray(text []byte) (starts, sure bool) {
	rest, ok := bytes.CutPrefix(bytes.TrimLeft(text, jsonSpace), []byte("["))
	if ok {
		rest = bytes.TrimLeft(rest, jsonSpace)
	}
	return ok && len(rest) > 0 && (rest[0] == '{' || rest[0] == '['), len(rest) > 0
}

// An arraySplitter cuts a JSON array into its elements, which then stand in for
// lines. It looks only at brackets and strings. Arrays of one element may follow
// one another, as they do in JSON Lines of vectors with the shape (1, d).
type arraySplitter struct {
	expected string // the characters that may come next between elements
	elements int    // in the current array
	repeated bool   // another array came before this one

	element valueSearch // for the end of the one that starts the data

	newlines, line int64 // passed so far, and the line on which the last element starts
}

// split is a [bufio.SplitFunc].
func (a *arraySplitter) split(data []byte, atEOF bool) (advance int, element []byte, err error) {
	for ; a.element.searched == 0 && advance < len(data); advance++ {
		c := data[advance]
		if c == '\n' {
			a.newlines++
		}
		if strings.IndexByte(jsonSpace, c) >= 0 {
			continue
		}
		if strings.IndexByte(a.expected, c) < 0 {
			return 0, nil, refusal.New("the JSON has %s where an array of objects, or of arrays of numbers, cannot", refusal.Quote(data[advance:])).
				OnLine(a.newlines + 1).Advise(writeRecords)
		}
		if a.expected == "{[" {
			break
		}
		a.pass(c)
	}
	if end := endOfValue(&a.element, data[advance:]); end > 0 {
		element = data[advance:][:end]
		a.line, a.newlines = a.newlines+1, a.newlines+int64(bytes.Count(element, []byte("\n")))
		if a.expected, a.elements = ",]", a.elements+1; a.repeated {
			a.expected = "]"
		}
		return advance + end, element, nil
	}
	if atEOF && a.expected != "" && a.expected != "[" {
		return 0, nil, fmt.Errorf("%w, before its JSON array is closed", refusal.ErrTruncated)
	}
	return advance, nil, nil
}

// pass moves over a bracket or a comma of the array itself.
func (a *arraySplitter) pass(c byte) {
	switch {
	case c != ']':
		a.expected = "{["
	case a.elements == 1:
		a.expected, a.elements, a.repeated = "[", 0, true
	default:
		a.expected = ""
	}
}

const writeRecords = `write an array of records, as pandas does with to_json(orient="records"), or a record on each line`

// refuseDocument refuses a file that is one JSON object with a whole table in it, which would pass for one row.
func refuseDocument(sample []string, ext string, h format.Hints) error {
	sample = slices.DeleteFunc(slices.Clone(sample), isBlank)
	first := strings.TrimSpace(sample[0])
	manyRows := strings.Count(first, "[") > 2 || strings.Contains(first, `"1":`)
	tableOnOneLine := manyRows && h.Alone && len(sample) == 1 && !slices.Contains(jsonLines, ext)
	switch {
	case first != "{" && !tableOnOneLine:
		return nil
	case slices.ContainsFunc(sample[:min(len(sample), 2)], func(line string) bool { return strings.Contains(line, `"embedding_dict":`) }):
		return refusal.New("the file is a LlamaIndex vector store").
			Advise(`export it in Python: numpy.savez("vectors.npz", **json.load(open(path))["embedding_dict"])`)
	}
	return refusal.New("the file is one JSON document that is not an array of records").Advise(writeRecords)
}
