package main

import "github.com/embaudit/embaudit/engine/internal/simd/gen/vec"

// lookahead is how many bytes ahead a stream is prefetched.
const lookahead = 1024

// distances takes 4 rows at a time, then the rest singly. Both ways add a row's
// terms in the same order, in two sums so that a single row waits less for its last addition.
func distances(m *vec.Machine, _ path) {
	const x, dims, out, count, mask, next, left, ahead, first vec.R = 0, 1, 2, 3, 4, 5, 6, 7, 8
	const vx, vd, vmask, firstAcc vec.V = 0, 1, 2, 3
	m.Argument(x, m.Params.Lookup("x").Base())
	m.Argument(dims, m.Params.Lookup("x").Len())
	m.Argument(first, m.Params.Lookup("rows").Base())
	m.Argument(out, m.Params.Lookup("dist2").Base())
	m.Argument(count, m.Params.Lookup("dist2").Len())
	m.Address(mask, "lastLanes")

	for _, n := range []int{4, 1} {
		rows, acc := registers(first, n), registers(firstAcc, 2*n)
		pointers := append([]vec.R{next}, rows...)
		step := func(offset int, masked bool) {
			m.Load(vx, next.At(offset))
			for i, r := range rows {
				m.Do(vec.Sub, vd, vx, r.At(offset))
				if masked {
					m.Do(vec.Mul, vd, vd, vmask)
				}
				m.Do(vec.MulAdd, acc[i+max(offset, 0)/m.Bytes()%2*n], vd, vd)
			}
		}
		m.While(count, n, func() {
			for _, r := range rows[1:] {
				m.Index(r, r-1, dims, 2)
			}
			for _, v := range acc {
				m.Zero(v)
			}
			m.Index(ahead, rows[n-1], dims, 2)
			m.Offset(next, x, 0)
			m.Offset(left, dims, 0)
			for _, size := range []int{cacheLine, m.Bytes()} {
				m.While(left, size/4, func() {
					// Rows are read side by side, but fetched as one stream. No row need follow a single one.
					for line := 0; n > 1 && line < n*size; line += cacheLine {
						m.Prefetch(ahead.At(lookahead/2+line), 1)
					}
					for offset := 0; offset < size; offset += m.Bytes() {
						step(offset, false)
					}
					m.Advance(size, pointers...)
					m.Advance(n*size, ahead)
				})
			}
			// The last vector ends with the row, and its overlap is masked.
			m.If(left, 1, func() {
				for _, r := range pointers {
					m.Index(r, r, left, 2)
				}
				m.Index(left, mask, left, 2)
				m.Load(vmask, left.At(splatBytes-m.Bytes()))
				step(-m.Bytes(), true)
			})
			m.Offset(first, rows[n-1], 0)

			for i, v := range acc[:n] {
				m.Do(vec.Add, v, v, acc[n+i])
			}
			if n == 4 {
				m.Do(vec.PairAdd, acc[2], acc[2], acc[3])
			}
			m.Do(vec.PairAdd, acc[0], acc[0], acc[1%n])
			m.Do(vec.PairAdd, acc[0], acc[0], acc[2%n])
			m.Fold(vec.Add, acc[0], vd, 16)
			if n == 4 {
				m.StoreQuad(out.At(0), acc[0], 0)
			} else {
				m.StoreLow(out.At(0), acc[0], 4)
			}
			m.Advance(4*n, out)
		})
	}
}

func exp(m *vec.Machine, _ path) {
	const d, next, left vec.R = 0, 1, 2
	const most = 4
	values, spare := registers(vec.V(0), most), registers(vec.V(most), 2*most)
	m.Argument(d, m.Params.Lookup("d"))
	m.Argument(next, m.Params.Lookup("v").Base())
	m.Argument(left, m.Params.Lookup("v").Len())
	for _, n := range []int{most, 1} {
		m.While(left, n*m.Lanes(), func() {
			for i, v := range values[:n] {
				m.Load(v, next.At(i*m.Bytes()))
			}
			decay(m, d, values[:n], spare)
			for i, v := range values[:n] {
				m.Store(next.At(i*m.Bytes()), v)
			}
			m.Advance(n*m.Bytes(), next)
		})
	}
	m.While(left, 1, func() {
		m.Broadcast(values[0], next.At(0))
		decay(m, d, values[:1], spare)
		m.StoreLow(next.At(0), values[0], 4)
		m.Advance(4, next)
	})
}

func accumulate(m *vec.Machine, _ path) {
	const sums, next, left vec.R = 0, 1, 2
	const largest, v, spare vec.V = 0, 1, 2
	m.Argument(sums, m.Params.Lookup("sums").Base())
	m.Argument(next, m.Params.Lookup("k").Base())
	m.Argument(left, m.Params.Lookup("k").Len())
	m.Zero(largest)
	m.While(left, m.Lanes(), func() {
		m.Load(v, next.At(0))
		m.Prefetch(sums.At(lookahead), 1)
		m.Do(vec.Max, largest, v, largest)
		m.AddWide(sums.At(0), v, spare)
		m.Advance(m.Bytes(), next)
		m.Advance(2*m.Bytes(), sums)
	})
	m.Fold(vec.Max, largest, spare, 4)
	m.Result(m.Results.At(0), largest, 4)
}

func maxGain(m *vec.Machine, _ path) {
	const means, sums, left vec.R = 0, 1, 2
	const w, gain vec.V = 0, 1
	best := registers(gain+1, 2)
	m.Argument(means, m.Params.Lookup("means").Base())
	m.Argument(left, m.Params.Lookup("means").Len())
	m.Argument(sums, m.Params.Lookup("sums").Base())
	m.BroadcastArgument64(w, m.Params.Lookup("w"))
	for _, v := range best {
		m.BroadcastArgument64(v, m.Params.Lookup("least"))
	}
	m.While(left, m.Lanes(), func() {
		for i, v := range best {
			m.Do(vec.Mul64, gain, w, means.At(i*m.Bytes()))
			m.Do(vec.Sub64, gain, gain, sums.At(i*m.Bytes()))
			m.Do(vec.Max64, v, gain, v)
		}
		m.Prefetch(means.At(lookahead), 1)
		m.Advance(2*m.Bytes(), means, sums)
	})
	m.Do(vec.Max64, best[0], best[0], best[1])
	m.Fold(vec.Max64, best[0], gain, 8)
	m.Result(m.Results.At(0), best[0], 8)
}

func norm2(m *vec.Machine, _ path) {
	const next, left vec.R = 0, 1
	const low, high, lowSum, highSum vec.V = 0, 1, 2, 3
	m.Argument(next, m.Params.Lookup("x").Base())
	m.Argument(left, m.Params.Lookup("x").Len())
	m.Zero(lowSum)
	m.Zero(highSum)
	m.While(left, m.Lanes(), func() {
		m.Prefetch(next.At(2*lookahead), 1)
		m.Load(high, next.At(0))
		m.Split(low, high)
		m.Do(vec.MulAdd64, lowSum, low, low)
		m.Do(vec.MulAdd64, highSum, high, high)
		m.Advance(m.Bytes(), next)
	})
	m.Do(vec.Add64, lowSum, lowSum, highSum)
	m.Fold(vec.Add64, lowSum, low, 8)
	m.Result(m.Results.At(0), lowSum, 8)
}
