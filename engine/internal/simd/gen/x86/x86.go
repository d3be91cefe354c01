// Package x86 lets one avo generator emit a kernel for both AVX2 and AVX-512.
package x86

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

// A Width is a vector instruction set.
type Width struct {
	Name  string // the suffix of its functions
	Bytes int    // in a register
}

// The widths that every kernel is generated for.
var (
	AVX2   = Width{"AVX2", 32}
	AVX512 = Width{"AVX512", 64}
	Widths = []Width{AVX2, AVX512}
)

// Vec returns a new virtual register of this width.
func (w Width) Vec() reg.VecVirtual {
	if w == AVX512 {
		return build.ZMM()
	}
	return build.YMM()
}
