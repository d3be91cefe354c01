package numpy_test

import (
	"archive/zip"
	"encoding/binary"
	"testing"

	"github.com/embaudit/embaudit/storage/table"
	"github.com/embaudit/embaudit/storage/table/internal/numpy"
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

func TestAnArrayForEachItem(t *testing.T) {
	a, b := Little([]float32{1, 2, 3}), Little([]float64{4, 5, 0.1})
	want := Contents{Rows: []int64{0, 1}, ID: []string{"cat.png", "dog.png"}, Embedding: [][]float64{{1, 2, 3}, {4, 5, 0.1}}}
	arrays := Files{"cat.png": NPY("<f4", "3,", false, a), "dog.png": NPY("<f8", "1, 3", false, b)}
	for name, data := range (Files{
		"stored.npz": NPZ(zip.Store, arrays), "deflated.npz": NPZ(zip.Deflate, arrays),
		"a.safetensors": Safetensors(`{"dog.png":{"dtype":"F64","shape":[3],"data_offsets":[12,36]},"cat.png":{"dtype":"F32","shape":[3],"data_offsets":[0,12]}}`, a+b),
	}) {
		Same(t, name, MustLoad(t, Save(t, name, data), table.Options{}), want)
	}

	vector := NPY("<f4", "3,", false, a)
	for _, c := range []struct {
		arrays Files
		opts   table.Options
	}{
		{Files{"dim_0": vector, "dim_1": vector}, table.Options{}},
		{Files{"x0": vector, "x1": vector, "label": vector}, table.Options{}},
		{Files{"age": vector, "height": vector}, table.Options{Vector: "*"}},
	} {
		Same(t, "arrays as columns", MustLoad(t, Save(t, "a.npz", NPZ(zip.Store, c.arrays)), c.opts).Embedding, [][]float64{{1, 1}, {2, 2}, {3, 3}})
	}
}

func FuzzNPY(f *testing.F) {
	FuzzFormat(f, numpy.NPY, "a.npy", NPY(">f2", "2, 1, 2", true, "12345678"), NPY("<i2", "3, 2", false, "123456789abc"), NPY("<U1", "2,", false, "a\x00\x00\x00b\x00\x00\x00"))
}

func FuzzNPZ(f *testing.F) {
	columns := Files{"x": NPY("<i2", "2, 2", true, "12345678"), "id": NPY("|S1", "2,", false, "ab")}
	items := Files{"a": NPY("<i2", "2,", false, "1234"), "b": NPY("|u1", "1, 2", false, "12")}
	FuzzFormat(f, numpy.NPZ, "a.npz", NPZ(zip.Store, columns), NPZ(zip.Deflate, columns), NPZ(zip.Store, items), NPZ(zip.Deflate, items))
}

func FuzzSafetensors(f *testing.F) {
	FuzzFormat(f, numpy.Safetensors, "a.safetensors", Safetensors(`{"x":{"dtype":"BF16","shape":[2,2],"data_offsets":[0,8]}}`, "12345678"),
		Safetensors(`{"a":{"dtype":"I8","shape":[2],"data_offsets":[0,2]},"b":{"dtype":"F16","shape":[2],"data_offsets":[2,6]}}`, "123456"))
}

func FuzzVecs(f *testing.F) { FuzzFormat(f, numpy.Vecs, "a.fvecs", Little([]int32{1, 2, 1, 3})) }
