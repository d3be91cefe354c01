package stage

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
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

func ingestRunner(t *testing.T, s *spec.Spec, memory int64) *Runner {
	input, err := table.Open(t.Context(), s.Data.Path, TableOptions(s))
	if err != nil {
		t.Fatal(err)
	}
	scratch, _ := storage.New(t.TempDir())
	return &Runner{
		Spec: s, Table: input, Scratch: scratch.Unsynced(), Memory: memory, Log: slog.New(slog.DiscardHandler),
		TempDir: func() (string, error) { return t.TempDir(), nil }, Progress: func(string, int64, int64) {},
	}
}

func mustIngest(t *testing.T, r *Runner) *Ingested {
	in, err := r.Ingest(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestIngestResumesInTheMiddleOfAFile(t *testing.T) {
	t.Parallel()
	s := partFiles(t)
	want, r := mustIngest(t, ingestRunner(t, s, 1<<20)), ingestRunner(t, s, 1<<20)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var paused bool
	r.Progress = func(_ string, done, _ int64) {
		if done > 230 && !paused {
			paused = true
			time.Sleep(time.Second) // until a bookmark is due
		} else if done > 330 {
			cancel()
		}
	}
	if _, err := r.Ingest(ctx); err == nil {
		t.Fatal("the first pass was not interrupted")
	}
	r.Progress = func(string, int64, int64) {}
	got := mustIngest(t, r)
	if reused := r.stage().Reused; reused <= 200 || reused >= 500 {
		t.Errorf("%d rows were reused", reused)
	}
	if got.layout.key != want.layout.key || !cmp.Equal([]any{got.Data, got.Sample, got.Warnings}, []any{want.Data, want.Sample, want.Warnings}) {
		t.Errorf("got %+v %v, want %+v %v", got.Data, got.Warnings, want.Data, want.Warnings)
	}
}

func TestDuplicateIDsAreCountedInAnyMemory(t *testing.T) {
	s, seen, repeats := partFiles(t), map[int]bool{}, 0
	for row := range 500 {
		if row%17 != 16 {
			if seen[row%450] {
				repeats++
			}
			seen[row%450] = true
		}
	}
	var messages []string
	for _, memory := range []int64{64, 800, 1 << 20} {
		messages = append(messages, mustIngest(t, ingestRunner(t, s, memory)).Warnings[1].Message)
	}
	if len(slices.Compact(messages)) != 1 || !strings.Contains(messages[0], fmt.Sprintf(" %d,", repeats)) {
		t.Errorf("got %q, want one message with %d", messages, repeats)
	}
}

func TestGroupingIsAStableSortInAnyMemory(t *testing.T) {
	s := partFiles(t)
	var want []int64
	for label := range 7 {
		for row := label; row < 500; row += 7 {
			if row%17 != 16 {
				want = append(want, int64(row))
			}
		}
	}
	for _, memory := range []int64{64, 20_000, 1 << 20} {
		r := ingestRunner(t, s, memory)
		grouped, err := r.groupByLabel(t.Context(), mustIngest(t, r).layout)
		if err != nil {
			t.Fatal(err)
		}
		var got []int64
		for _, e := range grouped.Shards {
			var rows shard.Rows
			if e.ReadVectors(t.Context(), r.Scratch, &rows) != nil || e.ReadText(t.Context(), r.Scratch, &rows) != nil {
				t.Fatal("cannot read ", e.Key)
			}
			for group, run := range stretches(e.Runs) {
				for i := run.from; i < run.to; i++ {
					if rows.Labels[i] != grouped.Groups[group] || rows.Vector(i)[0]+grouped.Centre[0] != float32(rows.Numbers[i]) {
						t.Fatalf("row %d has the label %s and the vector %v", rows.Numbers[i], rows.Labels[i], rows.Vector(i))
					}
				}
			}
			got = append(got, rows.Numbers...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %d bytes the order is %v", memory, got)
		}
	}
}
