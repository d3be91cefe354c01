package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// addHingeSums takes one row in each turn, and at least one in all.
func addHingeSums() {
	function("addHingeSums", "func(out *[2][4][8]float64, picks []uint16, rows *[8]float32, u *float32, knots *[3][8]float32)")
	picks, n := Load(Param("picks").Base(), GP64()), Load(Param("picks").Len(), GP64())
	rows, weights, at := pointer("rows"), pointer("u"), pointer("knots")
	knots, nothing := []VecVirtual{load(at), load(at.Offset(bytes)), load(at.Offset(2 * bytes))}, zero()
	var sums [2][4]VecVirtual
	for i := range 8 {
		sums[i/4][i%4] = zero()
	}

	Label("loop")
	row, u := GP64(), YMM()
	MOVWQZX(Mem{Base: picks}, row)
	VBROADCASTSS(weights.Idx(row, 4), u)
	SHLQ(U8(5), row)
	PREFETCHT0(rows.Idx(row, 1).Offset(512 * bytes)) // the next block, in an order that the CPU cannot guess
	x := load(rows.Idx(row, 1))
	for k := range 4 {
		f := x
		if k > 0 {
			f = YMM()
			VSUBPS(knots[k-1], x, f)
			VMAXPS(nothing, f, f)
		}
		VADDPS(f, sums[0][k], sums[0][k])
		VFMADD231PS(f, u, sums[1][k])
	}
	ADDQ(U8(2), picks)
	DECQ(n)
	JNZ(LabelRef("loop"))

	out := pointer("out")
	for i := range 8 {
		sum, high := sums[i/4][i%4], XMM()
		VEXTRACTF128(U8(1), sum, high)
		for h, half := range []Register{sum.AsX(), high} {
			wide, to := YMM(), out.Offset((2*i+h)*bytes)
			VCVTPS2PD(half, wide)
			VADDPD(to, wide, wide)
			VMOVUPD(wide, to)
		}
	}
	leave()
}

func above() {
	function("above", "func(bits *[8]uint64, x *[512]float32, knot float32)")
	const less = 0x11
	bits, x, knot, i := pointer("bits"), pointer("x"), broadcast("knot"), GP64()
	XORQ(i, i)
	Label("loop")
	v, mask := YMM(), GP32()
	VCMPPS(U8(less), x, knot, v)
	VMOVMSKPS(v, mask)
	MOVB(mask.As8(), bits.Idx(i, 1))
	ADDQ(U8(bytes), x.Base)
	INCQ(i)
	CMPQ(i, U8(64))
	JLT(LabelRef("loop"))
	leave()
}
