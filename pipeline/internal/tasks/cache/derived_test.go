package cache

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

func TestDerivedBytesAreMadeAgainOnlyWhenLost(t *testing.T) {
	dir, want := t.TempDir(), bytes.Repeat([]byte{7}, 100)
	store, err := storage.New(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c, s := New(150, dir, 1<<20), &Shard{Entry: shard.Entry{Key: "a"}}
	defer c.Close()
	expect := func(when string, fills int) {
		t.Helper()
		for range 2 {
			data, release, err := c.Derived(store, s, len(want), func(data []byte) error {
				fills--
				copy(data, want)
				return nil
			})
			if err != nil || !bytes.Equal(data, want) {
				t.Fatalf("%s: got %v, %v", when, data, err)
			}
			release()
		}
		if fills != 0 {
			t.Errorf("%s: they were made %d times too seldom", when, fills)
		}
	}
	expect("at first", 1)
	if _, err := Value(c, "small", 100, func() (int, error) { return 1, nil }); err != nil {
		t.Fatal(err)
	}
	c.Lend(100)
	expect("after they gave way", 1)
	expect("from disk", 0)
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	for _, size := range []int{3, 50, 108, 300} {
		if err := os.WriteFile(files[0], make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
		expect("after damage", 1)
	}
}

func TestAShardInAFolderStreamsOnceSomethingIsDerivedFromIt(t *testing.T) {
	store, err := storage.New(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	entry, err := shard.Write(t.Context(), store, "a", &shard.Rows{Numbers: []int64{0}, Vectors: []float32{7}, Dims: 1})
	if err != nil {
		t.Fatal(err)
	}
	s := &Shard{Entry: entry}
	for steps, loads := range map[string]int64{"load load load": 1, "derive load load": 2, "load derive load": 1} {
		c := New(1<<20, t.TempDir(), 0)
		for step := range strings.FieldsSeq(steps) {
			if step == "derive" {
				_, _, err = c.Derived(store, s, 1, func([]byte) error { return nil })
			} else {
				_, _, err = c.Load(t.Context(), store, s, false, nil)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if got := c.Stats().ShardLoads; got != loads {
			t.Errorf("%s: the file was read %d times, want %d", steps, got, loads)
		}
	}
}
