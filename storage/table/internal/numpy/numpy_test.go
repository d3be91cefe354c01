package numpy_test

import (
	"encoding/binary"
	"testing"

	"github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

func TestArrayTypes(t *testing.T) {
	for dtype, c := range map[string]struct {
		values any
		want   []float64
	}{
		"b1": {[]bool{true, false}, []float64{1, 0}},
		"i1": {[]int8{-128, 127}, []float64{-128, 127}},
		"u1": {[]uint8{255, 1}, []float64{255, 1}},
		"i2": {[]int16{-30000, 2}, []float64{-30000, 2}},
		"u2": {[]uint16{65535, 2}, []float64{65535, 2}},
		"i4": {[]int32{-1<<24 - 1, 3}, []float64{-1<<24 - 1, 3}},
		"u4": {[]uint32{1<<32 - 1, 3}, []float64{1<<32 - 1, 3}},
		"i8": {[]int64{-1<<40 - 1, 4}, []float64{-1<<40 - 1, 4}},
		"u8": {[]uint64{1<<40 + 1, 4}, []float64{1<<40 + 1, 4}},
		"f4": {[]float32{0.1, -1e15}, []float64{float64(float32(0.1)), float64(float32(-1e15))}},
		"f8": {[]float64{10000.000001, 1e15}, []float64{10000.000001, 1e15}},
	} {
		for mark, order := range map[string]binary.ByteOrder{"<": binary.LittleEndian, ">": binary.BigEndian} {
			data := NPY(mark+dtype, "1, 2", false, string(Must(binary.Append(nil, order, c.values))))
			Same(t, mark+dtype, MustLoad(t, Save(t, "a.npy", data), table.Options{}).Embedding, [][]float64{c.want})
		}
	}
}

func TestArrayShapes(t *testing.T) {
	count := Little([]int8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
	for name, c := range map[string]struct {
		data string
		want [][]float64
	}{
		"vector.npy":   {NPY("|i1", "3,", false, count[:3]), [][]float64{{0, 1, 2}}},
		"column.npy":   {NPY("|i1", "3, 1", true, count[:3]), [][]float64{{0}, {1}, {2}}},
		"tensor.npy":   {NPY("|i1", "2, 2, 3", false, count), [][]float64{{0, 1, 2, 3, 4, 5}, {6, 7, 8, 9, 10, 11}}},
		"fortran.npy":  {NPY("|i1", "2, 2, 3", true, count), [][]float64{{0, 4, 8, 2, 6, 10}, {1, 5, 9, 3, 7, 11}}},
		"a.bvecs":      {"\x02\x00\x00\x00\xff\x01", [][]float64{{255, 1}}},
		"a.ivecs":      {Little([]int32{1, -5, 1, 6}), [][]float64{{-5}, {6}}},
		"misnamed.csv": {NPY("|i1", "1, 2", false, count[:2]), [][]float64{{0, 1}}},
		"bfloat.safetensors": {
			Safetensors(`{"__metadata__":{"a":"b"},"x":{"dtype":"BF16","shape":[1,2],"data_offsets":[0,4]}}`, Little([]uint16{0x3fc0, 0xc2f7})),
			[][]float64{{1.5, -123.5}},
		},
	} {
		Same(t, name, MustLoad(t, Save(t, name, c.data), table.Options{}).Embedding, c.want)
	}
}

func FuzzArrays(f *testing.F) {
	FuzzFile(f, "a.npy", false, NPY(">f2", "2, 1, 2", true, "12345678"), NPZ(0, Files{"x": NPY("<i2", "1, 2", false, "1234"), "id": NPY("<U1", "1,", false, "a\x00\x00\x00")}))
}

func FuzzSafetensors(f *testing.F) {
	FuzzFile(f, "a.safetensors", false, Safetensors(`{"x":{"dtype":"BF16","shape":[1,2],"data_offsets":[0,4]}}`, "1234"))
}

func FuzzVecs(f *testing.F) { FuzzFile(f, "a.fvecs", false, Little([]int32{1, 2, 1, 3})) }
