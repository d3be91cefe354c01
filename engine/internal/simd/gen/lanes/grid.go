package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These kernels work on vectors of 16 values, two registers each, without loops.

func pointer(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }

func interpolate() {
	nudge := constant("nudge", 1e-20)
	function("interpolate", "func(out, nodes, weights *[16]float32, x float32)")
	out, nodes, weights, x := pointer("out"), pointer("nodes"), pointer("weights"), broadcast("x")
	terms := []VecVirtual{YMM(), YMM()}
	for r, t := range terms {
		VSUBPS(nodes.Offset(r*bytes), x, t)
		VADDPS(nudge, t, t)
		VDIVPS(t, load(weights.Offset(r*bytes)), t)
	}
	sum, turned := YMM(), YMM()
	VADDPS(terms[1], terms[0], sum)
	VPERM2F128(U8(1), sum, sum, turned)
	VADDPS(turned, sum, sum)
	for _, order := range []U8{0b01_00_11_10, 0b10_11_00_01} {
		VPERMILPS(order, sum, turned)
		VADDPS(turned, sum, sum)
	}
	for r, t := range terms {
		VDIVPS(sum, t, t)
		VMOVUPS(t, out.Offset(r*bytes))
	}
	leave()
}

// eachCell visits the registers of a matrix m, each with its row's element of a.
func eachCell(f func(row, r int, a VecVirtual, cell Mem)) {
	m, a := pointer("m"), pointer("a")
	for row := range step {
		element := YMM()
		VBROADCASTSS(a.Offset(4*row), element)
		for r := range 2 {
			f(row, r, element, m.Offset((2*row+r)*bytes))
		}
	}
}

func addOuter() {
	function("addOuter", "func(m *[16][16]float32, a, b *[16]float32)")
	at := pointer("b")
	b := []VecVirtual{load(at), load(at.Offset(bytes))}
	eachCell(func(_, r int, a VecVirtual, cell Mem) {
		v := load(cell)
		VFMADD231PS(a, b[r], v)
		VMOVUPS(v, cell)
	})
	leave()
}

func bilinear() {
	function("bilinear", "func(m *[16][16]float32, a, b *[16]float32) float32")
	sums := [2][2]VecVirtual{{zero(), zero()}, {zero(), zero()}}
	eachCell(func(row, r int, a VecVirtual, cell Mem) { VFMADD231PS(cell, a, sums[r][row%2]) })
	b, total := pointer("b"), zero()
	for r, s := range sums {
		VADDPS(s[1], s[0], s[0])
		VFMADD231PS(b.Offset(r*bytes), s[0], total)
	}
	reduce(total, VADDPS, 0)
	leave()
}
