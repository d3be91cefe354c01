package table_test

import (
	"archive/zip"
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

func TestLargeFiles(t *testing.T) {
	want, all := Large()
	rows := []int64{0, 99, 100, 101, 4999, 5000, 11_000, LargeRows - 1}
	for name, data := range all {
		t.Run(name, func(t *testing.T) {
			path := Save(t, name, data)
			Same(t, "Scan", MustLoad(t, path, Options{}).Embedding, want.Embedding)
			Same(t, "Fetch", Must(Fetch(t, Must(Open(t.Context(), path, Options{})), rows)).Embedding, Pick(want.Embedding, rows))
		})
	}
}

type float16Type struct{ parquet.Type }

func (float16Type) LogicalType() *format.LogicalType {
	return &format.LogicalType{Value: &format.Float16Type{}}
}

func TestEveryFloat16(t *testing.T) {
	patterns := make([]uint16, 1<<16)
	for i := range patterns {
		patterns[i] = uint16(i)
	}
	type row struct {
		X [][2]byte `parquet:"x,list"`
	}
	halfType := parquet.NewSchema("", parquet.Group{"x": parquet.List(parquet.Leaf(float16Type{parquet.FixedLenByteArrayType(2)}))})
	rows := make([]row, len(patterns))
	for i := range rows {
		rows[i].X = [][2]byte{{byte(i), byte(i >> 8)}}
	}
	for name, data := range (Files{
		"little.npy":    NPY("<f2", "65536, 1", false, Little(patterns)),
		"big.npy":       NPY(">f2", "65536, 1", false, string(Must(binary.Append(nil, binary.BigEndian, patterns)))),
		"a.safetensors": Safetensors(`{"x":{"dtype":"F16","shape":[65536,1],"data_offsets":[0,131072]}}`, Little(patterns)),
		"a.parquet":     ParquetOf(rows, halfType),
	}) {
		got := MustLoad(t, Save(t, name, data), Options{SkipBadRows: true})
		Same(t, name+": NaNs and infinities", len(got.Skipped), 2048)
		for i, bits := range got.Rows {
			exponent, fraction := int(bits>>10&31), float64(bits&1023)
			want := math.Ldexp(fraction, -24)
			if exponent > 0 {
				want = math.Ldexp(1024+fraction, exponent-25)
			}
			if bits >= 1<<15 {
				want = -want
			}
			if x := got.Embedding[i][0]; exponent == 31 || math.Float64bits(x) != math.Float64bits(want) {
				t.Fatalf("%s: %#04x is %g, want %g", name, bits, x, want)
			}
		}
	}
}

func TestBinaryRefusals(t *testing.T) {
	matrix := NPY("<f4", "2, 2", false, Little([]float32{1, 2, 3, 4}))
	stream := Fixture("ipc_stream.arrows")
	for _, c := range []struct{ name, data, cause string }{
		{"a.npy", NPY("<f4", "1000000000000, 512", false, ""), "truncated"},
		{"a.npy", NPY("<f4", "4611686018427387904, 4611686018427387904", false, ""), "truncated"},
		{"a.npy", matrix + matrix, "several are saved"},
		{"a.npy", NPY("<c8", "1, 1", false, "12345678"), "complex"},
		{"a.npy", NPY("<f4", "", false, "1234"), "single value"},
		{"a.npy", NPY("|u1", "1, 70000", false, strings.Repeat("1", 70000)), "over the limit of 65536"},
		{"a.npy", NPY("<f8", "1, 1", false, Little(1e16)), "over the limit of 1e+15"},
		{"a.npy", Little([]float32{1, 2, 3, 4}), "numpy.save"},
		{"a.npy", "", "empty"},
		{"a.npy.gz", Gzipped(matrix), "gzipped"},
		{"a.npz", NPZ(zip.Store, Files{"a": matrix, "b": matrix}), "more than one"},
		{"a.npz", NPZ(zip.Store, Files{"x": matrix, "ids": NPY("|S1", "3,", false, "abc")}), `"ids" has 3 rows, but "x" has 2`},
		{"a.npz", NPZ(zip.Store, Files{"x": matrix, "ids": NPY("|O", "2,", false, "")}), `column "ids": the array holds pickled`},
		{"a.safetensors", Little(uint64(1 << 40)), "truncated"},
		{"a.safetensors", Safetensors(`{"x":{"dtype":"F32","shape":[9,9],"data_offsets":[0,4]}}`, "1234"), "do not fit its shape"},
		{"a.safetensors", Safetensors(`{"x":{"dtype":"F8_E4M3","shape":[2,2],"data_offsets":[0,4]}}`, "1234"), "F8_E4M3"},
		{"a.fvecs", Little([]int32{2, 0, 0, 2, 0}), "truncated"},
		{"a.fvecs", Little([]int32{1, 0, 3, 0, 0, 0}), "vector 1 of the file has length 3"},
		{"a.arrows", stream[:len(stream)-8], "marker that closes"},
		{"a.arrows", stream + stream, "more follows"},
		{"a.parquet", "PAR1\x15" + Little(uint32(1<<31)) + "PAR1", "truncated"},
		{"a.parquet", "PAR1\x29\xfc\xff\xff\xff\xff\x07" + Little(uint32(7)) + "PAR1", "footer"}, // a list of 2 billion
		{"a.parquet", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
		{"a.pkl", "\x80\x04\x95", "pickle"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			_, err := Load(t, Save(t, c.name, c.data), Options{})
			Refused(t, err, c.cause)
		})
	}
}
