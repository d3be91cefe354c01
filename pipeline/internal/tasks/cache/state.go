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
	key = statePrefix + key
	now := time.Now()
	if s := c.memory.request(key, size, now); s != nil {
		state, err := fillSlot(s, func() (P, error) {
			if state := P(new(S)); c.disk.readState(key, state, new(spill)) {
				return state, nil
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
	state, ok := spilled.state.(P)
	if !ok {
		state = new(S)
		spilled.state = state
	}
	if !c.disk.readState(key, state, spilled) {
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

func (d *disk) readState(key string, state encoding.BinaryUnmarshaler, through *spill) bool {
	return d.readChecked(key, &through.bytes) && state.UnmarshalBinary(through.bytes) == nil
}

func (d *disk) writeState(key string, state encoding.BinaryAppender, through *spill) (err error) {
	if through.bytes, err = state.AppendBinary(through.bytes[:0]); err != nil {
		return err
	}
	return d.writeChecked(key, through.bytes)
}
