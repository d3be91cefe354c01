package text

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// FuzzRecords compares our splitting with encoding/csv, wherever that accepts the text.
func FuzzRecords(f *testing.F) {
	f.Add("a,\"b\"\"\n,\",\n\"\",c")
	f.Fuzz(func(t *testing.T, text string) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord = -1
		want, err := reader.ReadAll()
		queue := strings.Split(text, "\n")
		if err != nil || strings.Contains(text, "\r") || slices.ContainsFunc(queue, func(line string) bool { return line != "" && isBlank(line) }) {
			return
		}
		var got [][]string
		for r := (records{lines: &lines{queue: queue}, delimiter: ','}); ; {
			record, err := r.next()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			got = append(got, slices.Clone(record))
		}
		same(t, "records", got, want)
	})
}

// FuzzElements compares our splitting of an array with encoding/json, whatever the size of the reads.
func FuzzElements(f *testing.F) {
	f.Add(` [{"a": "]\\", "b\"": [1, {}]}, [2, [3]] ,{}] `)
	f.Fuzz(func(t *testing.T, text string) {
		var got, want []json.RawMessage
		s := bufio.NewScanner(iotest.OneByteReader(strings.NewReader(text)))
		for s.Split((&arraySplitter{expected: "["}).split); s.Scan(); {
			got = append(got, slices.Clone(s.Bytes()))
		}
		scalar := func(element json.RawMessage) bool { return element[0] != '{' && element[0] != '[' }
		if json.Unmarshal([]byte(text), &want) == nil && len(want) > 0 && !slices.ContainsFunc(want, scalar) && len(text) < bufio.MaxScanTokenSize {
			same(t, "error", s.Err(), nil)
			same(t, "elements", got, want)
		}
	})
}

// FuzzJSON compares our splitting with encoding/json in the same way.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1e3, -0.5], "b\"": {"c": "]\\"}, "d": null }`)
	f.Fuzz(func(t *testing.T, line string) {
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(line), &want) != nil || want == nil || !utf8.ValidString(line) {
			return
		}
		got := map[string]json.RawMessage{}
		same(t, "problem", walkJSON(line, func(key, value string) bool { got[key] = []byte(value); return false }), "")
		same(t, "members", got, want)
		for _, value := range want {
			var numbers, parsed []float64
			if json.Unmarshal(value, &numbers) == nil && len(numbers) > 0 && !strings.Contains(string(value), "null") {
				same(t, "problem", columnar.ParseVector(string(value), func(x float64) { parsed = append(parsed, x) }), "")
				same(t, "vector", parsed, numbers)
			}
		}
	})
}
