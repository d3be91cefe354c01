package main

import "github.com/embaudit/embaudit/engine/internal/simd/gen/vec"

// peak does a tile's multiply-adds, with no loads.
func peak(m *vec.Machine, p path) {
	newTiler(m, p).bare(func(acc, a, b, _ vec.V) { m.Do(vec.MulAdd, acc, a, b) })
}

func peakOfCodes(m *vec.Machine, p path) { newTiler(m, p).bare(m.MulAddBytes) }

func (t tiler) bare(mulAdd func(acc, a, b, spare vec.V)) {
	const left vec.R = 0
	m := t.Machine
	a, b := t.spare[0], t.spare[1]
	for _, v := range append([]vec.V{a, b}, t.acc...) {
		m.Zero(v)
	}
	m.Argument(left, m.Params.Lookup("steps"))
	m.While(left, unroll, func() {
		for range unroll {
			for _, acc := range t.acc {
				mulAdd(acc, a, b, t.spare[2])
			}
		}
	})
}

// read adds up a slice, with enough accumulators to wait for memory alone.
func read(m *vec.Machine, _ path) {
	const next, left vec.R = 0, 1
	acc := registers(vec.V(0), 8)
	m.Argument(next, m.Params.Lookup("x").Base())
	m.Argument(left, m.Params.Lookup("x").Len())
	for _, v := range acc {
		m.Zero(v)
	}
	m.While(left, len(acc)*m.Lanes(), func() {
		for i, v := range acc {
			m.Do(vec.Add, v, v, next.At(i*m.Bytes()))
		}
		m.Advance(len(acc)*m.Bytes(), next)
	})
	for _, v := range acc[1:] {
		m.Do(vec.Add, acc[0], acc[0], v)
	}
	m.Fold(vec.Add, acc[0], acc[1], 4)
	m.Result(m.Results.At(0), acc[0], 4)
}
