package ingest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task/tasktest"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// partFiles writes 5 files of 100 rows. Every 17th row is bad, and ids repeat after 450.
func partFiles(t *testing.T) *spec.Spec {
	s := spec.Default()
	s.Data.Path, s.Data.ShardRows, s.Data.OnBadRow = t.TempDir(), 30, "skip"
	for file := range 5 {
		text := "id,label,dim_0,dim_1\n"
		for row := 100 * file; row < 100*(file+1); row++ {
			text += fmt.Sprintf("r%d,l%d,%d,%s\n", row%450, row%7, row, map[bool]string{true: "nan", false: "1"}[row%17 == 16])
		}
		testenv.WriteFile(t, filepath.Join(s.Data.Path, fmt.Sprintf("part-%d.csv", file)), text)
	}
	return s
}

func oneFile(t *testing.T, name, text string, shardRows int) *spec.Spec {
	s := spec.Default()
	s.Data.Path, s.Data.ShardRows = testenv.WriteFile(t, filepath.Join(t.TempDir(), name), text), spec.AutoInt(shardRows)
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, s *spec.Spec) (*Plan, *task.Runner) {
	p := must(NewPlan(t.Context(), s))
	return p, tasktest.NewRunner(t, p.Cost(p.Size()))
}

func upTo(n int64) (positions []int64) {
	for i := range n {
		positions = append(positions, i)
	}
	return positions
}

func TestRowsKeepTheirNumbersAcrossSplits(t *testing.T) {
	t.Parallel()
	p, r := start(t, partFiles(t))
	out := must(p.Run(t.Context(), r))
	d := out.Dataset
	rows := must(d.Gather(t.Context(), r, upTo(d.Rows), true))
	if want := slices.DeleteFunc(upTo(500), func(row int64) bool { return row%17 == 16 }); !slices.Equal(rows.Numbers, want) || len(d.Parts) < 15 {
		t.Fatalf("%d parts have the rows %v", len(d.Parts), rows.Numbers)
	}
	for i, row := range rows.Numbers {
		if rows.IDs[i] != fmt.Sprint("r", row%450) || rows.Vector(i)[0]+d.Centre[0] != float32(row) {
			t.Errorf("row %d has the id %s and the vector %v", row, rows.IDs[i], rows.Vector(i))
		}
	}
	if stage := r.Stages()[0]; stage.Units != 500 || out.Data.SkippedRows != 29 || !strings.Contains(out.Warnings[0].Message, "[16 33 50 67 84]") {
		t.Errorf("got %+v, %+v and %v", stage, out.Data, out.Warnings)
	}
}

func TestIngestResumesInTheMiddleOfAFile(t *testing.T) {
	t.Parallel()
	s := partFiles(t)
	p, r := start(t, s)
	want := must(p.Run(t.Context(), r))

	p, r = start(t, s)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.Progress = func(_ string, done, _ int64) {
		if done > 380 {
			cancel()
		}
	}
	if _, err := p.Run(ctx, r); err == nil {
		t.Fatal("the first pass was not interrupted")
	}
	r.Progress = func(string, int64, int64) {}
	r.Begin("ingest")
	got := must(p.Run(t.Context(), r))
	if reused := r.Stages()[1].Reused; reused <= 200 || reused >= 500 {
		t.Errorf("%d rows were reused", reused)
	}
	if got.Dataset.Key != want.Dataset.Key || !gocmp.Equal([]any{got.Data, got.Sample, got.Warnings}, []any{want.Data, want.Sample, want.Warnings}) {
		t.Errorf("got %+v %v, want %+v %v", got.Data, got.Warnings, want.Data, want.Warnings)
	}
}

func TestTheFirstBadRowIsBlamed(t *testing.T) {
	t.Parallel()
	const rows = 40_000 // more than the producer's own first batch
	for name, line := range map[string]func(row int, value string) string{
		"x.csv":   func(row int, value string) string { return fmt.Sprintf("%d.5,%s\n", row, value) },
		"x.jsonl": func(row int, value string) string { return fmt.Sprintf("[%d.5, %s]\n\n", row, value) },
	} {
		var text strings.Builder
		for row := range rows {
			text.WriteString(line(row, map[bool]string{true: "NaN", false: "1.5"}[row > 30_000 && row%300 == 7]))
		}
		s := oneFile(t, name, text.String(), 200)
		p, r := start(t, s)
		var want error
		for _, err := range p.Table.Scan(t.Context()) {
			want = err
		}
		if _, err := p.Run(t.Context(), r); err == nil || err.Error() != want.Error() || !strings.Contains(err.Error(), "row 30007") {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestACellOfManyLinesLateInAFileIsNotCut(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	text.WriteString("id,dim_0,dim_1\n")
	for row := range 40_000 {
		id := fmt.Sprint("r", row)
		if row == 35_000 { // its lines look like rows
			id = `"` + strings.Repeat("x,1,2\n", 5000) + `"`
		}
		fmt.Fprintf(&text, "%s,%d,1\n", id, row)
	}
	p, r := start(t, oneFile(t, "x.csv", text.String(), 1000))
	if len(p.splits()) < 30 {
		t.Fatal("the file is not cut to begin with")
	}
	out := must(p.Run(t.Context(), r))
	if last := must(out.Dataset.Gather(t.Context(), r, []int64{out.Data.Rows - 1}, true)); last.Numbers[0] != 39_999 || last.IDs[0] != "r39999" {
		t.Errorf("the last of %d rows is %+v", out.Data.Rows, last)
	}
}

func TestSampleHasTheSmallestHashesOfAllSplits(t *testing.T) {
	t.Parallel()
	const rows, dims = 60_000, 2
	rng := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		value func(row int) int
		again bool // some splits are read a second time
	}{
		"distinct":      {func(row int) int { return row }, false},
		"half repeated": {func(row int) int { return row % (rows / 2) }, false},
		"mostly a pile": {func(row int) int { return row * max(0, 1-row%10) }, false},
		"few distinct":  {func(int) int { return rng.IntN(6000) }, true},
		"too few":       {func(int) int { return rng.IntN(900) }, true},
	} {
		values, first := make([]float32, 0, rows*dims), map[uint64]int64{}
		for row := range rows {
			vector := []float32{float32(c.value(row)) / 7, 1e-9}
			values = append(values, vector...)
			if _, seen := first[sampleHash(vector)]; !seen {
				first[sampleHash(vector)] = int64(row)
			}
		}
		s := spec.Default()
		s.Data.Path, s.Data.ShardRows = testenv.WriteNPY(t, filepath.Join(t.TempDir(), "x.npy"), values, dims), 2000
		p, r := start(t, s)
		sample := must(p.Run(t.Context(), r)).Sample
		if sample.Len() != min(len(first), SampleRows) {
			t.Fatalf("%s: %d rows of %d distinct ones", name, sample.Len(), len(first))
		}
		for i, hash := range slices.Sorted(maps.Keys(first))[:sample.Len()] {
			if row := first[hash]; sample.Numbers[i] != row || !slices.Equal(sample.Vector(i), values[row*dims:][:dims]) {
				t.Fatalf("%s: place %d has row %d, want %d", name, i, sample.Numbers[i], row)
			}
		}
		if again, _ := os.ReadDir(r.Scratch.Location(task.Folder("resample"))); (len(again) > 0) != c.again {
			t.Errorf("%s: %d splits were read again", name, len(again))
		}
	}
}

func TestDuplicateIDsAreCountedAcrossBuckets(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	text.WriteString("id,dim_0,dim_1\n")
	for row := range 600_000 {
		fmt.Fprintf(&text, "%d,1,2\n", cmp.Or(row%1000/999*-1, row%590_000))
	}
	// The id -1 stands in 600 rows, 10 of them among the last 10,000, whose other ids came before.
	p, r := start(t, oneFile(t, "x.csv", text.String(), 0))
	out := must(p.Run(t.Context(), r))
	if warnings, err := out.CheckIDs(t.Context(), r); err != nil || len(warnings) != 1 || !strings.Contains(warnings[0].Message, fmt.Sprintf(" %d,", 599+9990)) {
		t.Errorf("got %v and %v", warnings, err)
	}
}

func TestFindGivesTheFirstRowWithAnID(t *testing.T) {
	t.Parallel()
	p, r := start(t, partFiles(t))
	got := must(must(p.Run(t.Context(), r)).Find(t.Context(), r, []string{"r3", "r16", "r449", "r50", "r67", "3"}))
	if want := map[string]int64{"r3": 3, "r16": 466, "r449": 449}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	s := oneFile(t, "x.csv", "dim_0,dim_1\n"+strings.Repeat("1,2\n1,2\n1,nan\n", 100), 20)
	s.Data.OnBadRow = "skip"
	p, r = start(t, s)
	got = must(must(p.Run(t.Context(), r)).Find(t.Context(), r, []string{"0", "2", "298", "300", "-1", "07", "x"}))
	if want := map[string]int64{"0": 0, "298": 298}; !maps.Equal(got, want) {
		t.Errorf("without ids: got %v, want %v", got, want)
	}
}

func TestLongIDsEndAShardEarly(t *testing.T) {
	t.Parallel()
	p, r := start(t, oneFile(t, "x.csv", "id,dim_0,dim_1\n"+strings.Repeat(strings.Repeat("x", 2000)+",1,2\n", 5000), 0))
	size := must(p.Run(t.Context(), r)).Size
	if size.Shards != 3 || size.ShardRows != p.Size().ShardRows || size.Text < 2000 {
		t.Errorf("got %+v, and planned %+v", size, p.Size())
	}
}

func TestNewShardsStayInMemoryUnlessTheyWillBeRounded(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(1, 90, 32, 3)
	s := spec.Default()
	s.Data.Path, s.Data.ShardRows = testenv.WriteNPY(t, filepath.Join(t.TempDir(), "x.npy"), values, 32), 30
	for rounded, want := range map[bool]int{false: 3, true: 0} {
		p, r := start(t, s)
		p.Streamed = rounded
		must(p.Run(t.Context(), r))
		if held := r.Local.Stats().ShardsHeld; held != want {
			t.Errorf("with Streamed %t, %d shards are held, want %d", rounded, held, want)
		}
	}
}
