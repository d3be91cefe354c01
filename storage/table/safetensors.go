package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

var safetensorsTypes = map[string]scalar{
	"F64": float64Type, "F32": float32Type, "F16": {class: classFloat, size: 2}, "BF16": {class: classBrainFloat, size: 2},
	"I64": int64Type, "I32": int32Type, "I16": {class: classInt, size: 2}, "I8": {class: classInt, size: 1},
	"U64": {class: classUint, size: 8}, "U32": {class: classUint, size: 4}, "U16": {class: classUint, size: 2}, "U8": {class: classUint, size: 1},
	"BOOL": boolType,
}

// openSafetensors reads a length, and JSON of that length that says where each tensor is.
func openSafetensors(f *file, h hints) (reader, error) {
	prefix, err := f.bytes(0, 8)
	if err != nil {
		return nil, err
	}
	encoded, err := f.bytes(8, int64(le.Uint64(prefix)))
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
			return nil, fmt.Errorf("tensor %s: %w", quote(name), err)
		}
		start, end := tensor.Offsets[0], tensor.Offsets[1]
		a := &array{name: name, scalar: safetensorsTypes[tensor.Type], shape: tensor.Shape, off: 8 + int64(len(encoded)) + start}
		switch {
		case start < 0 || end < start || slices.ContainsFunc(a.shape, func(n int64) bool { return n < 0 }):
			return nil, errors.New("its header has a negative size")
		case !f.holds(a.off, end-start):
			return nil, fmt.Errorf("%w, at byte %d, within tensor %s", errTruncated, f.size, quote(name))
		case a.scalar.class == classOther:
			a.unread = refuse("tensor %s has the type %s, which is not supported", quote(name), quote(tensor.Type)).advise("save it as float16 or float32")
		case a.size() != end-start:
			return nil, fmt.Errorf("tensor %s has %d bytes, which do not fit its shape %v", quote(name), end-start, a.shape)
		}
		arrays = append(arrays, a)
	}
	return newArrayFile(arrays, h)
}
