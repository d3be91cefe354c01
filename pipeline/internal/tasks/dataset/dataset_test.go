package dataset

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bareEnv has a cache that holds nothing.
func bareEnv(t *testing.T, scratch string) *task.Env {
	return &task.Env{Scratch: must(storage.New(scratch)).Unsynced(), Cache: cache.New(0, t.TempDir(), 1), Threads: 1}
}

func TestAFewRowsAreReadAndCheckedWithoutTheirShard(t *testing.T) {
	const n, dims = 1000, 256
	env, rows := bareEnv(t, t.TempDir()), Blank(n, dims)
	rows.Vectors, _ = testenv.Blobs(1, n, dims, 3)
	for i := range n {
		rows.Numbers[i], rows.IDs = int64(2*i), append(rows.IDs, fmt.Sprint("r", i))
	}
	s := must(Write(t.Context(), env, 0, rows, Extras{}))
	s.Shift = 7
	d := newDataset(Manifest{Dims: dims, Shards: []Shard{s}}, "")

	got := must(d.ReadRows(t.Context(), env, 0, []int{0, 500, 999}, true))
	want := &shard.Rows{
		Numbers: []int64{7, 1007, 2005}, IDs: []string{"r0", "r500", "r999"},
		Vectors: slices.Concat(rows.Vector(0), rows.Vector(500), rows.Vector(999)), Dims: dims,
	}
	if diff := cmp.Diff(want, got); diff != "" || env.Cache.Stats().ShardLoads != 0 {
		t.Errorf("after %d loads (-want +got):\n%s", env.Cache.Stats().ShardLoads, diff)
	}

	path := env.Scratch.Location(s.Key)
	for column, at := range map[string]int64{"vector": 4 * dims * 500, "row": 8, "id": 4} {
		data := must(os.ReadFile(path))
		data[s.Columns[column].Offset+at] ^= 1
		testenv.WriteFile(t, path, string(data))
		if _, err := d.ReadRows(t.Context(), env, 0, []int{500}, true); !task.IsDamage(err) {
			t.Errorf("with a changed %s: %v", column, err)
		}
		must(Write(t.Context(), env, 0, rows, Extras{}))
	}
}

func TestPartsStayFewAndEachHasOneOrigin(t *testing.T) {
	for _, c := range []struct{ splits, shardsEach, parts int }{{5, 3, 15}, {1, 25_000, 1924}, {2000, 13, 2000}} {
		var shards []Shard
		for i := range c.splits * c.shardsEach {
			shards = append(shards, Shard{Home: executor.Home(fmt.Sprint("input/", i/c.shardsEach))})
		}
		divide(shards)
		d := newDataset(Manifest{Shards: shards}, "")
		if len(d.Parts) != c.parts {
			t.Errorf("%+v: %d parts", c, len(d.Parts))
		}
		for index := range shards {
			if home := string(d.Parts[d.PartOf(index)].Home()); filepath.Dir(home) != fmt.Sprint("input/", index/c.shardsEach) {
				t.Fatalf("%+v: shard %d is at %s", c, index, home)
			}
		}
	}
}

// The fixture is what --keep-scratch left of six rows.
func TestStoredShardsOpenWhole(t *testing.T) {
	want := shard.Rows{
		Numbers: []int64{0, 1, 2, 3, 4, 5}, IDs: []string{"a", "b", "c", "d", "e", "f"}, Labels: []string{"x", "y", "x", "y", "x", "y"},
		Vectors: []float32{1, 2, 3, 5, 4, 1, 0, 7, 2, 2, 9, 3}, Dims: 2,
	}
	env := bareEnv(t, "../../../testdata/scratch-2")
	var m Manifest
	must(0, json.Unmarshal(must(os.ReadFile(must(filepath.Glob(env.Scratch.Location("v*/manifest/*")))[0])), &m))
	var got shard.Rows
	for _, s := range m.Shards {
		var rows shard.Rows
		must(0, s.ReadVectors(t.Context(), env.Scratch, &rows))
		must(0, s.ReadText(t.Context(), env.Scratch, &rows))
		s.Renumber(rows.Numbers)
		got.Append(&rows, 0, rows.Len())
	}
	Shift(got.Vectors, m.Centre, 1)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
