package cache

import (
	"slices"
	"sync"
	"time"

	"github.com/embaudit/embaudit/storage"
)

func (s *Shard) derivedAs(store *storage.Store) string { return derivedPrefix + s.heldAs(store) }

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Derived returns size bytes that follow from a shard alone, to be read until release is
// called. They are kept in memory, or else on disk; when they are in neither, fill makes them anew.
func (c *Cache) Derived(store *storage.Store, s *Shard, size int, fill func([]byte) error) (data []byte, release func(), err error) {
	key, now := s.derivedAs(store), time.Now()
	if slot := c.memory.request(key, int64(size), now); slot != nil {
		data, err = fillSlot(slot, func() ([]byte, error) {
			data := make([]byte, size)
			if c.disk.readChecked(key, &data) {
				return data, nil
			}
			return data[:size], fill(data[:size])
		})
		return data, func() {}, err
	}

	buffer := buffers.Get().(*[]byte)
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	data, release = *buffer, func() { buffers.Put(buffer) }
	slot := c.disk.request(key, int64(size), now)
	if slot == nil {
		return data, release, fill(data)
	}
	slot.Lock()
	defer slot.Unlock()
	if c.disk.readChecked(key, &data) {
		return data, release, nil
	}
	data = data[:size] // a damaged file may have had another
	if err = fill(data); err == nil {
		_ = c.disk.writeChecked(key, data) // a missing copy is only slow
	}
	return data, release, err
}

// DropDerived frees the memory of what was derived from a shard, so that the shard itself may stay there.
func (c *Cache) DropDerived(store *storage.Store, s *Shard) {
	if key := s.derivedAs(store); c.memory.peek(key) != nil {
		c.memory.forget(func(it *item) bool { return it.key == key })
	}
}
