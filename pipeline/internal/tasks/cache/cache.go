// Package cache keeps a worker's shards, and what it computes from them, within
// a memory and a disk budget. All of it can be rebuilt from storage.
package cache

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// Prefixes keep the kinds of item apart in the ledgers.
const (
	shardPrefix   = "shard:"
	derivedPrefix = "derived:"
	statePrefix   = "state:"
	valuePrefix   = "value:"
)

func isShard(it *item) bool   { return strings.HasPrefix(it.key, shardPrefix) }
func isDerived(it *item) bool { return strings.HasPrefix(it.key, derivedPrefix) }

// A Cache is safe for concurrent use.
type Cache struct {
	memory ledger
	disk   *disk
	inputs inputs
	spare  sync.Pool // of *shard.Rows, for shards that stream

	loads, downloads atomic.Int64
}

// New returns a cache that holds up to memory bytes, and up to diskSize bytes
// in a folder of its own under dir. It makes the folder when it first needs it.
func New(memory int64, dir string, diskSize int64) *Cache {
	c := &Cache{memory: ledger{capacity: memory}, disk: newDisk(dir, diskSize), inputs: inputs{open: map[string]*os.File{}}}
	c.spare.New = func() any { return new(shard.Rows) }
	return c
}

// Lend takes bytes of the cache's memory for a task, or gives them back if they are negative.
func (c *Cache) Lend(bytes int64) { c.memory.lend(bytes) }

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
func (c *Cache) Release(store *storage.Store, shards []*Shard, states []string) {
	keys := map[string]bool{}
	for _, e := range shards {
		keys[e.heldAs(store)], keys[e.derivedAs(store)] = true, true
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
	s := Stats{ShardLoads: c.loads.Load(), ShardDownloads: c.downloads.Load()}
	s.ShardsHeld, s.MemoryBytes = c.memory.tally(isShard)
	_, s.DiskBytes = c.disk.tally(isShard)
	return s
}

// Close removes the cache's folder.
func (c *Cache) Close() error {
	c.inputs.close()
	return c.disk.close()
}
