package shard_test

import (
	"bytes"
	"errors"
	"hash/crc32"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// FuzzManifest reads one shard as any manifest describes it. The checksums are
// put right first, so that they do not hide the decoders.
func FuzzManifest(f *testing.F) {
	store, _ := storage.New(f.TempDir())
	entry, err := shard.Write(f.Context(), store.Unsynced(), "s", table(5, 3, true, true))
	if err != nil {
		f.Fatal(err)
	}
	file, _ := store.Get(f.Context(), "s")
	sound, _ := (&shard.Manifest{Shards: []shard.Entry{entry}}).Marshal()
	f.Add(sound)
	for _, change := range [][2]string{{`"rows":5`, `"rows":0`}, {`"rows":5`, `"rows":-5`}, {`"size":`, `"size":9999999`}, {`"id":{"offset":`, `"id":{"offset":0,"":`}} {
		f.Add(bytes.ReplaceAll(sound, []byte(change[0]), []byte(change[1])))
	}
	f.Fuzz(func(t *testing.T, manifest []byte) {
		defer testenv.LimitAllocation(t, len(manifest))()
		parsed, err := shard.ParseManifest(manifest)
		if err != nil || len(parsed.Shards) == 0 {
			return
		}
		e := parsed.Shards[0]
		for name, s := range e.Columns {
			if e.Size == entry.Size {
				s.CRC = crc32.Checksum(file[s.Offset:][:s.Size], crc32.MakeTable(crc32.Castagnoli))
				e.Columns[name] = s
			}
		}
		e.Key = entry.Key
		switch rows, err := read(t, store, e); {
		case errors.Is(err, shard.ErrDamaged):
		case err != nil:
			t.Error(err)
		case rows.Len() != e.Rows || e.Rows > 0 && len(rows.Vectors) != e.Rows*rows.Dims || rows.IDs != nil && len(rows.IDs) != e.Rows:
			t.Errorf("%+v gives %+v", e, rows)
		}
	})
}
