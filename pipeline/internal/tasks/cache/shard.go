package cache

import (
	"context"
	"fmt"
	"time"

	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

// A Shard is a stored shard. Where its rows' numbers were not known when it was
// written, Shift is what they lack.
type Shard struct {
	shard.Entry
	Shift int64 `json:"row_shift,omitempty"`
	// InPlace says where its vectors lie in the input, before centring, if its file has none.
	InPlace table.Ranges `json:"in_place,omitempty"`
}

// A Completion finishes the rows of a shard that has just been read.
type Completion func(*shard.Rows) error

func (s *Shard) copiedAs(store *storage.Store) string { return shardPrefix + store.Location(s.Key) }

func (s *Shard) heldAs(store *storage.Store) string {
	return fmt.Sprint(s.copiedAs(store), "+", s.Shift)
}

// Memory is what the shard's numbers and vectors take.
func (s *Shard) Memory() int64 {
	return int64(s.Columns["row"].Size+s.Columns["vector"].Size) + s.InPlace.Size()
}

// Renumber turns the row numbers that were read from the shard into the input's.
func (s *Shard) Renumber(numbers []int64) {
	for i := 0; i < len(numbers) && s.Shift != 0; i++ {
		numbers[i] += s.Shift
	}
}

// Load returns a shard's numbers and vectors, to be read until release is called.
// A pass that does not come back soon sets once, and then a shard from a folder takes no memory to keep.
func (c *Cache) Load(ctx context.Context, store *storage.Store, s *Shard, once bool, complete Completion) (rows *shard.Rows, release func(), err error) {
	load := func(rows *shard.Rows) (*shard.Rows, error) {
		if err := c.load(ctx, store, s, rows); err != nil || complete == nil {
			return rows, err
		}
		return rows, complete(rows)
	}
	if slot := c.memorySlot(store, s, once); slot != nil {
		rows, err = fillSlot(slot, func() (*shard.Rows, error) { return load(new(shard.Rows)) })
		return rows, func() {}, err
	}
	rows, err = load(c.Spare())
	return rows, func() { c.spare.Put(rows) }, err
}

// StreamsOnceDerived reports whether the store's shards stay out of memory once something is derived
// from them. Few passes read them then, and from a folder those cost less than fresh memory would.
func StreamsOnceDerived(store *storage.Store) bool { return inFolder(store) }

// memorySlot returns the shard's slot in memory, or nil if it is to stream.
func (c *Cache) memorySlot(store *storage.Store, s *Shard, once bool) *slot {
	if StreamsOnceDerived(store) && (once || c.memory.peek(s.derivedAs(store)) != nil) {
		return c.memory.peek(s.heldAs(store))
	}
	return c.memory.request(s.heldAs(store), s.Memory(), time.Now())
}

func inFolder(store *storage.Store) bool { return !storage.IsS3(store.Location("")) }

func (c *Cache) load(ctx context.Context, store *storage.Store, s *Shard, rows *shard.Rows) error {
	c.loads.Add(1)
	read := func(from *storage.Store, e *shard.Entry) error {
		err := e.ReadVectors(ctx, from, rows)
		s.Renumber(rows.Numbers)
		return err
	}
	if slot := c.copySlot(store, s); slot != nil {
		slot.Lock()
		defer slot.Unlock()
		if c.readCopy(store, s, read) == nil {
			return nil
		}
		c.downloads.Add(1)
		if c.disk.download(ctx, s.copiedAs(store), store, storage.Object{Key: s.Key, Size: s.Size}) == nil && c.readCopy(store, s, read) == nil {
			return nil
		}
	}
	if !inFolder(store) {
		c.downloads.Add(1)
	}
	return read(store, &s.Entry) // whether the disk is full or the shard is bad, the store has the last word
}

// copySlot returns the slot of the shard's copy on disk, or nil if it is to have none.
func (c *Cache) copySlot(store *storage.Store, s *Shard) *slot {
	if inFolder(store) {
		return nil
	}
	return c.disk.request(s.copiedAs(store), s.Size, time.Now())
}

func (c *Cache) readCopy(store *storage.Store, s *Shard, read func(*storage.Store, *shard.Entry) error) error {
	folder, err := c.disk.store()
	if err != nil {
		return err
	}
	local := s.Entry
	local.Key = fileName(s.copiedAs(store))
	return read(folder, &local)
}

// Peek calls read on the nearest sound copy of a shard's file, and downloads none.
func (c *Cache) Peek(store *storage.Store, s *Shard, read func(*storage.Store, *shard.Entry) error) error {
	if c.disk.peek(s.copiedAs(store)) != nil && c.readCopy(store, s, read) == nil {
		return nil
	}
	return read(store, &s.Entry)
}

// Held returns a shard's numbers and vectors if they are in memory, or else nil.
func (c *Cache) Held(store *storage.Store, s *Shard) *shard.Rows {
	slot := c.memory.peek(s.heldAs(store))
	if slot == nil {
		return nil
	}
	slot.Lock()
	defer slot.Unlock()
	rows, _ := slot.value.(*shard.Rows)
	return rows
}

// Spare returns empty rows, which may have memory from earlier use.
func (c *Cache) Spare() *shard.Rows {
	rows := c.spare.Get().(*shard.Rows)
	rows.Reset()
	return rows
}

// Keep takes over the rows of a shard that this worker has just stored, so that
// it need not download them. With hold, they may stay in memory as they are.
func (c *Cache) Keep(ctx context.Context, store *storage.Store, s *Shard, rows *shard.Rows, hold bool) {
	if slot := c.copySlot(store, s); slot != nil {
		slot.Lock()
		if folder, err := c.disk.store(); err == nil {
			_, _ = shard.Write(ctx, folder, fileName(s.copiedAs(store)), rows) // a missing copy is only slow
		}
		slot.Unlock()
	}
	rows.IDs, rows.Labels = nil, nil
	if hold {
		size := int64(8*cap(rows.Numbers) + 4*cap(rows.Vectors))
		if slot := c.memory.request(s.heldAs(store), size, time.Now()); slot != nil {
			_, _ = fillSlot(slot, func() (*shard.Rows, error) { return rows, nil })
			return
		}
	}
	c.spare.Put(rows)
}
