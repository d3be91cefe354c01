package main

import (
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd/gen/vec"
)

const (
	denseStep   = 16 // the kernels on columns take a multiple of this many values
	sliceHeader = 24 // bytes
)

// dotLeft is the most columns whose products with 4 others fit in the registers.
func (p path) dotLeft() int {
	if p.wide.Registers() < 29 {
		return 3
	}
	return 6
}

// columnsFrom points each register at one of a list of columns, from the value that from counts.
func columnsFrom(m *vec.Machine, list vec.R, pointers []vec.R, from vec.R) {
	for i, r := range pointers {
		m.LoadInt(r, list.At(i*sliceHeader))
		m.Index(r, r, from, 2)
	}
}

// sweep emits a loop over left values, with a call of step for each vector.
func sweep(m *vec.Machine, left vec.R, pointers []vec.R, step func(offset int)) {
	for _, size := range []int{2 * denseStep, denseStep} {
		m.While(left, size, func() {
			for offset := 0; offset < 4*size; offset += m.Bytes() {
				step(offset)
			}
			m.Advance(4*size, pointers...)
		})
	}
}

func dotTile(m *vec.Machine, p path) { dots(m, p.narrow, p.dotLeft()) }
func dotPair(m *vec.Machine, p path) { dots(m, p.narrow, 2) }
func dotRow(m *vec.Machine, p path)  { dots(m, p.narrow, 1) }

// dots takes the columns of b 4 at a time, and the last few singly.
func dots(m, narrow *vec.Machine, left int) {
	const count, list, remaining, out, first vec.R = 0, 1, 2, 3, 4
	m.Argument(list, m.Params.Lookup("b").Base())
	m.Argument(remaining, m.Params.Lookup("b").Len())
	m.Argument(out, m.Params.Lookup("out").Base())
	for _, right := range []int{4, 1} {
		pointers := registers(first, left+right)
		acc, operands := registers(vec.V(0), left*right), registers(vec.V(left*4), left+1)
		va, vb := operands[:left], operands[left]
		m.While(remaining, right, func() {
			m.Argument(count, m.Params.Lookup("from"))
			m.Argument(pointers[left], m.Params.Lookup("a").Base())
			columnsFrom(m, pointers[left], pointers[:left], count)
			columnsFrom(m, list, pointers[left:], count)
			m.Argument(count, m.Params.Lookup("n"))
			for _, v := range acc {
				m.Zero(v)
			}
			sweep(m, count, pointers, func(offset int) {
				for i, v := range va {
					m.Load(v, pointers[i].At(offset))
				}
				for j, r := range pointers[left:] {
					m.Load(vb, r.At(offset))
					for i, v := range va {
						m.Do(vec.MulAdd, acc[i*right+j], v, vb)
					}
				}
			})
			row := pointers[0]
			m.Offset(row, out, 0)
			m.Argument(count, m.Params.Lookup("b").Len())
			for sums := range slices.Chunk(acc, right) {
				addTotals(m, narrow, row.At(0), sums, va[0], vb)
				m.Index(row, row, count, 3)
			}
			m.Advance(right*sliceHeader, list)
			m.Advance(right*8, out)
		})
	}
}

// addTotals adds the total of each of 1 or 4 vectors to a float64, in one order either way. It destroys them.
func addTotals(m, narrow *vec.Machine, out vec.Mem, v []vec.V, x, y vec.V) {
	zip := func(low, high vec.Op, a, b vec.V) {
		m.Do(low, x, a, b)
		m.Do(high, a, a, b)
		m.Do(vec.Add, a, a, x)
	}
	zip(vec.ZipLow, vec.ZipHigh, v[0], v[1%len(v)])
	if len(v) > 1 {
		zip(vec.ZipLow, vec.ZipHigh, v[2], v[3])
	}
	zip(vec.ZipLow64, vec.ZipHigh64, v[0], v[2%len(v)])
	m.Fold(vec.Add, v[0], x, 16)
	for at := 0; at < 8*len(v); at += narrow.Bytes() {
		if at > 0 {
			narrow.Upper(v[0], v[0], 8)
		}
		if narrow.Widen(x, v[0]); len(v) == 1 {
			narrow.Broadcast64(y, out)
			narrow.Do(vec.Add64, x, x, y)
			narrow.StoreLow(out, x, 8)
		} else {
			narrow.Do(vec.Add64, x, x, out.Plus(at))
			narrow.Store(out.Plus(at), x)
		}
	}
}

func dot(m *vec.Machine, _ path) {
	const count, x, y vec.R = 0, 1, 2
	const v vec.V = 0
	acc := registers(v+1, 2*4*denseStep/m.Bytes())
	m.Argument(x, m.Params.Lookup("x").Base())
	m.Argument(count, m.Params.Lookup("x").Len())
	m.Argument(y, m.Params.Lookup("y").Base())
	for _, sum := range acc {
		m.Zero(sum)
	}
	sweep(m, count, []vec.R{x, y}, func(offset int) {
		m.Load(v, x.At(offset))
		m.Do(vec.MulAdd, acc[offset/m.Bytes()], v, y.At(offset))
	})
	for _, sum := range acc[1:] {
		m.Do(vec.Add, acc[0], acc[0], sum)
	}
	m.Fold(vec.Add, acc[0], v, 4)
	m.Result(m.Results.At(0), acc[0], 4)
}

func addFour(m *vec.Machine, _ path) { addColumns(m, 4) }
func addOne(m *vec.Machine, _ path)  { addColumns(m, 1) }

func addColumns(m *vec.Machine, columns int) {
	const count, from, spare, out vec.R = 0, 1, 2, 3
	const sum vec.V = 0
	pointers, weights := registers(out, 1+columns), registers(sum+1, columns)
	m.Argument(spare, m.Params.Lookup("weights").Base())
	for i, v := range weights {
		m.Broadcast(v, spare.At(4*i))
	}
	m.Argument(out, m.Params.Lookup("out").Base())
	m.Argument(count, m.Params.Lookup("out").Len())
	m.Argument(from, m.Params.Lookup("from"))
	m.Argument(spare, m.Params.Lookup("columns").Base())
	columnsFrom(m, spare, pointers[1:], from)
	sweep(m, count, pointers, func(offset int) {
		m.Load(sum, out.At(offset))
		for i, v := range weights {
			m.Do(vec.MulAdd, sum, v, pointers[1+i].At(offset))
		}
		m.Store(out.At(offset), sum)
	})
}

func multiply(m *vec.Machine, _ path) {
	const count, out, x, y vec.R = 0, 1, 2, 3
	const v vec.V = 0
	m.Argument(out, m.Params.Lookup("out").Base())
	m.Argument(count, m.Params.Lookup("out").Len())
	m.Argument(x, m.Params.Lookup("x").Base())
	m.Argument(y, m.Params.Lookup("y").Base())
	sweep(m, count, []vec.R{out, x, y}, func(offset int) {
		m.Load(v, x.At(offset))
		m.Do(vec.Mul, v, v, y.At(offset))
		m.Store(out.At(offset), v)
	})
}

// ramp takes a minimum as the negated maximum of the negated values.
func ramp(m *vec.Machine, _ path) {
	const count, out, x, r vec.R = 0, 1, 2, 3
	const v, zero, knot, slope, low, high vec.V = 0, 1, 2, 3, 4, 5
	m.Argument(out, m.Params.Lookup("out").Base())
	m.Argument(count, m.Params.Lookup("out").Len())
	m.Argument(x, m.Params.Lookup("x").Base())
	m.Argument(r, m.Params.Lookup("r"))
	m.Broadcast(knot, r.Field("Ramp_Knot"))
	m.Broadcast(slope, r.Field("Ramp_Slope"))
	m.Broadcast(low, r.Field("Ramp_Low"))
	m.Broadcast(high, r.Field("Ramp_High"))
	m.Zero(zero)
	m.Do(vec.Sub, high, zero, high)
	sweep(m, count, []vec.R{out, x}, func(offset int) {
		m.Do(vec.Sub, v, knot, x.At(offset))
		m.Do(vec.Mul, v, v, slope)
		m.Do(vec.Max, v, v, high)
		m.Do(vec.Sub, v, zero, v)
		m.Do(vec.Max, v, v, low)
		m.Store(out.At(offset), v)
	})
}
