// Package simdtest runs tests on every CPU path, with buffers that fault when
// a kernel strays outside them.
package simdtest

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// EachPath runs f as a subtest or sub-benchmark on each path that this CPU has,
// or on the one that EMBAUDIT_SIMD names. The path is global, so tests that use
// EachPath must not be parallel.
func EachPath[T interface{ Run(string, func(T)) bool }](t T, f func(T)) {
	paths := simd.Available()
	if os.Getenv("EMBAUDIT_SIMD") != "" {
		paths = []simd.Path{simd.Active()}
	}
	for _, p := range paths {
		restore := simd.Use(p)
		t.Run(string(p), f)
		restore()
	}
}

// Guarded returns a copy of data that ends where an unreadable page begins.
// Another such page precedes the first page of the copy.
func Guarded[E float32 | float64 | int32 | byte](t testing.TB, data []E) []E {
	t.Helper()
	page := os.Getpagesize()
	size := len(data) * int(unsafe.Sizeof(E(0)))
	end := page + (size+page-1)/page*page
	mem, err := unix.Mmap(-1, 0, end+page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(mem) })
	if size > 0 {
		if err := unix.Mprotect(mem[page:end], unix.PROT_READ|unix.PROT_WRITE); err != nil {
			t.Fatal(err)
		}
	}
	guarded := unsafe.Slice((*E)(unsafe.Pointer(&mem[end-size])), len(data))
	copy(guarded, data)
	return guarded
}
