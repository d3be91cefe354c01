package cache

import (
	"bytes"
	"os"
	"path/filepath"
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
