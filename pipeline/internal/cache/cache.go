// Package cache keeps a worker's shards and their per-row state within a
// memory and a disk budget. All of it can be rebuilt from storage.
package cache

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// Prefixes keep the kinds of item apart in the ledgers.
const (
	shardPrefix = "shard:"
	statePrefix = "state:"
	valuePrefix = "value:"
)

// A Cache is safe for concurrent use.
type Cache struct {
	memory ledger
	disk   *disk
	spare  sync.Pool // of *shard.Rows, for shards that stream

	loads, downloads atomic.Int64
}

// New returns a cache that holds up to memory bytes, and up to diskSize bytes
// in a folder of its own under dir. It makes the folder when it first needs it.
func New(memory int64, dir string, diskSize int64) *Cache {
	c := &Cache{memory: ledger{capacity: memory}, disk: newDisk(dir, diskSize)}
	c.spare.New = func() any { return new(shard.Rows) }
	return c
}

func shardKey(store *storage.Store, e *shard.Entry) string {
	return shardPrefix + store.Location(e.Key)
}

// Shard returns a shard's numbers and vectors, to be read until release is called.
func (c *Cache) Shard(ctx context.Context, store *storage.Store, e *shard.Entry) (rows *shard.Rows, release func(), err error) {
	s := c.memory.request(shardKey(store, e), e.Size, time.Now())
	if s == nil {
		rows = c.spare.Get().(*shard.Rows)
		return rows, func() { c.spare.Put(rows) }, c.load(ctx, store, e, rows)
	}
	rows, err = fillSlot(s, func() (*shard.Rows, error) {
		rows := new(shard.Rows)
		return rows, c.load(ctx, store, e, rows)
	})
	return rows, func() {}, err
}

func (c *Cache) load(ctx context.Context, store *storage.Store, e *shard.Entry, rows *shard.Rows) error {
	c.loads.Add(1)
	if !storage.IsS3(store.Location(e.Key)) {
		return e.ReadVectors(ctx, store, rows)
	}
	key := shardKey(store, e)
	if s := c.disk.request(key, e.Size, time.Now()); s != nil {
		s.Lock()
		defer s.Unlock()
		if c.disk.readShard(ctx, key, e, rows) == nil {
			return nil
		}
		c.downloads.Add(1)
		if c.disk.download(ctx, key, store, e.Key) == nil && c.disk.readShard(ctx, key, e, rows) == nil {
			return nil
		}
	}
	// Whether the disk is full or the shard is bad, the store has the last word.
	c.downloads.Add(1)
	return e.ReadVectors(ctx, store, rows)
}

// Value returns what load returns, from memory if it is held. The value is
// shared, so it must not be changed.
func Value[T any](c *Cache, key string, size int64, load func() (T, error)) (T, error) {
	if s := c.memory.request(valuePrefix+key, size, time.Now()); s != nil {
		return fillSlot(s, load)
	}
	return load()
}

func fillSlot[T any](s *slot, load func() (T, error)) (T, error) {
	s.Lock()
	defer s.Unlock()
	if v, ok := s.value.(T); ok {
		return v, nil
	}
	v, err := load()
	if err == nil {
		s.value = v
	}
	return v, err
}

// Release frees the memory of shards that another worker now owns, and the
// states with the given keys. The shards' files stay, in case they come back.
func (c *Cache) Release(store *storage.Store, shards []*shard.Entry, states []string) {
	keys := map[string]bool{}
	for _, e := range shards {
		keys[shardKey(store, e)] = true
	}
	for _, key := range states {
		keys[statePrefix+key] = true
	}
	c.memory.forget(func(it *item) bool { return keys[it.key] })
	c.disk.forget(func(it *item) bool { return keys[it.key] && strings.HasPrefix(it.key, statePrefix) })
}

// Expire drops all that has not been used since the given time.
func (c *Cache) Expire(unusedSince time.Time) {
	stale := func(it *item) bool { return !it.last.After(unusedSince) }
	c.memory.forget(stale)
	c.disk.forget(stale)
}

// TempDir returns the cache's folder, for files that the caller removes again.
func (c *Cache) TempDir() (string, error) { return c.disk.folder() }

// Stats describes a cache's work so far and its contents now.
type Stats struct {
	ShardLoads     int64 // into memory, from anywhere
	ShardDownloads int64 // from S3
	ShardsHeld     int   // in memory
	MemoryBytes    int64
	DiskBytes      int64
}

// Stats returns the current figures.
func (c *Cache) Stats() Stats {
	isShard := func(it *item) bool { return strings.HasPrefix(it.key, shardPrefix) }
	s := Stats{ShardLoads: c.loads.Load(), ShardDownloads: c.downloads.Load()}
	s.ShardsHeld, s.MemoryBytes = c.memory.tally(isShard)
	_, s.DiskBytes = c.disk.tally(isShard)
	return s
}

// Close removes the cache's folder.
func (c *Cache) Close() error { return c.disk.close() }
