package shard_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

func Example() {
	dir, _ := os.MkdirTemp("", "shards")
	defer func() { _ = os.RemoveAll(dir) }()
	ctx := context.Background()
	store, _ := storage.New(dir)

	entry, _ := shard.Write(ctx, store, "0.arrow", &shard.Rows{Numbers: []int64{0, 2}, Vectors: []float32{1, 2, 3, 4}, Dims: 2})
	var rows shard.Rows
	err := entry.ReadVectors(ctx, store, &rows)
	fmt.Println(rows.ID(1), rows.Vector(1), err)
	// Output: 2 [3 4] <nil>
}

func table(count, dims int, ids, labels bool) *shard.Rows {
	rows := &shard.Rows{Dims: dims}
	for i := range count {
		rows.Numbers = append(rows.Numbers, int64(3*i))
		if ids {
			rows.IDs = append(rows.IDs, strings.Repeat("é", i))
		}
		if labels {
			rows.Labels = append(rows.Labels, fmt.Sprint("label", i%3))
		}
		for j := range dims {
			rows.Vectors = append(rows.Vectors, float32(i)+float32(j)/8)
		}
	}
	return rows
}

func read(t *testing.T, store *storage.Store, e shard.Entry) (*shard.Rows, error) {
	rows := new(shard.Rows)
	return rows, cmp.Or(e.ReadVectors(t.Context(), store, rows), e.ReadText(t.Context(), store, rows))
}

// Odd sizes move every column's padding. Arrow's own reader is the second opinion.
func TestBothReadersGetWhatWasWritten(t *testing.T) {
	store, _ := storage.New(t.TempDir())
	store = store.Unsynced()
	for count := 1; count < 10; count++ {
		for shape := range 16 {
			want := table(count, shape/4, shape&1 != 0, shape&2 != 0)
			entry, err := shard.Write(t.Context(), store, "s", want)
			if err != nil {
				t.Fatal(err)
			}
			direct, err := read(t, store, entry)
			data, _ := store.Get(t.Context(), "s")
			byArrow := new(shard.Rows)
			err = errors.Join(err, byArrow.UnmarshalBinary(data))
			if diff := gocmp.Diff([]*shard.Rows{want, want}, []*shard.Rows{direct, byArrow}, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Fatalf("%d rows of shape %d: %v\n%s", count, shape, err, diff)
			}
		}
	}
}

func TestManyVectorsStartOnAPage(t *testing.T) {
	store, _ := storage.New(t.TempDir())
	for count := 100; count < 110; count++ {
		want := table(count, 301, count%2 == 0, true)
		entry, err := shard.Write(t.Context(), store.Unsynced(), "s", want)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := read(t, store, entry); err != nil || !slices.Equal(got.Vectors, want.Vectors) || entry.Columns["vector"].Offset%4096 != 0 {
			t.Errorf("%d rows: %v, with %+v", count, err, entry.Columns)
		}
	}
}

func overwrite(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Truncate(int64(len(data))), f.Close())
}

func TestDamageNeverReachesTheRows(t *testing.T) {
	store, _ := storage.New(t.TempDir())
	store = store.Unsynced()
	want := table(5, 3, true, true)
	entry, _ := shard.Write(t.Context(), store, "s", want)
	whole, _ := store.Get(t.Context(), "s")
	caught := 0
	for at := range whole {
		flipped := slices.Clone(whole)
		flipped[at] ^= 1
		for _, data := range [][]byte{flipped, whole[:at]} {
			if err := overwrite(store.Location("s"), data); err != nil {
				t.Fatal(err)
			}
			if got, err := read(t, store, entry); errors.Is(err, shard.ErrDamaged) {
				caught++
			} else if err != nil || !gocmp.Equal(got, want) {
				t.Fatalf("damage at byte %d: got %+v, %v", at, got, err)
			}
		}
	}
	if caught < len(whole)+5*(8+3*4) {
		t.Errorf("only %d faults were caught", caught)
	}
}
