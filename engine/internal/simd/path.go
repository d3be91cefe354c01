// Package simd holds the engine's vector kernels: generated assembly for each
// CPU path, a Go twin of each kernel that is always compiled, and the choice
// among them. Kernels have fixed shapes and no logic. Edges, threads and
// cancellation belong to their callers.
//
// The assembly comes from the module in the folder gen: run go generate.
package simd

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"
)

// A Path is a set of kernels for one instruction set.
type Path string

// The paths, as EMBAUDIT_SIMD spells them.
const (
	AVX512  Path = "avx512"
	AVX2    Path = "avx2"
	NEON    Path = "neon"
	Generic Path = "generic"
)

var active, errChoice = choose(os.Getenv("EMBAUDIT_SIMD"), Available())

// Active returns the path in use.
func Active() Path { return active }

// Err reports why EMBAUDIT_SIMD could not be honoured. The fastest available
// path is active in that case.
func Err() error { return errChoice }

// Use makes an available path active and returns the call that undoes it.
// It is for tests and benchmarks: no kernel may be running.
func Use(p Path) (restore func()) {
	before := active
	active = p
	return func() { active = before }
}

// Available lists the paths that this CPU can run, fastest first.
func Available() []Path {
	var paths []Path
	if x := &cpu.X86; x.HasAVX2 && x.HasFMA {
		if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL {
			paths = append(paths, AVX512)
		}
		paths = append(paths, AVX2)
	}
	if runtime.GOARCH == "arm64" {
		paths = append(paths, NEON)
	}
	return append(paths, Generic)
}

func choose(name string, available []Path) (Path, error) {
	switch p := Path(name); {
	case name == "":
		return available[0], nil
	case slices.Contains(available, p):
		return p, nil
	case p == AVX512 || p == AVX2 || p == NEON:
		return available[0], fmt.Errorf("EMBAUDIT_SIMD=%s: this CPU cannot run that path; unset it or use one of %v", p, available)
	default:
		return available[0], fmt.Errorf("EMBAUDIT_SIMD=%q: unknown CPU path; unset it or use one of %v", name, available)
	}
}
