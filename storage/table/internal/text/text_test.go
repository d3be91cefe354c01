package text_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/embaudit/embaudit/storage/table"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
	"github.com/embaudit/embaudit/storage/table/internal/text"
)

func TestTextForms(t *testing.T) {
	const plain = "id,x0,x1,x2,label\n007,0.5,-1.25,2,café\n1e3,3,0.125,4.5,dog\nb,-7.5,8,0.25,cat\n"
	const bare = "0.5,-1.25,2\n3,0.125,4.5\n-7.5,8,0.25\n"
	replace := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	vectors := func(cells ...string) string {
		return "id,v,label\n007," + cells[0] + ",café\n1e3," + cells[1] + ",dog\nb," + cells[2] + ",cat\n"
	}
	const lines = `{"id": "007", "v": [0.5, -1.25, 2], "label": "caf\u00e9", "other": NaN}
{"label":"dog","more":{"a":["}\""]},"v":[3,0.125,45e-1],"id":1e3}

{"id": "b", "v": "[-7.5, 8, 0.25]", "label": "cat", "tags": ["x"]}`

	named := Files{
		"plain.csv":           plain,
		"bom.csv":             "\ufeff" + plain,
		"utf16.txt":           Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(plain, ",", "\t"))),
		"crlf.csv":            replace(plain, "\n", "\r\n"),
		"cr.csv":              replace(plain, "\n", "\r"),
		"unended.csv":         strings.TrimSpace(plain),
		"blank lines.csv":     "\n" + replace(plain, "\n", "\n\n ,,,,\n"),
		"semicolons.csv":      replace(plain, ",", ";", ".", ","),
		"pipes.csv":           replace(plain, ",", "|"),
		"padded.csv":          replace(plain, ",", ", "),
		"trailing.csv":        replace(plain, "\n", ",\n"),
		"title.csv":           "Export of 2024, final\nsep=,\n\n" + plain,
		"padded title.csv":    "Export,,,,\n,,,,\n" + plain,
		"upper.csv":           replace(plain, "id", "ID", "x", "X", "label", "Label"),
		"numbered.csv":        replace(plain, "x", ""),
		"headerless.csv":      strings.TrimPrefix(plain, "id,x0,x1,x2,label\n"),
		"quoted.csv":          `"` + replace(strings.TrimSpace(plain), ",", `","`, "\n", "\"\n\"") + `"`,
		"index.csv":           replace(plain, "id,", ",id,", "007", "0,007", "1e3", "1,1e3", "b,", "2,b,"),
		"r.csv":               replace(plain, "007", `"1",007`, "1e3", `"2",1e3`, "b,", `"3",b,`),
		"r.txt":               replace(plain, ",", " ", "id", `"id"`, "x0", `"x0"`, "label", `"label"`, "007", `"1" "007"`, "1e3", `"2" "1e3"`, "b,", `"3" "b" `, "dog", `"dog"`),
		"spaced labels.csv":   replace(plain, "café", " café", "dog", "\"dog \"", "cat", "\u00a0cat\t"),
		"spaced labels.jsonl": replace(lines, "dog", " dog "),
		"shuffled.csv":        "x2,label,x0,id,x1,\n2,café,0.5,007,-1.25,0\n4.5,dog,3,1e3,0.125,1\n0.25,cat,-7.5,b,8,2\n",
		"json.csv":            vectors(`"[0.5, -1.25, 2]"`, `"[3,0.125,4.5]"`, `"[[-7.5, 8, 0.25]]"`),
		"numpy.csv":           vectors("\"[ 0.5  -1.25\n  2.  ]\"", `"array([3., 0.125, 4.5], dtype=float32)"`, `"[np.float32(-7.5), np.float32(8.0), np.float32(0.25)]"`),
		"others.csv":          vectors(`"{0.5,-1.25,2}"`, `"(3, 0.125, 4.5)"`, `"tensor([−7.5, 8, 0.25])"`),
		"a.csv.gz":            Gzipped(plain),
		"a.jsonl":             lines,
		"array.json":          "[" + replace(lines, "NaN}", "NaN},", "1e3}", "1e3},") + "]",
		"array.txt.gz":        Gzipped("\ufeff [\r\n" + replace(lines, "NaN}", "NaN},", "1e3}", "1e3},", ", ", ",\r\n\t") + "\r\n]\r\n"),
		"piped.csv":           replace(vectors("0.5|-1.25|2", "3|0.125|4.5", "-7.5|8|0.25"), ",", ";", "id,v", "id;vec"),
		"a.json.gz":           Gzipped("\ufeff" + replace(lines, "\n", "\r\n")),
	}
	named["headerless.csv"] = replace(named["headerless.csv"], "007", "x007", "1e3", "x1e3")
	unnamed := Files{
		"bare.csv":       bare,
		"bare.tsv":       replace(bare, ",", "\t") + "\t\t\n\t\t\n",
		"savetxt.txt":    "# a comment\n" + replace(bare, ",", "  "),
		"header.txt":     "# x0 x1 x2\n" + replace(bare, ",", " "),
		"commas.tsv":     replace(bare, ",", "\t", ".", ","),
		"titled.csv":     "My vectors\n" + bare,
		"pandas.csv":     "0,1,2\n" + bare,
		"index.csv":      ",0,1,2\n0,0.5,-1.25,2\n1,3,0.125,4.5\n2,-7.5,8,0.25\n",
		"bare index.csv": "0,0.5,-1.25,2\n1,3,0.125,4.5\n2,-7.5,8,0.25\n",
		"r.txt":          `"V1" "V2" "V3"` + "\n\"1\" 0.5 -1.25 2\n\"2\" 3 0.125 4.5\n\"3\" -7.5 8 0.25\n",
		"arrays.json":    "[[0.5,-1.25,2], [3,0.125,4.5],\n[-7.5,8,0.25]]",
		"batches.jsonl":  "[[0.5,-1.25,2]]\n[[3,0.125,4.5]]\n[[-7.5,8,0.25]]\n",
		"arrays.jsonl":   "[0.5,-1.25,2]\n[3,0.125,4.5]\n[\"-7.5\",8,0.25]\n",
	}
	want := Contents{Rows: []int64{0, 1, 2}, Embedding: [][]float64{{0.5, -1.25, 2}, {3, 0.125, 4.5}, {-7.5, 8, 0.25}}}
	for name, data := range unnamed {
		t.Run(name, func(t *testing.T) { Same(t, "table", MustLoad(t, Save(t, name, data), table.Options{}), want) })
	}
	want.Label = []string{"café", "dog", "cat"}
	for name, data := range named {
		if want.ID = []string{"007", "1e3", "b"}; name == "headerless.csv" {
			want.ID = []string{"x007", "x1e3", "b"}
		}
		t.Run(name, func(t *testing.T) { Same(t, "table", MustLoad(t, Save(t, name, data), table.Options{}), want) })
	}
}

func TestBadTextRows(t *testing.T) {
	const wide, lists, lines = "a0,a1,a2\n1.5,2,3\n", "id,v\na,\"[1.5,2,3]\"\n", "{\"v\":[1.5,2,3]}\n"
	for _, c := range []struct{ good, bad, cause string }{
		{wide, "1,,3", `line 3, column "a1": the cell is empty`},
		{wide, ",,", "the cell is empty"},
		{wide, "1,NA,3", `"NA" is not a number`},
		{wide, "1,nan,3", "NaN"},
		{wide, "1,1e999,3", "infinite"},
		{wide, "1,2", "has 2 cells where the table has 3"},
		{wide, "1,2,3,4", "has 4 cells"},
		{wide, `1,"1,234",3`, `"1,234" is not a number`},
		{"a0;a1;a2\n1,5;2,0;3\n", "1.234;2;3", "decimal commas"},
		{"1.5,2,3\n", "1,2", "has 2 cells"},
		{lists, "b,", "the vector is empty"},
		{lists, `b,"[1,,3]"`, "element 1 of the vector is empty"},
		{lists, `b,"[1,2]"`, "length 2 where the others have 3"},
		{lists, `b,"[1,2,3"`, "closing bracket"},
		{lists, `b,"[1,5 2]"`, "not all set apart alike"},
		{lines, `{"v":[1,null,3]}`, "element 1 of the vector is null"},
		{lines, `{"v":[1,NaN,3]}`, "element 1 of the vector is NaN"},
		{lines, `{"v":null}`, "the vector is null"},
		{lines, `{"w":1}`, "lacks this key"},
		{lines, `{"v":[1,2,3`, "not one complete JSON object"},
		{lines, `{"v":[1,2,3]}{"v":[1,2,3]}`, "not one complete JSON object"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			rows := strings.SplitAfter(c.good, "\n")
			path := Save(t, "a.txt", c.good+c.bad+"\n"+strings.Repeat(rows[len(rows)-2], 3))
			_, err := Load(t, path, table.Options{})
			Same(t, "row", RefusedWith(t, err, c.cause, "on_bad_row").Row, 1)
			got := MustLoad(t, path, table.Options{SkipBadRows: true})
			Same(t, "rows", [][]int64{got.Rows, got.Skipped}, [][]int64{{0, 2, 3, 4}, {1}})
		})
	}
}

func TestTextRefusals(t *testing.T) {
	for _, c := range []struct{ data, cause string }{
		{"", "no rows"},
		{"id,x0,x1\n", "no rows"},
		{"id,x0,x1\ncaf\xe9,1,2\n", "line 2: there is a byte that UTF-8 does not allow"},
		{"id,x0,x1\na\x00,1,2\n", "NUL"},
		{"x0,x1,label\n1,2,a\n3,4,\"b\n5,6,c\n", "line 3: a quote opens a cell"},
		{"id,x0,x1\na,1,2\nb,3,4\nTotal,4,6\n", "totals"},
		{"1,2\n0.5,1,2\n1.5,1,2\n2.5,1,2\n", "row 0, line 1"},
		{"0,1,2\n5,1,7\n", "could be a header"},
		{strings.Repeat("0.5,1.5,2.5,3\n0.5,1.5,2.5,7\n", 4), "whole numbers in column 4"},
		{"0.5,1.5,2.5,3\n0.5,1.5,2.5,7\n", "whole numbers in column 4"},
		{"0,71,0.5,1.5,2.5\n1,14,0.5,1.5,2.5\n2,33,0.5,1.5,2.5\n", "whole numbers in column 2"},
		{"id,x0,x1\na,b,1,2\nc,d,3,4\n", "line 1: the header names 3 columns, but the rows have 4 cells"},
		{"id,x0,x2\na,1,2\n", `the columns are "id", "x0", "x2"`},
		{"id,x0,x1,id\na,1,2,b\n", `more than one column is named "id"`},
		{"v,x0,x1\n\"[1,2]\",1,2\n", `"v", "x*"`},
		{"{\n\"v\": [1, 2]\n}", "one JSON document"},
		{`{"id": {"0": "a", "1": "b"}, "v": {"0": [1, 2], "1": [3, 4]}}`, `orient="records"`},
		{`[{"v": [1, 2]}, {"v": [3, 4]}`, "truncated"},
		{`[{"v": [1, 2]}, {"v": [3, `, "truncated"},
		{"[{\"v\": [1, 2]},\n7]", `line 2: the JSON has "7]"`},
		{"[[1, 2], [3, 4]]\n[[5, 6], [7, 8]]", "line 2: the JSON has"},
		{"[\n{\"v\":\n[1, 2]},\n{\"v\":\n[3, null]}]", "row 1, line 4"},
		{`{"data": [{"v": [1, 2]}]}` + "\n" + `{"data": [{"v": [1, 2]}, {"v": [3, 4]}]}`, `row 1, line 2: "data" holds several records`},
		{strings.Repeat("1,", refusal.MaxColumns+1), "columns, which is the limit"},
		{Gzipped(strings.Repeat("1", refusal.MaxLine+1)), "line 1: the line is over the limit"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			_, err := Load(t, Save(t, "a.txt", c.data), table.Options{})
			Refused(t, err, c.cause)
		})
	}
}

func TestMetadataForms(t *testing.T) {
	vectors := Save(t, "a.csv", "1.5,2\n3,4\n5,6\n")
	for name, c := range map[string]struct {
		data   string
		labels []string
	}{
		"projector.tsv": {"tench, Tinca\n\"Hi\" he said\n5\" disk, old\n", []string{"tench, Tinca", `"Hi" he said`, `5" disk, old`}},
		"numbers.txt":   {"07\n1\n2\n", []string{"07", "1", "2"}},
		"header.csv":    {"Label\n6\n\"\"\n\"a\n\"\"b\"\"\"\n", []string{"6", "", "a\n\"b\""}},
		"title.csv":     {"My labels\nn;label\n1;a\n2;b,c\n3;d\n", []string{"a", "b,c", "d"}},
		"nulls.csv":     {"label,preview\na,b\n,\nc,d\n,\n", []string{"a", "", "c"}},
		"a.jsonl":       {"{\"label\":true}\n{\"label\":null}\n{\"label\":2}\n", []string{"true", "", "2"}},
		"a.npy":         {NPY("<f4", "3,", false, Little([]float32{1, 0.1, -2})), []string{"1", "0.1", "-2"}},
	} {
		t.Run(name, func(t *testing.T) {
			Same(t, "labels", MustLoad(t, vectors, table.Options{Metadata: Save(t, name, c.data)}).Label, c.labels)
		})
	}
}

func TestSpacesRoundACell(t *testing.T) {
	path := Save(t, "a.csv", "id,x0,x1,label,city,colour\n a ,1,2, cat , Oslo , red \n")
	opened := Must(table.Open(t.Context(), path, table.Options{Texts: []string{"city"}, Columns: []string{"colour"}, Categorical: true}))
	var got []string
	for b, err := range opened.Scan(t.Context()) {
		Check(err)
		got = slices.Concat(got, b.IDs, b.Labels, b.Texts[0], b.Categories[0])
	}
	Same(t, "cells", got, []string{" a ", "cat", "Oslo", "red"})
}

func TestQuotesAreWordsInGloVe(t *testing.T) {
	path := Save(t, "glove.txt", "the 0.5 1.5\n\" 2.5 3.5\n\"\" 4.5 5.5\n")
	Same(t, "words", MustLoad(t, path, table.Options{}).ID, []string{"the", `"`, `""`})
}

func TestNames(t *testing.T) {
	for _, text := range []string{"007\ntabby cat, grey\ncafé\n", "\ufeff007\r\n\r\n tabby cat, grey \r\ncafé", Gzipped("007\rtabby cat, grey\rcafé\r")} {
		Same(t, "names", Must(table.Names(t.Context(), Save(t, "a.txt", text))), []string{"007", "tabby cat, grey", "café"})
	}
	for text, cause := range map[string]string{"  \n": "no names", "a\ncaf\xe9\n": "line 2", text.GzipMagic: "truncated"} {
		_, err := table.Names(t.Context(), Save(t, "a.txt", text))
		Refused(t, err, cause)
	}
	_, err := table.Names(t.Context(), t.TempDir())
	Refused(t, err, "no such file")
}

func FuzzCSV(f *testing.F) {
	FuzzFormat(f, text.CSV, "a.csv", "title\n,id,x0,x1,label\n0,a,1,2,\"b\"\n", "0,5;1,5\n2;3\n;\n", "id\tv\na\t\"[1 2\n3]\"\n", "# a b\n1 2.5\n", "0,1\n.5,1\nTotal,1\n",
		"id;v\r\na;0.5|1|2|3\r\nb;array([1, 2, 3, np.float32(4)])\r\n", "\xff\xfe1\x00,\x00.\x005\x00", Gzipped("1.5,2\n3,4\n"))
}

func FuzzJSONLines(f *testing.F) {
	FuzzFormat(f, text.JSONLines, "a.jsonl", `{"id":"\u00e9","v":[1,null],"o":{}}`+"\n[1,2]", `{"a":{"b":[{"v":"[1,2]"}]},"n":NaN}`+"\n\n"+`{"a":{"b":[{},{}]},"n":true}`)
}

func FuzzJSONArray(f *testing.F) {
	FuzzFormat(f, text.JSONLines, "a.json", `[{"id":"\"]","v":[1,2]},`+"\n"+`{"v":[3,4],"o":{"a":[]}}]`, "[\n[1,2],\n[3,4]\n]\n", "[[1,2]]\n[[3,4]]\n")
}

func FuzzWords(f *testing.F) { FuzzFormat(f, text.CSV, "a.vec", "3 2\nthe 0.5 1 \n\" 2 3\n7 -1 1e3\n") }
