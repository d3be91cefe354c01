package storage_test

import (
	"testing"

	"github.com/embaudit/embaudit/internal/testserver"
)

// BenchmarkShard moves an object the size of a shard.
func BenchmarkShard(b *testing.B) {
	data := noise(16 << 20)
	run := func(b *testing.B, location string) {
		s := open(b, location)
		for _, op := range []struct {
			name string
			do   func() error
		}{
			{"Put", func() error { return s.Put(b.Context(), "shard", data) }},
			{"UnsyncedPut", func() error { return s.Unsynced().Put(b.Context(), "shard", data) }},
			{"Get", func() error { _, err := s.Get(b.Context(), "shard"); return err }},
		} {
			b.Run(op.name, func(b *testing.B) {
				check(b, s.Unsynced().Put(b.Context(), "shard", data))
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					check(b, op.do())
				}
			})
		}
	}
	b.Run("Folder", func(b *testing.B) { run(b, b.TempDir()) })
	b.Run("MinIO", func(b *testing.B) {
		testserver.Setenv(b, testserver.StartMinIO(b, testserver.Options{}).Env()...)
		run(b, "s3://"+testserver.Bucket)
	})
}
