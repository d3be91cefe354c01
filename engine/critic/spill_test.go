package critic_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/embaudit/embaudit/engine/critic"
)

func FuzzSpilledState(f *testing.F) {
	header, _ := binary.Append(nil, binary.NativeEndian, []uint64{3, 1})
	f.Add(append(header, make([]byte, 20)...))
	f.Fuzz(func(t *testing.T, state []byte) {
		var s critic.Shard
		if s.UnmarshalBinary(state) != nil {
			return
		}
		if again, err := s.AppendBinary(nil); err != nil || !bytes.Equal(again, state) {
			t.Errorf("%x became %x: %v", state, again, err)
		}
	})
}
