package table_test

import (
	"archive/zip"
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"

	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

// An outcome is all that a user sees of a scan.
type outcome struct {
	Contents Contents // empty if it failed
	Messages []string // of the skipped rows
	Failure  string
}

func (o *outcome) add(b *Batch, dims int) {
	o.Contents.Add(b, dims)
	for _, e := range b.Skipped {
		o.Messages = append(o.Messages, e.Error())
	}
}

func scanWhole(t testing.TB, table *Table) (o outcome) {
	for b, err := range table.Scan(t.Context()) {
		if err != nil {
			return outcome{Failure: err.Error()}
		}
		o.add(b, table.Schema().Dims)
	}
	return o
}

// travel returns a value as another process would get it.
func travel[T any](value T) (arrived T) {
	var wire bytes.Buffer
	Check(gob.NewEncoder(&wire).Encode(value))
	Check(gob.NewDecoder(&wire).Decode(&arrived))
	return arrived
}

// scanSplits scans and merges as a producer and its workers do, and returns the splits that it ended with.
func scanSplits(t testing.TB, table *Table, rows int64, uncut ...Split) (o outcome, splits []Split) {
	worker, splits := travel(table), table.Splits(rows, uncut...)
	var end Offset
	var firstSkipped *Error
	for _, s := range splits {
		if s.Placed && s.Start.Row != end.Row {
			t.Fatalf("%+v follows %+v", s, end)
		}
		p := table.Place(s, end)
		reached, err := worker.ScanSplit(t.Context(), travel(s), func(b *Batch) error {
			for i := range b.Rows {
				b.Rows[i] += p.Shift
			}
			for i, e := range b.Skipped {
				if b.Skipped[i] = p.Renumber(travel(e)); firstSkipped == nil {
					firstSkipped = b.Skipped[i]
				}
			}
			o.add(b, table.Schema().Dims)
			return nil
		})
		if fault, ok := errors.AsType[*Error](err); ok {
			err = p.Renumber(travel(fault))
		} else if errors.Is(err, ErrCut) && !slices.Contains(uncut, s) {
			return scanSplits(t, table, rows, append(uncut, s)...)
		} else if err == nil {
			end, err = p.End(reached)
		}
		if err != nil {
			return outcome{Failure: err.Error()}, splits
		}
	}
	if o.Contents.Rows == nil && firstSkipped != nil {
		return outcome{Failure: AllBad(firstSkipped).Error()}, splits
	}
	return o, splits
}

// splitsAgree checks splits of each size against a plain scan, and returns how many the last size gave.
func splitsAgree(t *testing.T, location string, opts Options, sizes ...int64) (n int) {
	t.Helper()
	for _, opts.SkipBadRows = range []bool{false, true} {
		table, err := Open(t.Context(), location, opts)
		if err != nil {
			Refused(t, err)
			continue
		}
		want := scanWhole(t, table)
		for _, rows := range sizes {
			got, splits := scanSplits(t, table, rows)
			Same(t, fmt.Sprintf("splits of %d, skipping %v", rows, opts.SkipBadRows), got, want)
			n = len(splits)
		}
	}
	return n
}

func TestSplitsOfForms(t *testing.T) {
	for _, path := range Must(filepath.Glob("testdata/forms*/*")) {
		t.Run(path, func(t *testing.T) { splitsAgree(t, path, Options{}, 7, 50) })
	}
}

func TestSplitsOfLargeFiles(t *testing.T) {
	_, all := Large()
	whole := []string{"deflated.npz", "fortran.npz", "gzipped.csv.gz"}
	for name, data := range all {
		t.Run(name, func(t *testing.T) {
			path := Save(t, name, data)
			table := Must(Open(t.Context(), path, Options{}))
			got, splits := scanSplits(t, table, 1700)
			Same(t, "rows", got, scanWhole(t, table))
			Same(t, "whether it is cut", len(splits) > 1, !slices.Contains(whole, name))
			if slices.Contains([]string{"a.npy", "fortran.npy", "stored.npz", "a.safetensors", "a.fvecs", "a.arrows"}, name) {
				for i, s := range splits {
					Same(t, "start", s.Start.Row, int64(1700*i))
				}
			}
			var rows, size int64
			for _, s := range splits {
				rows, size = rows+s.Rows, size+s.Bytes
			}
			if size != int64(len(data)) || math.Abs(float64(rows)/LargeRows-1) > 0.25 {
				t.Errorf("the splits claim %d rows and %d bytes, of %d and %d", rows, size, LargeRows, len(data))
			}
		})
	}
}

func TestSplitsOfIndexedRowGroup(t *testing.T) {
	type row struct {
		Vector []float32 `parquet:"v,list"`
		Label  *string   `parquet:"label,optional,dict"`
		Score  float64   `parquet:"score"`
	}
	random := rand.New(rand.NewPCG(7, 8))
	rows := make([]row, 6000)
	for i := range rows {
		if rows[i] = (row{[]float32{random.Float32(), 1, 2, 3}, new(fmt.Sprint(i % 7)), float64(i)}); random.IntN(300) == 0 {
			rows[i].Vector, rows[i].Label = rows[i].Vector[:random.IntN(4)], nil
		}
	}
	for version := 1; version <= 2; version++ {
		path := Save(t, "a.parquet", ParquetOf(rows, parquet.DataPageVersion(version), parquet.PageBufferSize(1000)))
		opts := Options{Columns: []string{"score"}, SkipBadRows: true}
		if n := splitsAgree(t, path, opts, 2500, 1); n < 3 {
			t.Errorf("one row group gave %d splits", n)
		}
		all := MustLoad(t, path, opts)
		some := []int64{17, 2000, 5000}
		Same(t, "Fetch", Must(Fetch(t, Must(Open(t.Context(), path, opts)), Pick(all.Rows, some))).Embedding, Pick(all.Embedding, some))
	}
}

func TestSplitsOfArrowDictionaries(t *testing.T) {
	fields := []arrow.Field{
		{Name: "v", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32)},
		{Name: "label", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: arrow.BinaryTypes.String}},
	}
	var batches []string
	for i := range 6 {
		batches = append(batches, fmt.Sprintf(`[{"v": [1], "label": "a%d"}, {"v": [2], "label": "b%d"}, {"v": [3], "label": "c"}]`, i, i/2))
	}
	Same(t, "splits", splitsAgree(t, Save(t, "a.arrows", ArrowOf(fields, batches)), Options{}, 4, 1), 18)
}

// messyText returns CSV with all that may confuse a cut. No cell spans lines before row calm.
func messyText(random *rand.Rand, rows, calm int) string {
	ending := []string{"\n", "\r\n", "\r"}[random.IntN(3)]
	text := []string{"", "\ufeff", "My export" + ending}[random.IntN(3)] + "id,x0,x1,label" + ending
	var b strings.Builder
	for i := range rows {
		line := fmt.Sprintf("é%d,%d.5,%d,\"a,\"\"b\"", i, i, random.IntN(9))
		switch r := random.IntN(40); {
		case i < 3:
		case r == 0:
			line = fmt.Sprintf("r%d,x,1,b", i)
		case r == 1:
			line = ending + " " + ending + ",,,"
		case r == 2:
			line = "Total,1,2,"
		case r == 3:
			line = "short,1"
		case r < 12 && i >= calm:
			line = fmt.Sprintf("r%d,1,2,\"two%sr,3,4,lines\"", i, ending)
		}
		b.WriteString(line + ending)
	}
	return text + b.String() + []string{"", "z,1,2,a", "Total,1,2," + ending + ",,," + ending, ",,," + ending + ",,,", "z,1,2,\"a" + ending + "b", "z,1,2,\xff"}[random.IntN(6)]
}

func TestSplitsOfText(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 9))
			dir := Files{"0.csv": messyText(random, 30, 30), "1.csv": "", "2.csv": messyText(random, 4, 0), "3.csv": messyText(random, 30, 25)}.Write(t)
			splitsAgree(t, dir, Options{}, 1, 2+random.Int64N(40))
		})
	}
	lines := strings.Repeat("{\"v\":[1,2]}\n\n{\"v\":[1,2]}\r\n{\"v\":[1,\n", 20)
	if n := splitsAgree(t, Save(t, "a.jsonl", lines), Options{}, 3); n < 15 {
		t.Errorf("JSON Lines gave %d splits", n)
	}
	wide := Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lines))
	Same(t, "splits of UTF-16", splitsAgree(t, Save(t, "a.jsonl", wide), Options{}, 3), 1)
	splitsAgree(t, Save(t, "a.csv", "x0,x1\n"+strings.Repeat("1,nan\n", 9)), Options{}, 2)
}

func TestCutInsideACell(t *testing.T) {
	calm := "id,x0,x1,label\n" + strings.Repeat("a,1,2,"+strings.Repeat("b", 500)+"\n", 600) // longer than the sample
	path := Save(t, "a.csv", calm+"c,3,4,\""+strings.Repeat("d,5,6,e\n", 20_000)+"\"\nf,7,8,g\n")
	table := Must(Open(t.Context(), path, Options{}))
	got, splits := scanSplits(t, table, 100)
	if len(table.Splits(100)) < 2 || len(splits) != 1 || len(got.Contents.Rows) != 602 {
		t.Errorf("%d splits became %d, with %d rows", len(table.Splits(100)), len(splits), len(got.Contents.Rows))
	}
	for _, bad := range []string{"c,3,4,\xff\n", "c,3,4,\"\n"} {
		splitsAgree(t, Save(t, "a.csv", calm+bad+calm[15:5000]), Options{}, 100)
	}
}

func TestSmallFilesAreBatched(t *testing.T) {
	all := Files{}
	for i, rows := range []int{0, 3, 4, 0, 3, 1, 25, 0, 9, 2} {
		all[fmt.Sprint(i, ".npy")] = NPY("|u1", fmt.Sprint(rows, ", 2"), false, strings.Repeat("\x00\x00\x01\x02\x03\x04", 20)[:2*rows])
	}
	dir := all.Write(t)
	splitsAgree(t, dir, Options{NonZero: true}, 1, 10)
	var rows []int64
	for _, s := range Must(Open(t.Context(), dir, Options{})).Splits(10) {
		rows = append(rows, s.Rows)
	}
	Same(t, "rows", rows, []int64{10, 1, 10, 10, 5, 9, 2})
}

func TestSplitsWithMetadata(t *testing.T) {
	before, every := *CountedAtOnce, *MarkEvery
	t.Cleanup(func() { *CountedAtOnce, *MarkEvery = before, every })
	*CountedAtOnce, *MarkEvery = 40_000, 3000

	const rows = 3000
	type described struct {
		ID string  `parquet:"id"`
		W  float64 `parquet:"w"`
	}
	var records []described
	var lines []string
	random := rand.New(rand.NewPCG(1, 1))
	for i := range rows {
		r := described{fmt.Sprintf("id%d", random.Perm(50)), float64(i)}
		if i%700 == 699 {
			r.W = math.NaN()
		}
		records, lines = append(records, r), append(lines, fmt.Sprintf("%s,%v\n\n", r.ID, r.W))
	}
	text := func(lines []string) string { return "id,w\n" + strings.Join(lines, "") }
	late := slices.Clone(lines)
	late[2900] = "\"" + strings.Repeat("a,1\n", 30_000) + "\",1\n"
	matrix := func(n int) string { return NPY("|u1", fmt.Sprint(n, ", 2"), false, strings.Repeat("12", n)) }
	data := Files{"0.npy": matrix(1000), "1.npy": matrix(10), "2.npy": matrix(1990)}.Write(t)
	for name, c := range map[string]struct {
		files       Files
		least, most int
	}{
		"text":         {Files{"a.csv": text(lines)}, 12, 13},
		"several":      {Files{"0.csv": text(lines[:500]), "1.csv": "id,w\n", "2.csv": text(lines[500:])}, 12, 13},
		"long cell":    {Files{"a.csv": text(late)}, 12, 13},
		"row groups":   {Files{"a.parquet": ParquetOf(records, parquet.MaxRowsPerRowGroup(400))}, 12, 13},
		"gzipped":      {Files{"a.csv.gz": Gzipped(text(lines))}, 2, 13},
		"stray quote":  {Files{"a.csv": text(lines[:2990]) + "\"a,1\n"}, 1, 1},
		"another size": {Files{"a.csv": text(lines[1:])}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			opts := Options{Metadata: c.files.Write(t), Columns: []string{"w"}, SkipBadRows: true}
			if n := splitsAgree(t, data, opts, 250); n < c.least || n > c.most {
				t.Errorf("got %d splits, want %d to %d", n, c.least, c.most)
			}
			if c.least > 1 {
				Same(t, "Fetch", Must(Fetch(t, Must(Open(t.Context(), data, opts)), []int64{1, 2999})).ID, []string{records[1].ID, records[2999].ID})
			}
		})
	}
	Same(t, "splits of text", splitsAgree(t, Save(t, "a.csv", strings.Repeat("1.5,2\n", rows)), Options{Metadata: Save(t, "m.csv", text(lines[1:]))}, 250), 1)
}

func TestSplitsCheckAnArchive(t *testing.T) {
	data := []byte(NPZ(zip.Store, Files{"x": NPY("|u1", "100, 50", false, strings.Repeat("7", 5000)), "id": NPY("|S1", "100,", false, strings.Repeat("a", 100))}))
	for _, at := range []int{bytes.Index(data, []byte("777")), bytes.LastIndex(data, []byte("777")), bytes.Index(data, []byte("aaa")) + 50} {
		damaged := slices.Clone(data)
		damaged[at] ^= 1
		table := Must(Open(t.Context(), Save(t, "a.npz", string(damaged)), Options{Texts: []string{"id"}}))
		got, splits := scanSplits(t, table, 30)
		Same(t, "outcome", got, scanWhole(t, table))
		if len(splits) != 4 || !strings.Contains(got.Failure, "checksum") {
			t.Errorf("%d splits gave %q", len(splits), got.Failure)
		}
	}
}

func TestImplausibleRowsAreNotCut(t *testing.T) {
	stream := ArrowOf([]arrow.Field{{Name: "v", Type: arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Uint8)}}, []string{"[" + strings.Repeat(`{"v":[1,2]},`, 76) + `{"v":[1,2]}]`})
	table := Must(Open(t.Context(), Save(t, "a.arrows", strings.ReplaceAll(stream, Little(int64(77)), Little(int64(1<<39)))), Options{}))
	got, splits := scanSplits(t, table, 10)
	if table.Schema().Rows != 1<<39 || len(splits) != 1 || !strings.Contains(got.Failure, "damaged") {
		t.Errorf("%d rows gave %d splits and %q", table.Schema().Rows, len(splits), got.Failure)
	}
}

func TestTableTravels(t *testing.T) {
	dir := Files{"a.csv": "x0,x1\n1,2\n3,x\n"}.Write(t)
	t.Chdir(dir)
	table := Must(Open(t.Context(), "a.csv", Options{}))
	want, encoded := scanWhole(t, table), Must(table.MarshalBinary())
	t.Chdir(t.TempDir())
	var worker Table
	Check(worker.UnmarshalBinary(encoded))
	Same(t, "outcome", scanWhole(t, &worker), want)
	Same(t, "identity", worker.Identity(), table.Identity())

	Check(os.Remove(filepath.Join(dir, "a.csv")))
	_, err := worker.ScanSplit(t.Context(), worker.Splits(5)[0], func(*Batch) error { return nil })
	if _, blamed := errors.AsType[*Error](err); blamed || err == nil {
		t.Errorf("without the file, got %v", err)
	}
	if worker.UnmarshalBinary(encoded[:len(encoded)/2]) == nil {
		t.Error("half a table was decoded")
	}
}
