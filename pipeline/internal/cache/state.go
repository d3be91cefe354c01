package cache

import (
	"encoding/binary"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/critic"
)

// stateRowBytes bounds what a critic.Shard takes for each row.
const stateRowBytes = 21

// StateSize is the memory counted for the greedy state of so many rows.
func StateSize(rows int64) int64 { return stateRowBytes * rows }

// A spill is the memory through which a state passes on its way to and from disk.
type spill struct {
	state critic.Shard
	bytes []byte
}

var spills = sync.Pool{New: func() any { return new(spill) }}

// WithState calls use on a shard's greedy state. The state is kept in memory,
// or else on disk; when it is in neither, fresh makes it anew.
func (c *Cache) WithState(key string, rows int, fresh func() (*critic.Shard, error), use func(*critic.Shard)) error {
	key = statePrefix + key
	size, now := StateSize(int64(rows)), time.Now()
	if s := c.memory.request(key, size, now); s != nil {
		state, err := fillSlot(s, func() (*critic.Shard, error) {
			if spilled := new(spill); c.disk.readState(key, spilled) {
				return &spilled.state, nil
			}
			return fresh()
		})
		if err == nil {
			s.Lock()
			defer s.Unlock()
			use(state)
		}
		return err
	}

	spilled := spills.Get().(*spill)
	defer spills.Put(spilled)
	s := c.disk.request(key, size, now)
	if s != nil {
		s.Lock()
		defer s.Unlock()
	}
	state := &spilled.state
	if !c.disk.readState(key, spilled) {
		var err error
		if state, err = fresh(); err != nil {
			return err
		}
	}
	use(state)
	if s != nil {
		_ = c.disk.writeState(key, state, spilled) // a lost state is only slow: it is replayed
	}
	return nil
}

func (d *disk) readState(key string, into *spill) bool {
	f, err := d.open(key, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() < 8 {
		return false
	}
	into.bytes = slices.Grow(into.bytes[:0], int(info.Size()))[:info.Size()]
	if _, err := io.ReadFull(f, into.bytes); err != nil {
		return false
	}
	body, sum := into.bytes[:len(into.bytes)-8], into.bytes[len(into.bytes)-8:]
	return xxh3.Hash(body) == binary.LittleEndian.Uint64(sum) && into.state.UnmarshalBinary(body) == nil
}

// writeState overwrites in place, since a state's size never changes and
// truncating would make the file system find new blocks in every round.
func (d *disk) writeState(key string, state *critic.Shard, through *spill) error {
	body, err := state.AppendBinary(through.bytes[:0])
	if err != nil {
		return err
	}
	through.bytes = binary.LittleEndian.AppendUint64(body, xxh3.Hash(body))
	f, err := d.open(key, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Write(through.bytes); err != nil {
		return err
	}
	return f.Truncate(int64(len(through.bytes))) // undoes damage that made it longer
}
