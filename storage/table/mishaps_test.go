package table_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

func mishap(name string) string { return filepath.Join("testdata/mishaps", name) }

func TestMishapsAreRead(t *testing.T) {
	type reading struct {
		Vector, SecondID string
		Rows, Dims       int
		SecondRowStarts  string
	}
	for name, want := range map[string]reading{
		"vector-as-text.parquet": {"embedding", "1", 40, 8, "0.3646"},
		"search-hits.jsonl":      {"_source.vec", "", 40, 8, "0.3646"},
		"batch-output.jsonl":     {"response.body.data.embedding", "batch_req_1", 40, 8, "0.3646"},
		"words.vec":              {"vector", "wba", 40, 8, "0.3646"},
		"pipes.csv":              {"vec", "1", 40, 8, "0.3646"},
		"array-per-item.npz":     {"array", "img_1", 40, 16, "-0.1166"},
		"list-view.arrow":        {"embedding", "", 200, 8, "-0.7037"},
	} {
		t.Run(name, func(t *testing.T) {
			schema, c := Must(Open(t.Context(), mishap(name), Options{})).Schema(), MustLoad(t, mishap(name), Options{})
			Same(t, "reading", reading{schema.Vector, append(c.ID, "", "")[1], len(c.Rows), schema.Dims, fmt.Sprintf("%.4f", c.Embedding[1][0])}, want)
			splitsAgree(t, mishap(name), Options{}, 7)
		})
	}
}

func TestChoosingAmongLists(t *testing.T) {
	const short, long = "[1, 2]", "[1, 2, 3, 4, 5]"
	for _, c := range []struct{ members, vector, caveat string }{
		{`"bbox": SHORT, "clip": LONG`, "clip", ""},
		{`"clip": LONG, "embedding_model": "vit"`, "clip", ""},
		{`"bbox": SHORT, "clip": "1 2 3 4 5"`, "clip", ""},
		{`"tokens": LONG, "embedding": LONG`, "embedding", `"tokens", "embedding"`},
		{`"tokens": LONG, "embedding": SHORT`, "embedding", `"tokens", "embedding"`},
		{`"tokens": LONG, "embedding": "1 2 3 4 5"`, "embedding", `"tokens", "embedding"`},
		{`"meta": {"tokens": LONG}, "clip": LONG`, "clip", `"meta.tokens", "clip"`},
		{`"bbox": SHORT, "embedding": "AACAPwAAAEA="`, "bbox", `"embedding" does not hold lists`},
		{`"clip": LONG, "dino": LONG`, "", `could hold the vectors: "clip", "dino"`},
	} {
		line := "{" + strings.NewReplacer("SHORT", short, "LONG", long).Replace(c.members) + "}\n"
		table, err := Open(t.Context(), Save(t, "a.jsonl", line+line), Options{})
		if c.vector == "" {
			Refused(t, err, c.caveat)
		} else if got := Must(table, err).Caveats().VectorChoice; table.Schema().Vector != c.vector || !strings.Contains(got, c.caveat) || c.caveat == "" && got != "" {
			t.Errorf("%s: chose %q, with the caveat %q", c.members, table.Schema().Vector, got)
		}
	}
}

func TestSeveralAxesAreNoted(t *testing.T) {
	type row struct {
		Vector [][]float32 `parquet:"v,list" parquet-element:",list"`
	}
	nested := func(outer int32) []arrow.Field {
		return []arrow.Field{{Name: "v", Type: arrow.FixedSizeListOf(outer, arrow.ListOf(arrow.PrimitiveTypes.Float32))}}
	}
	for name, data := range (Files{
		"a.npy":      NPY("|u1", "1, 2, 2", false, "1234"),
		"a.parquet":  ParquetOf([]row{{[][]float32{{1, 2}, {3, 4}}}}),
		"a.arrows":   ArrowOf(nested(2), []string{`[{"v": [[1, 2], [3, 4]]}]`}),
		"a.jsonl":    `{"v": [[1, 2], [3, 4]]}`,
		"a.csv":      "id,v\na,\"[[1, 2], [3, 4]]\"\n",
		"one.npy":    NPY("|u1", "1, 1, 4", false, "1234"),
		"one.arrows": ArrowOf(nested(1), []string{`[{"v": [[1, 2, 3, 4]]}]`}),
		"one.jsonl":  `{"v": [[1, 2, 3, 4]]}`,
	}) {
		got := Must(Open(t.Context(), Save(t, name, data), Options{})).Caveats().Flattened
		Same(t, name+" is noted", strings.Contains(got, "all 4 numbers"), !strings.HasPrefix(name, "one"))
	}
}

func TestIDsOfBothTablesMustAgree(t *testing.T) {
	_, err := Load(t, mishap("metadata-order/emb.parquet"), Options{Metadata: mishap("metadata-order/meta.csv"), SkipBadRows: true})
	Refused(t, err, "meta.csv: row 0,", `"d33"`, `"d0"`, "sort both")

	want, files := Large()
	data, lines := Save(t, "a.parquet", files["a.parquet"]), []string{"id,label\n"}
	for _, row := range want.Rows {
		lines = append(lines, fmt.Sprintf("row-%d,a\n", row))
	}
	lines[9001], lines[9002] = lines[9002], lines[9001]
	swapped := Options{Metadata: Save(t, "m.csv", strings.Join(lines, ""))}
	got, splits := scanSplits(t, Must(Open(t.Context(), data, swapped)), 3000)
	if !strings.Contains(got.Failure, `row 9000, column "id": the id is "row-9001"`) || len(splits) < 2 {
		t.Errorf("%d splits gave %q", len(splits), got.Failure)
	}

	// Formats respell numbers, and a missing id contradicts nothing.
	vectors := Save(t, "a.csv", "id,x0,x1\n7,1,2\n8,1,2\n9,1,2\n9007199254740993,1,2\n")
	Same(t, "labels", MustLoad(t, vectors, Options{Metadata: Save(t, "m.csv", "id,label\n7.0,a\n008,b\n,c\n9007199254740993,d\n")}).Label, []string{"a", "b", "c", "d"})
	_, err = Load(t, vectors, Options{Metadata: Save(t, "m.csv", "id,label\n7,a\n8,b\n9,c\n9007199254740992,d\n")})
	Refused(t, err, "row 3")
}

func TestUnevenPartsAreNoted(t *testing.T) {
	labels := func(n int) string { return "label\n" + strings.Repeat("a\n", n) }
	for ending, vectors := range map[string]func(int) string{
		".npy": func(n int) string { return NPY("|u1", fmt.Sprint(n, ", 2"), false, strings.Repeat("12", n)) },
		".csv": func(n int) string { return "x0,x1\n" + strings.Repeat("1,2\n", n) },
	} {
		data := Files{"0" + ending: vectors(2), "1" + ending: vectors(0), "2" + ending: vectors(3)}.Write(t)
		for _, c := range []struct {
			metadata Files
			uneven   bool
		}{
			{Files{"a.csv": labels(3), "b.csv": labels(2)}, true},
			{Files{"a.csv": labels(2), "b.csv": labels(3)}, false},
			{Files{"a.csv": labels(5), "b.csv": labels(0)}, false},
			{Files{"a.csv": labels(5)}, false},
		} {
			opts := Options{Metadata: c.metadata.Write(t)}
			got := Must(Open(t.Context(), data, opts)).Caveats().UnevenParts
			if c.uneven && !strings.Contains(got, `"0`+ending+`" has 2 rows, and "a.csv" has 3`) || !c.uneven && got != "" {
				t.Errorf("%s with %q: got %q", ending, c.metadata, got)
			}
			Same(t, "rows", len(MustLoad(t, data, opts).Label), 5)
		}
	}
}
