package table_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/storage"
	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

// oneRow returns a CSV file whose row has the given id.
func oneRow(id string) string { return "id,x0,x1\n" + id + ",1,2\n" }

func TestLayouts(t *testing.T) {
	a, b, c, stray := oneRow("a"), oneRow("b"), oneRow("c"), oneRow("stray")
	for name, l := range map[string]struct {
		path  string
		files Files
	}{
		"numbered":   {"", Files{"part-2.csv": a, "part-10.csv": b, "part-10a.csv.gz": Gzipped(c), "part-3.csv": "", "part-4.csv": "id,x0,x1\n"}},
		"clutter":    {"", Files{"1.csv": a, "2.csv": b, "z/3.csv": c, "README.md": "", "a.png": "", "info.json": "{}", "_SUCCESS": "", ".0.csv": stray, ".git/0.csv": stray, "_temporary/0.csv": stray}},
		"audit":      {"", Files{"1.csv": a + "b,1,2\nc,1,2\n", "out/run.json": "", "out/result.json": "", "out/prototypes.csv": stray, "out/audit/1/sample.arrow": ""}},
		"audit here": {"", Files{"1.csv": a + "b,1,2\nc,1,2\n", "run.json": "", "result.json": "", "criticisms.parquet": "", "audit/1/sample.arrow": ""}},
		"unfinished": {"", Files{"1.csv": a + "b,1,2\nc,1,2\n", "out/.embaudit.lock": "", "out/importance.csv": stray}},
		"no endings": {"", Files{"000000_0": a, "000001_0": b, "000002_0": c}},
		"glob":       {"x/*-{1,2,3}.csv", Files{"x/a-1.csv": a, "x/a-2.csv": b, "x/b-3.csv": c, "x/a-4.csv": stray, "x/y/a-1.csv": stray}},
		"deep glob":  {"**/*.csv", Files{"1.csv": a, "x/y/2.csv": b, "z/3.csv": c, "z/3.tsv": stray}},
		"folders":    {"day*", Files{"day1/1.csv": a, "day2/1.csv": b, "day2/2.csv": c, "day2/notes.md": "", "other/1.csv": stray}},
		"brackets":   {"[v1]/*.csv", Files{"[v1]/1.csv": a, "[v1]/2.csv": b, "[v1]/3.csv": c}},
		"saved":      {"", Files{"state.json": `{"_data_files": [{"filename": "1.csv"}]}`, "1.csv": a + "b,1,2\nc,1,2\n", "cache-1.csv": stray}},
		"projector":  {"", Files{"tensors.tsv": "1.5\t2\n1\t2\n1\t2\n", "metadata.tsv": "id\tn\na\t1\nb\t2\nc\t3\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			Same(t, "ids", MustLoad(t, filepath.Join(l.files.Write(t), l.path), Options{}).ID, []string{"a", "b", "c"})
		})
	}
}

func TestLayoutRefusals(t *testing.T) {
	matrix := func(dims int) string { return NPY("|u1", fmt.Sprint("1, ", dims), false, strings.Repeat("1", dims)) }
	for cause, l := range map[string]struct {
		path  string
		files Files
	}{
		"no such file":                   {"missing.npy", nil},
		"no file matches":                {"*.npy", Files{"a.csv": ""}},
		"holds no Parquet":               {"", Files{"a.png": ""}},
		"more than one format":           {"", Files{"a.csv": oneRow("a"), "a.npy": matrix(2)}},
		"Delta Lake":                     {"", Files{"a.parquet": "", "_delta_log/0.json": ""}},
		`"2.arrow", which is missing`:    {"", Files{"state.json": `{"_data_files": [{"filename": "2.arrow"}]}`}},
		"2.npy: its vectors have 3 dim":  {"", Files{"1.npy": matrix(2), "2.npy": matrix(3)}},
		"2.npy: the file is empty":       {"", Files{"1.npy": matrix(2), "2.npy": ""}},
		"2.csv: its vectors have 3 dim":  {"", Files{"1.csv": oneRow("a"), "2.csv": "id,x0,x1,x2\na,1,2,3\n"}},
		`2.csv: there is no column "id"`: {"", Files{"1.csv": oneRow("a"), "2.csv": "x0,x1\n1,2\n"}},
	} {
		t.Run(cause, func(t *testing.T) {
			_, err := Open(t.Context(), filepath.Join(l.files.Write(t), l.path), Options{})
			Refused(t, err, cause)
		})
	}
}

func TestPartitions(t *testing.T) {
	dir := Files{"w=0.5/label=a%2Fb/0.csv": oneRow("a"), "w=2/label=__HIVE_DEFAULT_PARTITION__/0.csv": oneRow("b")}.Write(t)
	got := MustLoad(t, dir, Options{Columns: []string{"w"}})
	Same(t, "labels", got.Label, []string{"a/b", ""})
	Same(t, "columns", got.Columns, [][]float64{{0.5, 2}})
}

func TestChoosingColumns(t *testing.T) {
	path := Save(t, "a.csv", "Key,class,text,v,e1,e0,p,q,fur\nk,c,hello,\"[1,2,3]\",5,4,6,7,yes\n")
	for _, c := range []struct {
		opts   Options
		schema Schema
		vector []float64
	}{
		{Options{Vector: "V", ID: "key", Label: "class", Preview: "text"}, Schema{Dims: 3, Vector: "v", ID: "Key", Label: "class", Preview: "text"}, []float64{1, 2, 3}},
		{Options{Vector: "e*"}, Schema{Dims: 2, Vector: "e*"}, []float64{4, 5}},
		{Options{Vector: "[pq]"}, Schema{Dims: 2, Vector: "[pq]"}, []float64{6, 7}},
		{Options{Vector: "*", Columns: []string{"fur", "q"}}, Schema{Dims: 3, Vector: "*"}, []float64{5, 4, 6}},
		{Options{Columns: []string{"e0", "e1"}}, Schema{Dims: 3, Vector: "v"}, []float64{1, 2, 3}},
		{Options{NoVector: true, Columns: []string{"fur"}}, Schema{}, nil},
	} {
		c.schema.Rows, c.schema.Files, c.schema.Bytes = -1, 1, Must(os.Stat(path)).Size()
		Same(t, "schema", Must(Open(t.Context(), path, c.opts)).Schema(), c.schema)
		if got := MustLoad(t, path, c.opts); c.vector != nil {
			Same(t, "vectors", got.Embedding, [][]float64{c.vector})
		} else {
			Same(t, "table", got, Contents{Rows: []int64{0}, Columns: [][]float64{{1}}})
		}
	}
	for cause, opts := range map[string]Options{
		`could hold the vectors: "v", "e*"`:        {},
		`no column matches "w"`:                    {Vector: "w"},
		`no column "name"; the columns are "Key",`: {Vector: "v", ID: "name"},
		`no column "tail"`:                         {Vector: "v", Columns: []string{"tail"}},
		`"v" cannot be the preview`:                {Vector: "e*", Preview: "v"},
		`"hello" is not a number`:                  {Vector: "v", Columns: []string{"text"}},
		`none of the metadata's columns`:           {Vector: "v", Metadata: Save(t, "m.csv", "name,kind\na,b\n")},
	} {
		_, err := Load(t, path, opts)
		Refused(t, err, cause)
	}
}

func TestFilesInStepWithMetadata(t *testing.T) {
	dir := Files{
		"0.npy":   NPY("<f4", "2, 2", false, Little([]float32{1, 2, 3, 4})),
		"1.npy":   NPY("<f4", "0, 2", false, ""),
		"2.npy":   NPY("<f8", "3, 2", false, Little([]float64{0.1, 6, 0, 0, 7, 8})),
		"m/0.csv": "id,w,preview\na,1,\nb,2,B\nc,3,C\n", "m/1.csv": "preview,w,id\nD,4,d\nE,5,e\n",
	}.Write(t)
	opts := Options{Metadata: filepath.Join(dir, "m"), Columns: []string{"w"}, NonZero: true}
	_, err := Load(t, dir, opts)
	Refused(t, err, "2.npy: row 3 (row 1 of this file)", "zero")

	opts.SkipBadRows = true
	table := Must(Open(t.Context(), dir, opts))
	all := Contents{Rows: []int64{0, 1, 2, 4}, Embedding: [][]float64{{1, 2}, {3, 4}, {0.1, 6}, {7, 8}}, ID: []string{"a", "b", "c", "e"}, Columns: [][]float64{{1, 2, 3, 5}}, Skipped: []int64{3}}
	Same(t, "scan", MustLoad(t, dir, opts), all)
	want := Contents{Rows: []int64{2, 4}, Embedding: [][]float64{{0.1, 6}, {7, 8}}, ID: []string{"c", "e"}, Columns: [][]float64{{3, 5}}, Skipped: []int64{3}}
	Same(t, "fetch", Must(Fetch(t, table, []int64{4, 2, 3, 2})), want)
	Same(t, "previews", Must(table.Previews(t.Context(), []int64{0, 1, 4})), map[int64]Preview{1: {Text: "B"}, 4: {Text: "E"}})
	for _, rows := range [][]int64{{5}, {-1}} {
		if _, err := Fetch(t, table, rows); err == nil {
			t.Errorf("fetching %v succeeded", rows)
		}
	}

	for rows, metadata := range map[int]string{4: Save(t, "m.csv", "id\na\nb\nc\nd\n"), 6: Save(t, "m.csv", "id\na\nb\nc\nd\ne\nf\n"), 1: Save(t, "m.npy", NPY("|S1", "1,", false, "a"))} {
		_, err := Load(t, filepath.Join(dir, "*.npy"), Options{Metadata: metadata})
		Refused(t, err, fmt.Sprintf("the metadata has %d rows", rows), "has 5")
	}

	Check(os.WriteFile(filepath.Join(dir, "m/1.csv"), []byte("id,w,preview\nd,4,\ne,5,\n"), 0o644))
	if Must(Open(t.Context(), dir, opts)).Identity() == table.Identity() {
		t.Error("other metadata gives the same identity")
	}
}

func TestErrorKeepsTextHarmless(t *testing.T) {
	_, err := Load(t, Save(t, "\x1b[2J.csv", "x0,x1\n1,2\n1,2\n\x1b[2J"+strings.Repeat("é", 500)+",2\n"), Options{})
	if message := RefusedWith(t, err, `\x1b[2Jé`).Error(); strings.Contains(message, "\x1b") || len(message) > 400 {
		t.Errorf("got %q", message)
	}
}

func TestS3(t *testing.T) {
	testserver.Setenv(t, testserver.StartMinIO(t, testserver.Options{}).Env()...)
	bucket := Must(storage.New("s3://" + testserver.Bucket))
	Check(filepath.WalkDir("testdata/forms", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return bucket.Put(t.Context(), path, Must(os.ReadFile(path)))
	}))
	paths := append(Must(filepath.Glob("testdata/forms/*")), "testdata/forms/codec_*.parquet")
	for _, path := range paths {
		want, wantErr := Load(t, path, Options{})
		got, err := Load(t, bucket.Location(path), Options{})
		Same(t, path, got, want)
		Same(t, path, strings.ReplaceAll(fmt.Sprint(err), bucket.Location("")+"/", ""), fmt.Sprint(wantErr))
	}
	want, all := Large()
	for name, data := range all {
		Check(bucket.Put(t.Context(), name, []byte(data)))
		Same(t, name, MustLoad(t, bucket.Location(name), Options{}).Embedding, want.Embedding)
	}
	_, err := Open(t.Context(), bucket.Location("missing.npy"), Options{})
	Refused(t, err, "no such file")
}

func TestTextsAndCategories(t *testing.T) {
	type row struct {
		Vector []float32 `parquet:"v,list"`
		Colour string    `parquet:"colour,dict"`
		Fur    string    `parquet:"fur"`
		User   int32     `parquet:"user"`
	}
	for name, data := range (Files{
		"a.parquet": ParquetOf([]row{{[]float32{1}, "red", "yes", 7}, {[]float32{2}, "", "oops", 8}, {[]float32{3}, "1", "0.5", 9}, {[]float32{4}, "blue", "no", 7}}),
		"a.csv":     "v,colour,fur,user\n[1],red,yes,7\n[2],,oops,8\n[3],1,0.5,9\n[4],blue,no,7\n",
		"a.jsonl": `{"v":[1],"colour":"red","fur":"yes","user":7}` + "\n" + `{"v":[2],"colour":null,"fur":"oops","user":8}` + "\n" +
			`{"v":[3],"colour":"1","fur":"0.5","user":9}` + "\n" + `{"v":[4],"colour":"blue","fur":"no","user":7}`,
	}) {
		path := Save(t, name, data)
		table := travel(Must(Open(t.Context(), path, Options{Columns: []string{"colour", "fur"}, Categorical: true, Texts: []string{"user"}, SkipBadRows: true})))
		Same(t, name, table.Categorical(), []bool{true, false})
		batches := 0
		for b, err := range table.Scan(t.Context()) {
			Check(err)
			batches++
			Same(t, name, [][]string{b.Categories[0], b.Texts[0]}, [][]string{{"red", "1", "blue"}, {"7", "9", "7"}})
			Same(t, name, b.Columns[1], []float64{1, 0.5, 0})
		}
		Same(t, "batches", batches, 1)
		_, err := Open(t.Context(), path, Options{Texts: []string{"v"}})
		Refused(t, err, "one text or number")
	}
}

func TestLongTextsMakeShortBatches(t *testing.T) {
	path := Save(t, "a.csv", "id,x0,x1\n"+strings.Repeat(strings.Repeat("a", 2000)+",1,2\n", 2000))
	for b := range Must(Open(t.Context(), path, Options{})).Scan(t.Context()) {
		if bytes := 2000 * len(b.IDs); bytes > 2*BatchBytes {
			t.Errorf("a batch has %d bytes of ids", bytes)
		}
	}
}

func TestRangesSayWhereVectorsLie(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/forms/*")
	located := map[string]bool{}
	for _, file := range files {
		opened, err := Open(t.Context(), file, Options{})
		if err != nil {
			continue
		}
		for b, err := range opened.Scan(t.Context()) {
			if err != nil || b.Ranges == nil {
				break
			}
			var stored []byte
			for _, r := range b.Ranges {
				stored = append(stored, Must(os.ReadFile(r.File))[r.Offset:][:r.Size]...)
			}
			if located[filepath.Ext(file)] = true; !bytes.Equal(stored, Must(binary.Append(nil, binary.LittleEndian, b.Float32))) {
				t.Errorf("%s: the bytes at %v are not the vectors", file, b.Ranges)
			}
		}
	}
	if !located[".npy"] || !located[".safetensors"] || !located[".arrow"] || located[".parquet"] {
		t.Errorf("the vectors were located in %v", located)
	}
}
