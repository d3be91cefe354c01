package table

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// fuzzFile checks that any file gives sound rows or an *Error. The parsers that
// are ours from the first byte must not even need their panics recovered.
func fuzzFile(f *testing.F, name string, mayRecover bool, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	path := filepath.Join(f.TempDir(), name)
	f.Fuzz(func(t *testing.T, data []byte) {
		check(os.WriteFile(path, data, 0o644))
		got, err := load(t, path, Options{SkipBadRows: true})
		if err != nil {
			refused(t, err)
			if !mayRecover && strings.Contains(err.Error(), "runtime error") {
				t.Error(err)
			}
		}
		if len(got.Embedding) != len(got.Rows) || got.ID != nil && len(got.ID) != len(got.Rows) || !slices.IsSorted(got.Rows) {
			t.Errorf("the columns are out of step: %+v", got)
		}
		if slices.ContainsFunc(slices.Concat(got.Embedding...), func(x float64) bool { return !(math.Abs(x) <= 1e15) }) {
			t.Errorf("a value is out of range: %v", got.Embedding)
		}
	})
}

func FuzzText(f *testing.F) {
	fuzzFile(f, "a.txt", false, "title\n,id,x0,x1,label\n0,a,1,2,\"b\"\n", "0,5;1,5\n2;3\n;\n", "id\tv\na\t\"[1 2\n3]\"\n", "# a b\n1 2.5\n", "0,1\n.5,1\nTotal,1\n",
		`{"id":"\u00e9","v":[1,null],"o":{}}`+"\n[1,2]")
}

func FuzzArrays(f *testing.F) {
	fuzzFile(f, "a.npy", false, npy(">f2", "2, 1, 2", true, "12345678"), npz(0, files{"x": npy("<i2", "1, 2", false, "1234"), "id": npy("<U1", "1,", false, "a\x00\x00\x00")}))
}

func FuzzSafetensors(f *testing.F) {
	fuzzFile(f, "a.safetensors", false, safetensors(`{"x":{"dtype":"BF16","shape":[1,2],"data_offsets":[0,4]}}`, "1234"))
}

func FuzzVecs(f *testing.F) { fuzzFile(f, "a.fvecs", false, little([]int32{1, 2, 1, 3})) }

func FuzzParquet(f *testing.F) {
	fuzzFile(f, "a.parquet", true, parquetOf([]record{{"a", []float32{1, 2}}}), fixture("codec_lz4.parquet"), fixture("duckdb_v2.parquet"), fixture("delta_byte_array_ids.parquet"))
}

func FuzzArrow(f *testing.F) {
	fuzzFile(f, "a.arrow", true, fixture("polars_categorical_zstd.arrow"), fixture("polars_categorical_stream.arrows"), fixture("feather_lz4_default.feather"))
}

// FuzzRecords holds our splitting against encoding/csv, wherever that accepts the text.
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
			}
			got = append(got, slices.Clone(must(record, err)))
		}
		same(t, "records", got, want)
	})
}

// FuzzJSON holds our splitting against encoding/json in the same way.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1e3, -0.5], "b\"": {"c": "]\\"}, "d": null }`)
	f.Fuzz(func(t *testing.T, line string) {
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(line), &want) != nil || want == nil || !utf8.ValidString(line) {
			return
		}
		got := map[string]json.RawMessage{}
		same(t, "problem", splitJSON(line, func(key, value string) { got[key] = []byte(value) }), "")
		same(t, "members", got, want)
		for _, value := range want {
			var numbers, parsed []float64
			if json.Unmarshal(value, &numbers) == nil && len(numbers) > 0 && !strings.Contains(string(value), "null") {
				same(t, "problem", parseVector(string(value), func(x float64) { parsed = append(parsed, x) }), "")
				same(t, "vector", parsed, numbers)
			}
		}
	})
}
