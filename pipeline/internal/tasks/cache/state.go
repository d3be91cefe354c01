package cache

import (
	"encoding"
	"sync"
	"time"
)

// A State is a pointer to something that tasks change, and that can spill to disk.
type State[S any] interface {
	*S
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// A spill is the memory through which a state passes on its way to and from disk.
type spill struct {
	state any
	bytes []byte
}

var spills = sync.Pool{New: func() any { return new(spill) }}

// WithState calls use on a state of about size bytes. The state is kept in
// memory, or else on disk; when it is in neither, fresh makes it anew.
func WithState[S any, P State[S]](c *Cache, key string, size int64, fresh func() (P, error), use func(P)) error {
	key, now := statePrefix+key, time.Now()
	restore := func(into P, through *[]byte) (P, error) {
		if c.disk.readChecked(key, through) && into.UnmarshalBinary(*through) == nil {
			return into, nil
		}
		return fresh()
	}
	if s := c.memory.request(key, size, now); s != nil {
		state, err := fillSlot(s, func() (P, error) { return restore(new(S), new([]byte)) })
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
	state, ok := spilled.state.(P)
	if !ok {
		state = new(S)
		spilled.state = state
	}
	state, err := restore(state, &spilled.bytes)
	if err != nil {
		return err
	}
	if use(state); s == nil {
		return nil
	}
	if spilled.bytes, err = state.AppendBinary(spilled.bytes[:0]); err == nil {
		_ = c.disk.writeChecked(key, spilled.bytes) // a lost state is only slow: it is replayed
	}
	return nil
}
