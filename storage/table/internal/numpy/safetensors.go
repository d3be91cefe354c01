package numpy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

var safetensorsTypes = map[string]columnar.Scalar{
	"F64": columnar.Float64Type, "F32": columnar.Float32Type, "F16": {Class: columnar.ClassFloat, Size: 2}, "BF16": {Class: columnar.ClassBrainFloat, Size: 2},
	"I64": columnar.Int64Type, "I32": columnar.Int32Type, "I16": {Class: columnar.ClassInt, Size: 2}, "I8": {Class: columnar.ClassInt, Size: 1},
	"U64": {Class: columnar.ClassUint, Size: 8}, "U32": {Class: columnar.ClassUint, Size: 4}, "U16": {Class: columnar.ClassUint, Size: 2}, "U8": {Class: columnar.ClassUint, Size: 1},
	"BOOL": columnar.BoolType,
}

// openSafetensors reads a length, and JSON of that length that says where each tensor is.
func openSafetensors(f *input.File, h format.Hints) (format.Reader, error) {
	prefix, err := f.Bytes(0, 8)
	if err != nil {
		return nil, err
	}
	encoded, err := f.Bytes(8, int64(le.Uint64(prefix)))
	if err != nil {
		return nil, err
	}
	var header map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &header); err != nil {
		return nil, fmt.Errorf("its header: %w", err)
	}
	delete(header, "__metadata__")

	var arrays []*array
	for _, name := range slices.Sorted(maps.Keys(header)) {
		var tensor struct {
			Type    string   `json:"dtype"`
			Shape   []int64  `json:"shape"`
			Offsets [2]int64 `json:"data_offsets"`
		}
		if err := json.Unmarshal(header[name], &tensor); err != nil {
			return nil, fmt.Errorf("tensor %s: %w", refusal.Quote(name), err)
		}
		start, end := tensor.Offsets[0], tensor.Offsets[1]
		a := &array{name: name, scalar: safetensorsTypes[tensor.Type], shape: tensor.Shape, off: 8 + int64(len(encoded)) + start}
		switch {
		case start < 0 || end < start || slices.ContainsFunc(a.shape, func(n int64) bool { return n < 0 }):
			return nil, errors.New("its header has a negative size")
		case !f.Holds(a.off, end-start):
			return nil, fmt.Errorf("%w, at byte %d, within tensor %s", refusal.ErrTruncated, f.Size, refusal.Quote(name))
		case a.scalar.Class == columnar.ClassOther:
			a.unread = refusal.New("tensor %s has the type %s, which is not supported", refusal.Quote(name), refusal.Quote(tensor.Type)).Advise("save it as float16 or float32")
		case a.size() != end-start:
			return nil, fmt.Errorf("tensor %s has %d bytes, which do not fit its shape %v", refusal.Quote(name), end-start, a.shape)
		}
		arrays = append(arrays, a)
	}
	slices.SortStableFunc(arrays, func(a, b *array) int { return cmp.Compare(a.off, b.off) }) // so that one read serves many
	return newArrayFile(arrays, h)
}
