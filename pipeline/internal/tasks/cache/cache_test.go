package cache

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
)

func TestSpilledStateComesBackUnlessDamaged(t *testing.T) {
	dir := t.TempDir()
	c := New(0, dir, 1<<20)
	defer c.Close()
	rows := critic.Rows{Vectors: gram.Matrix{Data: []float32{0, 1, 2}, Dims: 1}}
	history := critic.NewHistory(critic.Settings{Kernel: gram.Kernel{Gamma: 1}, Prototypes: 3})
	history.Add(critic.Pick{Row: 1, Vector: []float32{1}})
	rebuilds := func() (n int) {
		fresh := func() (*critic.Shard, error) { n++; return critic.NewShard(make([]float64, 3)), nil }
		if err := WithState(c, "k", 60, fresh, func(s *critic.Shard) { s.Best(history, rows, nil) }); err != nil {
			t.Fatal(err)
		}
		return n
	}
	if first, second := rebuilds(), rebuilds(); first != 1 || second != 0 {
		t.Errorf("the state was built %d and then %d times, want 1 and 0", first, second)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	data, _ := os.ReadFile(files[0])
	data[20] ^= 1
	if err := os.WriteFile(files[0], data, 0o600); err != nil {
		t.Fatal(err)
	}
	if first, second := rebuilds(), rebuilds(); first != 1 || second != 0 {
		t.Errorf("after damage it was built %d and then %d times, want 1 and 0", first, second)
	}
}

func TestOnlyDeadProcessesFoldersAreSwept(t *testing.T) {
	dir := t.TempDir()
	live, later := New(0, dir, 1), New(0, dir, 1)
	defer live.Close()
	defer later.Close()
	kept, _ := live.TempDir()
	dead, other := filepath.Join(dir, "embaudit-cache-1"), filepath.Join(dir, "other")
	if err := errors.Join(os.Mkdir(dead, 0o700), os.Mkdir(other, 0o700)); err != nil {
		t.Fatal(err)
	}
	if _, err := later.TempDir(); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{kept: true, other: true, dead: false} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
}
