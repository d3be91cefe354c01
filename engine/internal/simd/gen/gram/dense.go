package main

import "github.com/embaudit/embaudit/engine/internal/simd/gen/vec"

const (
	denseStep   = 16 // the kernels on columns take a multiple of this many values
	sliceHeader = 24 // bytes
)

// dotShape is the most columns on each side whose products fit in the registers.
func (p path) dotShape() (left, right int) {
	if p.wide.Registers() < 29 {
		return 3, 4
	}
	return 4, 6
}

// columnsFrom points each register at one of a list of columns, from the value that from counts.
func columnsFrom(m *vec.Machine, list string, pointers []vec.R, from, spare vec.R) {
	m.Argument(spare, m.Params.Lookup(list).Base())
	for i, r := range pointers {
		m.LoadInt(r, spare.At(i*sliceHeader))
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

func dotTile(m *vec.Machine, p path) {
	left, right := p.dotShape()
	dots(m, left, right)
}

func dotRow(m *vec.Machine, p path) {
	_, right := p.dotShape()
	dots(m, 1, right)
}

func dots(m *vec.Machine, left, right int) {
	const count, from, out, first vec.R = 0, 1, 2, 3
	pointers := registers(first, left+right)
	acc, va, vb := registers(vec.V(0), left*right), registers(vec.V(left*right), left), vec.V(left*right+left)
	m.Argument(from, m.Params.Lookup("from"))
	m.Argument(count, m.Params.Lookup("n"))
	columnsFrom(m, "a", pointers[:left], from, out)
	columnsFrom(m, "b", pointers[left:], from, out)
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
	m.Argument(out, m.Params.Lookup("out").Base())
	for i, v := range acc {
		m.Fold(vec.Add, v, vb, 4)
		m.StoreLow(out.At(4*i), v, 4)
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

func addFour(m *vec.Machine, _ path) {
	const count, from, spare, out vec.R = 0, 1, 2, 3
	const sum vec.V = 0
	pointers, weights := registers(out, 5), registers(sum+1, 4)
	m.Argument(spare, m.Params.Lookup("weights").Base())
	for i, v := range weights {
		m.Broadcast(v, spare.At(4*i))
	}
	m.Argument(out, m.Params.Lookup("out").Base())
	m.Argument(count, m.Params.Lookup("out").Len())
	m.Argument(from, m.Params.Lookup("from"))
	columnsFrom(m, "columns", pointers[1:], from, spare)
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
