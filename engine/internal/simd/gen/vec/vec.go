// Package vec is a small vector machine with back ends for AVX2, AVX-512 and
// NEON, so that a kernel is written once for all of them. Registers are assigned
// by hand: a micro-kernel's shape is its register assignment.
package vec

import (
	"fmt"
	"go/token"
	"go/types"

	"github.com/mmcloughlin/avo/gotypes"
)

type (
	// A V is a vector register, numbered from 0.
	V int
	// An R is an integer register, numbered from 0 to 13.
	R int
	// A Mem is the address Base + Field + Offset. Field is a name from go_asm.h.
	Mem struct {
		Base   R
		Field  string
		Offset int
	}
	// An Operand is a V or a Mem.
	Operand interface{ operand() }
)

func (V) operand()   {}
func (Mem) operand() {}

// At is the address offset bytes past r.
func (r R) At(offset int) Mem { return Mem{Base: r, Offset: offset} }

// Field is the address of a field of the struct that r points to.
func (r R) Field(name string) Mem { return Mem{Base: r, Field: name} }

// Plus is the address offset bytes past m.
func (m Mem) Plus(offset int) Mem {
	m.Offset += offset
	return m
}

// An Op works lane by lane on two vectors.
type Op int

// The lanes are float32 unless the name says 64. If the first operand of a Max
// or a Min is NaN, the result is the second.
const (
	Add Op = iota
	Sub
	Mul
	Max
	Min
	Add64
	Sub64
	Mul64
	Max64
	Min64
	Equal64 // all ones where the bits are equal
	Or
	AddBytes
	// The zips interleave the low or high halves of each 16 bytes.
	ZipLow
	ZipHigh
	ZipLow64
	ZipHigh64
	// PairAdd gives a0+a1, a2+a3, b0+b1, b2+b3 in each 16 bytes. AVX-512 lacks it.
	PairAdd
	// The MulAdds add the product to the destination.
	MulAdd
	MulAdd64
)

// An ISA emits the instructions of one instruction set.
type ISA interface {
	Bytes() int     // in a vector
	Registers() int // how many Vs there are

	Function(name string, s *gotypes.Signature)
	Return()
	Label(name string)
	Jump(label string)
	JumpIfBelow(r R, n int, label string)
	JumpIfAtLeast(r R, n int, label string)

	Argument(dst R, c gotypes.Component)
	BroadcastArgument64(dst V, c gotypes.Component)
	Result(c gotypes.Component, v V, bytes int)

	Address(dst R, global string)
	LoadInt(dst R, m Mem)
	StoreInt(m Mem, r R)
	AddInt(dst R, m Mem)
	Offset(dst, src R, n int)      // dst = src + n
	Index(dst, a, b R, shift uint) // dst = a + b<<shift
	ZeroInt(dst R)
	Prefetch(m Mem, level int)

	Zero(dst V)
	Load(dst V, m Mem)
	Broadcast(dst V, m Mem)
	Broadcast64(dst V, m Mem)
	Store(m Mem, v V)
	StoreLow(m Mem, v V, bytes int)   // 4 or 8 bytes
	StoreQuad(m Mem, v V, which int)  // the given 16 bytes
	Do(op Op, dst, a V, b Operand)    // dst = a op b
	Horner(dst V, a, b Operand)       // dst = dst·a + b; one of a and b is a V
	LoadScalar(dst V, m Mem)          // the cheapest load that suits MulAddScalar
	MulAddScalar(dst, a, scalar V)    // dst += a·scalar
	ShiftLeft(v V, bits int)          // as 32-bit integers
	ShiftRight(v V, bits int)         // likewise, with zeros
	Upper(dst, v V, bytes int)        // bytes [n, 2n) of v go to [0, n) of dst
	Widen(dst, v V)                   // the low half of v, as float64
	Lower(best, index, d, i, spare V) // where d < best: best, index = d, i
	ShiftInSigns(dst, spare R, v V)   // dst = dst<<lanes | the sign bits of v, which it may destroy
	Follow64(dst, before, v V)        // the last 64 bits of before, and then all but the last of v

	// MulAddBytes adds the products of each lane's 4 bytes with the scalar's 4 signed
	// bytes to the lane of dst, as integers that wrap around. See [Bytewise].
	MulAddBytes(dst, a, scalar, spare V)
	Bytewise() Bytewise
	JoinHalves(v V, ones Mem)     // adds up the two int16s of each lane; ones has int16s of 1
	ToFloat(v V)                  // from int32
	StoreBytes(m Mem, v, spare V) // the lowest byte of each lane; destroys v
}

// Bytewise says how an instruction set's MulAddBytes works.
type Bytewise struct {
	Unsigned bool // the lanes' bytes are unsigned
	Halves   bool // a lane of the sum is two int16s, each for two of the bytes
}

// A Machine adds control flow and reductions to an instruction set.
type Machine struct {
	ISA
	Params, Results *gotypes.Tuple // of the current function
	labels          int
}

// Lanes returns the number of float32s in a vector.
func (m *Machine) Lanes() int { return m.Bytes() / 4 }

// Begin starts a function. Its signature may point to the named structs.
func (m *Machine) Begin(name, signature string, structs ...string) {
	pkg := types.NewPackage("simd", "simd")
	for _, s := range structs {
		pkg.Scope().Insert(types.NewNamed(types.NewTypeName(token.NoPos, pkg, s, nil), types.NewStruct(nil, nil), nil).Obj())
	}
	s, err := gotypes.ParseSignatureInPackage(pkg, signature)
	if err != nil {
		panic(err)
	}
	m.Params, m.Results, m.labels = s.Params(), s.Results(), 0
	m.Function(name, s)
}

func (m *Machine) label(kind string) string {
	m.labels++
	return fmt.Sprint(kind, m.labels)
}

// While emits: for ; count >= step; count -= step { body }.
func (m *Machine) While(count R, step int, body func()) {
	m.If(count, step, func() {
		loop := m.label("loop")
		m.Label(loop)
		body()
		m.Advance(-step, count)
		m.JumpIfAtLeast(count, step, loop)
	})
}

// If emits: if r >= n { body }.
func (m *Machine) If(r R, n int, body func()) {
	done := m.label("done")
	m.JumpIfBelow(r, n, done)
	body()
	m.Label(done)
}

// Unless emits: if r < n { body }.
func (m *Machine) Unless(r R, n int, body func()) {
	done := m.label("done")
	m.JumpIfAtLeast(r, n, done)
	body()
	m.Label(done)
}

// Either emits: if r >= n { body } else { otherwise }.
func (m *Machine) Either(r R, n int, body, otherwise func()) {
	done := m.label("done")
	m.If(r, n, func() {
		body()
		m.Jump(done)
	})
	otherwise()
	m.Label(done)
}

// Advance adds n to each register.
func (m *Machine) Advance(n int, registers ...R) {
	for _, r := range registers {
		m.Offset(r, r, n)
	}
}

// Fold combines the halves of v with op until the given bytes are left at its
// low end.
func (m *Machine) Fold(op Op, v, spare V, bytes int) {
	for n := m.Bytes() / 2; n >= bytes; n /= 2 {
		m.Upper(spare, v, n)
		m.Do(op, v, v, spare)
	}
}

// Split sets low and v to the halves of v, as float64.
func (m *Machine) Split(low, v V) {
	m.Widen(low, v)
	m.Upper(v, v, m.Bytes()/2)
	m.Widen(v, v)
}

// AddWide adds the float32s in v to the float64s at sums. It destroys v.
func (m *Machine) AddWide(sums Mem, v, spare V) {
	m.Split(spare, v)
	for i, half := range []V{spare, v} {
		at := sums.Plus(i * m.Bytes())
		m.Do(Add64, half, half, at)
		m.Store(at, half)
	}
}

func resolve(c gotypes.Component) *gotypes.Basic {
	b, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return b
}
