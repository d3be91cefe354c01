package testenv

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// WriteNPY saves row-major values as a .npy file and returns its path.
func WriteNPY[T float32 | float64](tb testing.TB, path string, values []T, dims int) string {
	tb.Helper()
	var zero T
	header := fmt.Sprintf("{'descr': '<f%d', 'fortran_order': False, 'shape': (%d, %d), }",
		binary.Size(zero), len(values)/dims, dims)
	f, err := os.Create(path)
	if err != nil {
		tb.Fatal(err)
	}
	w := bufio.NewWriter(f)
	_, err = fmt.Fprintf(w, "\x93NUMPY\x01\x00\x76\x00%-117s\n", header)
	if err := errors.Join(err, binary.Write(w, binary.LittleEndian, values), w.Flush(), f.Close()); err != nil {
		tb.Fatal(err)
	}
	return path
}

// WriteFile saves text and returns its path.
func WriteFile(tb testing.TB, path, text string) string {
	tb.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// Blobs draws rows from a mixture of Gaussians, and says which each came from.
func Blobs(seed uint64, rows, dims, blobs int) (values []float32, blob []int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	centres := make([]float64, blobs*dims)
	for i := range centres {
		centres[i] = 1.5 * rng.NormFloat64()
	}
	values, blob = make([]float32, 0, rows*dims), make([]int, rows)
	for i := range blob {
		blob[i] = rng.IntN(blobs)
		for _, c := range centres[blob[i]*dims:][:dims] {
			values = append(values, float32(c+rng.NormFloat64()))
		}
	}
	return values, blob
}

// FashionDims is the number of pixels in a Fashion-MNIST image.
const FashionDims = 28 * 28

// FashionPixels returns the first training images of Fashion-MNIST, scaled to
// [0, 1], from Debian's dataset-fashion-mnist.
func FashionPixels(tb testing.TB, rows int) []float32 {
	tb.Helper()
	f, err := os.Open("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
	if err != nil {
		missing(tb, err)
	}
	defer f.Close()
	r, err := gzip.NewReader(f)
	if err != nil {
		tb.Fatal(err)
	}
	const header = 16
	raw := make([]byte, header+rows*FashionDims)
	if _, err := io.ReadFull(r, raw); err != nil {
		tb.Fatal(err)
	}
	pixels := make([]float32, rows*FashionDims)
	for i, b := range raw[header:] {
		pixels[i] = float32(b) / 255
	}
	return pixels
}

// Fashion writes FashionPixels to a temporary .npy file and returns its path.
func Fashion(tb testing.TB, rows int) string {
	tb.Helper()
	return WriteNPY(tb, filepath.Join(tb.TempDir(), "fashion.npy"), FashionPixels(tb, rows), FashionDims)
}
