package table_test

import (
	"testing"

	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

func TestCSVOverrides(t *testing.T) {
	for name, c := range map[string]struct {
		data string
		csv  CSV
		want [][]float64
	}{
		"a rare delimiter":     {"x0:x1\n1.5:2\n3:4\n", CSV{Delimiter: ":"}, [][]float64{{1.5, 2}, {3, 4}}},
		"commas in the header": {"x0;x1;a,b,c\n1,5;2,5;a\n3,5;4,5;b\n", CSV{Delimiter: "semicolon"}, [][]float64{{1.5, 2.5}, {3.5, 4.5}}},
		"spaces":               {"1,5 2,5\n3,5 4,5\n", CSV{Delimiter: "space", Decimal: "comma"}, [][]float64{{1.5, 2.5}, {3.5, 4.5}}},
		"one cell":             {"1,2,3,4\n5,6,7,8\n", CSV{Delimiter: "none"}, [][]float64{{1, 2, 3, 4}, {5, 6, 7, 8}}},
		"a numbered header":    {"0,1\n5,1\n", CSV{Header: new(true)}, [][]float64{{5, 1}}},
		"a header from 1":      {"1,2\n0.5,1.5\n", CSV{Header: new(true)}, [][]float64{{0.5, 1.5}}},
		"a row that counts":    {"0,1\n0.5,1.5\n", CSV{Header: new(false)}, [][]float64{{0, 1}, {0.5, 1.5}}},
		"three decimals":       {"x0\tx1\n1,250\t2,500\n", CSV{Decimal: ","}, [][]float64{{1.25, 2.5}}},
		"commas in a vector":   {"id;v\na;[0,5 1,5]\nb;0,5|2\n", CSV{Decimal: "comma"}, [][]float64{{0.5, 1.5}, {0.5, 2}}},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := scanSplits(t, Must(Open(t.Context(), Save(t, "a.csv", c.data), Options{CSV: c.csv})), 1)
			Same(t, got.Failure+" vectors", got.Contents.Embedding, c.want)
		})
	}
}

func TestCSVOverridesDescribeOneTable(t *testing.T) {
	labels := Options{Metadata: Save(t, "m.csv", "tench, Tinca\ncat, tabby\n"), CSV: CSV{Delimiter: "none"}}
	for name, data := range (Files{"a.npy": NPY("|u1", "2, 2", false, "1234"), "a.json": "[[1, 2], [3, 4]]"}) {
		Same(t, name, MustLoad(t, Save(t, name, data), labels).Label, []string{"tench, Tinca", "cat, tabby"})
	}
	both := Options{Metadata: Save(t, "m.csv", "id,label\na,b\n"), CSV: CSV{Delimiter: ":", Header: new(false)}}
	Same(t, "table", MustLoad(t, Save(t, "a.csv", "1.5:2\n"), both), Contents{Rows: []int64{0}, Embedding: [][]float64{{1.5, 2}}, ID: []string{"a"}, Label: []string{"b"}})
}

func TestCSVErrorsNameTheOverrides(t *testing.T) {
	vectors := Save(t, "a.npy", NPY("|u1", "2, 2", false, "1234"))
	for _, c := range []struct {
		data     string
		metadata bool
		csv      CSV
		want     string
	}{
		{data: "x0:x1\n1:2\n", want: "--set data.csv.delimiter=none --set data.csv.header=true --set data.csv.decimal=point"},
		{data: "x0,x1\n1,2\n1,2\n1\n", want: "data.csv.delimiter is comma"},
		{data: "0,1,2\n5,1,7\n", want: "--set data.csv.header=true or --set data.csv.header=false"},
		{data: "x0\tx1\n1\t2\n1\t2\n1,250\t2\n", want: "--set data.csv.decimal=comma"},
		{data: "x0;x1\n1,5;2,5\n1.5;2\n", want: "--set data.csv.decimal=point"},
		{data: "tench, Tinca\ncat, tabby\n", metadata: true, csv: CSV{Header: new(false)}, want: "--set data.csv.delimiter=none"},
		{data: "species\ncat\ndog\n", metadata: true, want: "data.csv.header=false"},
		{data: "1,2\n", csv: CSV{Delimiter: "tabs"}, want: `data.csv.delimiter cannot be "tabs"`},
		{data: "1,2\n", csv: CSV{Decimal: "dot"}, want: `data.csv.decimal cannot be "dot"`},
	} {
		path, opts := Save(t, "a.csv", c.data), Options{CSV: c.csv}
		if c.metadata {
			path, opts.Metadata = vectors, path
		}
		_, err := Load(t, path, opts)
		t.Run(c.want, func(t *testing.T) { Refused(t, err, c.want) })
	}
}
