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
	"strings"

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

// plainSuffix marks a path that does without the extension which multiplies bytes. Its sums round differently.
const plainSuffix = "-plain"

var (
	asked, askedPlain = cutPlain(os.Getenv("EMBAUDIT_SIMD"))
	active, errChoice = choose(asked, Available())
	// noExtension is whether AVX512 or NEON must do without it.
	noExtension = askedPlain || !cpu.X86.HasAVX512VNNI && !cpu.ARM64.HasASIMDDP
)

func cutPlain(name string) (path string, plain bool) {
	if path, plain = strings.CutSuffix(name, plainSuffix); Path(path) == AVX512 || Path(path) == NEON {
		return path, plain
	}
	return name, false
}

// Name spells the active path as EMBAUDIT_SIMD would. Each name stands for one arithmetic.
func Name() string { return nameOf(active, noExtension) }

func nameOf(p Path, noExtension bool) string {
	if noExtension && (p == AVX512 || p == NEON) {
		return string(p) + plainSuffix
	}
	return string(p)
}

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
