package vec

import (
	"math/bits"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// An AMD64 is an assembly file that AVX2 and AVX-512 functions are added to.
type AMD64 struct{ c *build.Context }

// NewAMD64 returns an empty file.
func NewAMD64() AMD64 { return AMD64{build.NewContext()} }

// AVX2 returns the machine with 16 registers of 32 bytes.
func (f AMD64) AVX2() *Machine { return &Machine{ISA: avx{f.c, 32}} }

// AVX512 returns the machine with 32 registers of 64 bytes.
func (f AMD64) AVX512() *Machine { return &Machine{ISA: avx{f.c, 64}} }

// Source returns the file's text.
func (f AMD64) Source(generator string) ([]byte, error) {
	file, err := f.c.Result()
	if err != nil {
		return nil, err
	}
	file.Includes = append(file.Includes, "go_asm.h")
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	return printer.NewGoAsm(printer.Config{Name: generator}).Print(file)
}

type avx struct {
	c     *build.Context
	bytes int
}

var integers = [...]reg.Register{
	reg.RAX, reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI,
	reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14, reg.R15,
}

// low names the first bytes of v, or its first 16 if they are fewer.
func low(v V, bytes int) reg.Register {
	return reg.Vector.Lookup(reg.Index(v), [...]reg.Spec{reg.S128, reg.S256, reg.S512}[bits.Len(uint(bytes/32))])
}

func (x avx) op(o Operand) operand.Op {
	if m, ok := o.(Mem); ok {
		return operand.Mem{Symbol: operand.Symbol{Name: m.Field}, Disp: m.Offset, Base: integers[m.Base]}
	}
	return low(o.(V), x.bytes)
}

func (x avx) Bytes() int     { return x.bytes }
func (x avx) Registers() int { return x.bytes / 2 }

func (x avx) Function(name string, s *gotypes.Signature) {
	x.c.Function(name)
	x.c.Attributes(attr.NOSPLIT)
	x.c.Signature(s)
}

func (x avx) Return() {
	x.c.VZEROUPPER()
	x.c.RET()
}

func (x avx) Label(name string) { x.c.Label(name) }
func (x avx) Jump(label string) { x.c.JMP(operand.LabelRef(label)) }

func (x avx) JumpIfBelow(r R, n int, label string) {
	x.c.CMPQ(integers[r], operand.I8(n))
	x.c.JL(operand.LabelRef(label))
}

func (x avx) JumpIfAtLeast(r R, n int, label string) {
	x.c.CMPQ(integers[r], operand.I8(n))
	x.c.JGE(operand.LabelRef(label))
}

func (x avx) Argument(dst R, c gotypes.Component) { x.c.MOVQ(resolve(c).Addr, integers[dst]) }

func (x avx) BroadcastArgument64(dst V, c gotypes.Component) {
	x.c.VBROADCASTSD(resolve(c).Addr, x.op(dst))
}

func (x avx) Result(c gotypes.Component, v V, bytes int) { x.storeLow(resolve(c).Addr, v, bytes) }
func (x avx) StoreLow(m Mem, v V, bytes int)             { x.storeLow(x.op(m), v, bytes) }

func (x avx) storeLow(m operand.Op, v V, bytes int) {
	if bytes == 4 {
		x.c.VMOVSS(low(v, 16), m)
	} else {
		x.c.VMOVSD(low(v, 16), m)
	}
}

func (x avx) Address(dst R, global string) {
	x.c.LEAQ(operand.NewDataAddr(operand.Symbol{Name: "·" + global}, 0), integers[dst])
}

func (x avx) LoadInt(dst R, m Mem)     { x.c.MOVQ(x.op(m), integers[dst]) }
func (x avx) StoreInt(m Mem, r R)      { x.c.MOVQ(integers[r], x.op(m)) }
func (x avx) AddInt(dst R, m Mem)      { x.c.ADDQ(x.op(m), integers[dst]) }
func (x avx) Offset(dst, src R, n int) { x.c.LEAQ(x.op(src.At(n)), integers[dst]) }
func (x avx) ZeroInt(dst R)            { x.c.XORQ(integers[dst], integers[dst]) }

func (x avx) Index(dst, a, b R, shift uint) {
	x.c.LEAQ(operand.Mem{Base: integers[a], Index: integers[b], Scale: 1 << shift}, integers[dst])
}

func (x avx) Prefetch(m Mem, level int) {
	if level == 1 {
		x.c.PREFETCHT0(x.op(m))
	} else {
		x.c.PREFETCHT1(x.op(m))
	}
}

func (x avx) Zero(dst V)                    { x.c.VXORPS(x.op(dst), x.op(dst), x.op(dst)) }
func (x avx) Load(dst V, m Mem)             { x.c.VMOVUPS(x.op(m), x.op(dst)) }
func (x avx) Broadcast(dst V, m Mem)        { x.c.VBROADCASTSS(x.op(m), x.op(dst)) }
func (x avx) Broadcast64(dst V, m Mem)      { x.c.VBROADCASTSD(x.op(m), x.op(dst)) }
func (x avx) Store(m Mem, v V)              { x.c.VMOVUPS(x.op(v), x.op(m)) }
func (x avx) LoadScalar(dst V, m Mem)       { x.Broadcast(dst, m) }
func (x avx) MulAddScalar(dst, a, scalar V) { x.Do(MulAdd, dst, a, scalar) }
func (x avx) ShiftLeft(v V, n int)          { x.c.VPSLLD(operand.U8(n), x.op(v), x.op(v)) }
func (x avx) ShiftRight(v V, n int)         { x.c.VPSRLD(operand.U8(n), x.op(v), x.op(v)) }
func (x avx) Widen(dst, v V)                { x.c.VCVTPS2PD(low(v, x.bytes/2), x.op(dst)) }

func (x avx) StoreQuad(m Mem, v V, which int) {
	if which == 0 {
		x.c.VMOVUPS(low(v, 16), x.op(m))
	} else {
		x.extractQuad(which, v, x.op(m))
	}
}

func (x avx) extractQuad(which int, v V, dst operand.Op) {
	if x.bytes == 64 {
		x.c.VEXTRACTF32X4(operand.U8(which), x.op(v), dst)
	} else {
		x.c.VEXTRACTF128(operand.U8(which), x.op(v), dst)
	}
}

func (x avx) Do(op Op, dst, a V, b Operand) {
	c := x.c
	emit := map[Op]func(...operand.Op){
		Add: c.VADDPS, Sub: c.VSUBPS, Mul: c.VMULPS, Max: c.VMAXPS, Min: c.VMINPS, MulAdd: c.VFMADD231PS,
		Add64: c.VADDPD, Sub64: c.VSUBPD, Mul64: c.VMULPD, Max64: c.VMAXPD, MulAdd64: c.VFMADD231PD,
		Min64: c.VMINPD, Equal64: c.VPCMPEQQ, Or: c.VORPS, AddBytes: c.VPADDB,
		ZipLow: c.VUNPCKLPS, ZipHigh: c.VUNPCKHPS, ZipLow64: c.VUNPCKLPD, ZipHigh64: c.VUNPCKHPD,
		PairAdd: func(o ...operand.Op) { c.VHADDPS(o[0], o[1], o[2]) },
	}
	if op == Equal64 && x.bytes == 64 {
		c.VPCMPEQQ(x.op(b), x.op(a), reg.K1)
		c.VPMOVM2Q(reg.K1, x.op(dst))
		return
	}
	emit[op](x.op(b), x.op(a), x.op(dst))
}

func (x avx) Horner(dst V, a, b Operand) {
	if _, ok := a.(Mem); ok {
		x.c.VFMADD132PS(x.op(a), x.op(b), x.op(dst))
	} else {
		x.c.VFMADD213PS(x.op(b), x.op(a), x.op(dst))
	}
}

func (x avx) Upper(dst, v V, bytes int) {
	switch bytes {
	case 32:
		x.c.VEXTRACTF64X4(operand.U8(1), x.op(v), low(dst, 32))
	case 16:
		x.extractQuad(1, v, low(dst, 16))
	default:
		x.c.VPSRLDQ(operand.U8(bytes), x.op(v), x.op(dst))
	}
}

func (x avx) Lower(best, index, d, i, spare V) {
	const less = operand.U8(0x11)
	if x.bytes == 64 {
		x.c.VCMPPS(less, x.op(best), x.op(d), reg.K1)
		x.c.VBLENDMPS(x.op(i), x.op(index), reg.K1, x.op(index))
	} else {
		x.c.VCMPPS(less, x.op(best), x.op(d), x.op(spare))
		x.c.VBLENDVPS(x.op(spare), x.op(i), x.op(index), x.op(index))
	}
	x.c.VMINPS(x.op(best), x.op(d), x.op(best))
}

func (x avx) ShiftInSigns(dst, spare R, v V) {
	if signs := integers[spare].(reg.GPPhysical).As32(); x.bytes == 64 {
		x.c.VPMOVD2M(x.op(v), reg.K1)
		x.c.KMOVW(reg.K1, signs)
	} else {
		x.c.VMOVMSKPS(x.op(v), signs)
	}
	x.c.SHLQ(operand.U8(x.bytes/4), integers[dst])
	x.c.ORQ(integers[spare], integers[dst])
}

func (x avx) Follow64(dst, before, v V) {
	if x.bytes == 64 {
		x.c.VALIGNQ(operand.U8(7), x.op(before), x.op(v), x.op(dst))
		return
	}
	x.c.VPERM2F128(operand.U8(0x21), x.op(v), x.op(before), x.op(dst))
	x.c.VSHUFPD(operand.U8(0b0101), x.op(v), x.op(dst), x.op(dst))
}

// Bytewise needs VNNI of AVX-512.
func (x avx) Bytewise() Bytewise { return Bytewise{Unsigned: true, Halves: x.bytes == 32} }

func (x avx) MulAddBytes(dst, a, scalar, spare V) {
	if x.bytes == 64 {
		x.c.VPDPBUSD(x.op(scalar), x.op(a), x.op(dst))
		return
	}
	x.c.VPMADDUBSW(x.op(scalar), x.op(a), x.op(spare))
	x.c.VPADDW(x.op(spare), x.op(dst), x.op(dst))
}

func (x avx) JoinHalves(v V, ones Mem) { x.c.VPMADDWD(x.op(ones), x.op(v), x.op(v)) }
func (x avx) ToFloat(v V)              { x.c.VCVTDQ2PS(x.op(v), x.op(v)) }

func (x avx) StoreBytes(m Mem, v, spare V) {
	if x.bytes == 64 {
		x.c.VPMOVDB(x.op(v), x.op(m))
		return
	}
	x.ShiftLeft(v, 24) // packing saturates, so the other bytes must repeat the sign
	x.c.VPSRAD(operand.U8(24), x.op(v), x.op(v))
	x.Upper(spare, v, 16)
	x.c.VPACKSSDW(low(spare, 16), low(v, 16), low(v, 16))
	x.c.VPACKSSWB(low(v, 16), low(v, 16), low(v, 16))
	x.StoreLow(m, v, 8)
}
