// Command lanes generates the AVX2 kernels of package lanes. The slices that
// they take have a length that is a positive multiple of 16.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	step  = 16 // elements in one turn of a loop: two registers
	bytes = 32 // in a register
)

// The constants of halve, as in the Go twin. Each fills a register's width.
var (
	floor, rounder Mem
	polynomial     []Mem // highest power first
)

func main() {
	floor, rounder = constant("floor", 40), constant("rounder", 3<<22)
	for i, c := range []float32{-0.0013264727, 0.009671513, -0.055507337, 0.24022242, -0.69314698, 1} {
		polynomial = append(polynomial, constant("coefficient"+string(rune('5'-i)), c))
	}
	contrast()
	decay()
	addSquares()
	addScaled()
	minimum()
	dot()
	dots()
	interpolate()
	addOuter()
	bilinear()
	Generate()
}

func constant(name string, v float32) Mem {
	m := GLOBL(name, RODATA|NOPTR)
	for i := 0; i < bytes; i += 4 {
		DATA(i, F32(v))
	}
	return m
}

func function(name, signature string) {
	TEXT(name+"AVX2", NOSPLIT, signature)
	Pragma("noescape")
}

// A slice is a []float32 parameter, read at the loop's index.
type slice struct{ base, index Register }

func (s slice) at(register int) Mem {
	return Mem{Base: s.base, Index: s.index, Scale: 4, Disp: register * bytes}
}

// loop runs body over the named slices, which are as long as the first.
func loop(names []string, body func(s []slice)) {
	n, i := Load(Param(names[0]).Len(), GP64()), GP64()
	var s []slice
	for _, name := range names {
		s = append(s, slice{Load(Param(name).Base(), GP64()), i})
	}
	XORQ(i, i)
	Label("loop")
	body(s)
	ADDQ(U8(step), i)
	CMPQ(i, n)
	JLT(LabelRef("loop"))
}

// address locates a float argument or result. Avo's Load and Store would move it
// with an SSE instruction, and one of those among AVX ones stalls for 100 ns.
func address(c gotypes.Component) Mem {
	b, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return b.Addr
}

func broadcast(name string) VecVirtual {
	v := YMM()
	VBROADCASTSS(address(Param(name)), v)
	return v
}

func zero() VecVirtual {
	v := YMM()
	VXORPS(v, v, v)
	return v
}

func load(m Mem) VecVirtual {
	v := YMM()
	VMOVUPS(m, v)
	return v
}

// reduce folds the lanes of v with op into the result of the given index.
func reduce(v VecVirtual, op func(...Op), result int) {
	t := XMM()
	VEXTRACTF128(U8(1), v, t)
	op(t, v.AsX(), v.AsX())
	VMOVHLPS(v.AsX(), v.AsX(), t)
	op(t, v.AsX(), v.AsX())
	VMOVSHDUP(v.AsX(), t)
	op(t, v.AsX(), v.AsX())
	VMOVSS(v.AsX(), address(ReturnIndex(result)))
}

func leave() {
	VZEROUPPER()
	RET()
}

// halve returns 2^-t for each register of t, which it overwrites. The chains
// are interleaved, as one alone would wait on its own latency.
func halve(t []VecVirtual) []VecVirtual {
	whole, p := make([]VecVirtual, len(t)), make([]VecVirtual, len(t))
	each := func(f func(i int)) {
		for i := range t {
			f(i)
		}
	}
	each(func(i int) { VMINPS(floor, t[i], t[i]) })
	each(func(i int) { whole[i], p[i] = YMM(), YMM(); VADDPS(rounder, t[i], whole[i]) })
	each(func(i int) { VSUBPS(rounder, whole[i], p[i]) })
	each(func(i int) { VSUBPS(p[i], t[i], t[i]) })
	each(func(i int) { VMOVUPS(polynomial[0], p[i]) })
	for _, c := range polynomial[1:] {
		shared := load(c)
		each(func(i int) { VFMADD213PS(shared, t[i], p[i]) })
	}
	each(func(i int) { VPSLLD(U8(23), whole[i], whole[i]) })
	each(func(i int) { VPSUBD(whole[i], p[i], p[i]) })
	return p
}

func contrast() {
	function("contrast", "func(out, x []float32, u, v float32)")
	centres := []VecVirtual{broadcast("u"), broadcast("v")}
	loop([]string{"out", "x"}, func(s []slice) {
		var t []VecVirtual
		for r := range 2 {
			for _, c := range centres {
				d := YMM()
				VSUBPS(s[1].at(r), c, d)
				VMULPS(d, d, d)
				t = append(t, d)
			}
		}
		k := halve(t)
		for r := range 2 {
			VSUBPS(k[2*r+1], k[2*r], k[2*r])
			VMOVUPS(k[2*r], s[0].at(r))
		}
	})
	leave()
}

func decay() {
	function("decay", "func(out, x []float32, from, rate float32) (sum, squares float32)")
	from, rate, sum, squares := broadcast("from"), broadcast("rate"), zero(), zero()
	loop([]string{"out", "x"}, func(s []slice) {
		t := []VecVirtual{load(s[1].at(0)), load(s[1].at(1))}
		for _, d := range t {
			VSUBPS(from, d, d)
			VMULPS(rate, d, d)
		}
		for r, w := range halve(t) {
			VMOVUPS(w, s[0].at(r))
			VADDPS(w, sum, sum)
			VFMADD231PS(w, w, squares)
		}
	})
	reduce(sum, VADDPS, 0)
	reduce(squares, VADDPS, 1)
	leave()
}

// elementwise stores in out, the first of the slices, what f makes of each register of the second.
func elementwise(names []string, f func(v VecVirtual, s []slice, r int)) {
	loop(names, func(s []slice) {
		for r := range 2 {
			v := load(s[1].at(r))
			f(v, s, r)
			VMOVUPS(v, s[0].at(r))
		}
	})
	leave()
}

func addSquares() {
	function("addSquares", "func(out, x []float32, u float32)")
	u := broadcast("u")
	elementwise([]string{"out", "x"}, func(v VecVirtual, s []slice, r int) {
		VSUBPS(u, v, v)
		VFMADD213PS(s[0].at(r), v, v)
	})
}

func addScaled() {
	function("addScaled", "func(out, x []float32, a float32)")
	a := broadcast("a")
	elementwise([]string{"out", "x"}, func(v VecVirtual, s []slice, r int) {
		VFMADD213PS(s[0].at(r), a, v)
	})
}

func minimum() {
	function("min", "func(x []float32, bound float32) float32")
	least := []VecVirtual{broadcast("bound"), broadcast("bound")}
	loop([]string{"x"}, func(s []slice) {
		for r, v := range least {
			VMINPS(s[0].at(r), v, v)
		}
	})
	VMINPS(least[1], least[0], least[0])
	reduce(least[0], VMINPS, 0)
	leave()
}

func dot() {
	function("dot", "func(x, y []float32) float32")
	sums := []VecVirtual{zero(), zero()}
	loop([]string{"x", "y"}, func(s []slice) {
		for r, sum := range sums {
			VFMADD231PS(s[1].at(r), load(s[0].at(r)), sum)
		}
	})
	VADDPS(sums[1], sums[0], sums[0])
	reduce(sums[0], VADDPS, 0)
	leave()
}

// dots fills all sixteen registers: twelve sums, three of a and one of b.
func dots() {
	function("dots", "func(out *[3][4]float32, a0, a1, a2, b0, b1, b2, b3 []float32)")
	var sums [3][4]VecVirtual
	for i := range 12 {
		sums[i/4][i%4] = zero()
	}
	loop([]string{"a0", "a1", "a2", "b0", "b1", "b2", "b3"}, func(s []slice) {
		for r := range 2 {
			a := []VecVirtual{load(s[0].at(r)), load(s[1].at(r)), load(s[2].at(r))}
			for j := range 4 {
				b := load(s[3+j].at(r))
				for i := range a {
					VFMADD231PS(a[i], b, sums[i][j])
				}
			}
		}
	})
	out := Mem{Base: Load(Param("out"), GP64())}
	for i, s := range sums {
		VHADDPS(s[1], s[0], s[0])
		VHADDPS(s[3], s[2], s[2])
		VHADDPS(s[2], s[0], s[0])
		VEXTRACTF128(U8(1), s[0], s[1].AsX())
		VADDPS(s[1].AsX(), s[0].AsX(), s[0].AsX())
		VMOVUPS(s[0].AsX(), out.Offset(16*i))
	}
	leave()
}
