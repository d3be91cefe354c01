package input

import (
	"bytes"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"testing"
)

// A counted content counts its requests, and the bytes that they ask for.
type counted struct {
	data            []byte
	requests, bytes atomic.Int64
}

func (c *counted) Section(off, n int64) io.ReadCloser {
	c.requests.Add(1)
	c.bytes.Add(n)
	return io.NopCloser(bytes.NewReader(c.data[off:][:n]))
}

func (c *counted) ReadAt(p []byte, off int64) (int, error) {
	return io.ReadFull(c.Section(off, int64(len(p))), p)
}

func (c *counted) Size() int64 { return int64(len(c.data)) }

func (*counted) Close() error { return nil }

func remote(t *testing.T) (*File, *counted) {
	c := &counted{data: make([]byte, 1<<20)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(c.data)
	f := New(t.Context(), c, "s3://bucket/a")
	t.Cleanup(f.Close)
	return f, c
}

func TestPreloadJoinsNearbyExtents(t *testing.T) {
	f, c := remote(t)
	extents := []Extent{{900_000, 10}, {100, 50}, {120, 5000}, {9000, 1}}
	if err := f.Preload(append(extents, Extent{f.Size, 1})); err != nil {
		t.Fatal(err)
	}
	for _, e := range extents {
		if got, err := f.Bytes(e.Off, e.Size); err != nil || !bytes.Equal(got, c.data[e.Off:][:e.Size]) {
			t.Errorf("%v: wrong bytes, or %v", e, err)
		}
	}
	if c.requests.Load() != 2 || c.bytes.Load() != 8901+10 {
		t.Errorf("%d requests for %d bytes", c.requests.Load(), c.bytes.Load())
	}
}

func TestStreamAsksForLittleMoreThanIsRead(t *testing.T) {
	for _, read := range []int64{10, 50_000, 50_001, 400_000, 1<<20 - 7} {
		f, c := remote(t)
		if _, err := f.Bytes(0, 1); err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(io.LimitReader(f.Stream(7, f.Size-7, 50_000), read))
		if err != nil || !bytes.Equal(got, c.data[7:][:read]) {
			t.Errorf("reading %d: wrong bytes, or %v", read, err)
		}
		if asked := c.bytes.Load(); asked > min(2*read+4096, f.Size) || read == 50_000 && c.requests.Load() != 2 {
			t.Errorf("reading %d: %d requests for %d bytes", read, c.requests.Load(), asked)
		}
	}
}

func TestWindowInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, sparse := range []bool{false, true} {
		f, c := remote(t)
		f.Sparse = sparse
		w, err := f.Window(1000, 900_000, 1)
		if err != nil {
			t.Fatal(err)
		}
		for range 100 {
			off := random.Int64N(w.Size)
			n := random.Int64N(min(w.Size-off, 200_000) + 1)
			if got, err := w.At(off, n); err != nil || !bytes.Equal(got, c.data[1000+off:][:n]) {
				t.Fatalf("%d bytes at %d: wrong, or %v", n, off, err)
			}
		}
		if _, err := w.At(w.Size, 1); err == nil {
			t.Error("a byte past the end was read")
		}
	}
}
