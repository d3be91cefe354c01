package main

import "github.com/embaudit/embaudit/engine/internal/simd/gen/vec"

// stretchWords is how many words of codes the sums in int16 can take. The Go side has it too.
const stretchWords = 64

func sumByCodes(m *vec.Machine, p path) {
	t := newTiler(m, p)
	t.sum(t.byCodes)
}

func distancesByCodes(m *vec.Machine, p path) {
	t := newTiler(m, p)
	t.store(t.byCodes)
}

func columnByCodes(m *vec.Machine, p path) {
	p.rows = 1
	distancesByCodes(m, p)
}

func (t tiler) byCodes() {
	if t.Bytewise().Halves {
		t.Either(rDims, stretchWords+1, t.inStretches, func() { t.stretch(rDims) })
	} else {
		t.stretch(rDims)
	}
	// The scales are multiplied first, so that a pair gets the same bits whichever of the two is the row.
	scales, own, both := t.columns(rRows, "scale", 2), t.spare[0], t.spare[1]
	for r := range t.rows {
		t.Broadcast(own, field("rowScale").Plus(4*r))
		for c, acc := range t.row(r) {
			t.Do(vec.Mul, both, own, scales.At(c*t.Bytes()))
			t.Do(vec.Mul, acc, acc, both)
		}
	}
	t.expand()
}

// stretch leaves the products of the next words in the accumulators, as floats.
// In each row, the words come after the value that its sums start from.
func (t tiler) stretch(words vec.R) {
	for r, row := range registers(rRows, t.rows) {
		for _, acc := range t.row(r) {
			t.Broadcast(acc, row.At(0))
		}
		t.Advance(4, row)
	}
	t.turns(words, t.codeProducts)
	for _, acc := range t.acc {
		if t.Bytewise().Halves {
			t.JoinHalves(acc, field("ones"))
		}
		t.ToFloat(acc)
	}
}

// inStretches adds up stretches that are short enough for sums in int16.
func (t tiler) inStretches() {
	words := rRows + vec.R(t.rows)
	total := func(i int) vec.Mem { return field("totals").Plus(i * t.Bytes()) }
	add := func(words vec.R) {
		t.stretch(words)
		for i, acc := range t.acc {
			t.Do(vec.Add, acc, acc, total(i))
			t.Store(total(i), acc)
		}
	}
	t.Zero(t.spare[0])
	for i := range t.acc {
		t.Store(total(i), t.spare[0])
	}
	t.While(rDims, stretchWords, func() {
		t.ZeroInt(words)
		t.Advance(stretchWords, words)
		add(words)
	})
	t.If(rDims, 1, func() { add(rDims) })
}

// codeProducts accumulates a·b over one word.
func (t tiler) codeProducts(panel vec.Mem, rows []vec.Mem) {
	if t.rows == 1 { // a lone row waits for memory
		for line := 0; line < t.vectors*t.Bytes(); line += cacheLine {
			t.Prefetch(panel.Plus(lookahead+line), 1)
		}
	}
	b, spare := t.loadPanel(panel)
	for r, at := range rows {
		t.LoadScalar(spare[0], at)
		for c, acc := range t.row(r) {
			t.MulAddBytes(acc, b[c], spare[0], spare[1])
		}
	}
}

// The integer registers of the kernels that round.
const rRounding, rNext, rLeft, rCodes vec.R = 0, 1, 2, 3

// A tally is a field of the Go type rounding, and how its accumulators combine.
type tally struct {
	field string
	op    vec.Op
}

// eachVector calls step on each vector of x, with an accumulator for each of two tallies.
func eachVector(m *vec.Machine, tallies [2]tally, step func(i int, v, first, second, spare vec.V)) {
	const together = 4
	acc, v := registers(vec.V(0), 2*together), vec.V(2*together)
	m.Argument(rRounding, m.Params.Lookup("r"))
	m.Argument(rNext, m.Params.Lookup("x").Base())
	m.Argument(rLeft, m.Params.Lookup("x").Len())
	for _, a := range acc {
		m.Zero(a)
	}
	m.While(rLeft, together*m.Lanes(), func() {
		for i := range together {
			if i*m.Bytes()%cacheLine == 0 {
				m.Prefetch(rNext.At(2*lookahead+i*m.Bytes()), 1)
			}
			m.Load(v, rNext.At(i*m.Bytes()))
			step(i, v, acc[i], acc[together+i], v+1)
		}
		m.Advance(together*m.Bytes(), rNext)
		m.Advance(together*m.Lanes(), rCodes)
	})
	for i, t := range tallies {
		all := acc[i*together:][:together]
		for _, a := range all[1:] {
			m.Do(t.op, all[0], all[0], a)
		}
		m.Fold(t.op, all[0], v, 16)
		m.StoreQuad(rRounding.Field("rounding_"+t.field), all[0], 0)
	}
}

func extent(m *vec.Machine, _ path) {
	eachVector(m, [...]tally{{"squares", vec.Add}, {"largest", vec.Max}}, func(_ int, v, squares, largest, _ vec.V) {
		m.Do(vec.Mul, v, v, v)
		m.Do(vec.Add, squares, squares, v)
		m.Do(vec.Max, largest, v, largest)
	})
}

func round(m *vec.Machine, _ path) {
	const code, factor, shift vec.V = 10, 11, 12
	m.Argument(rRounding, m.Params.Lookup("r"))
	m.Argument(rCodes, m.Params.Lookup("codes").Base())
	m.Broadcast(factor, rRounding.Field("rounding_factor"))
	m.Broadcast(shift, rRounding.Field("rounding_shift"))
	eachVector(m, [...]tally{{"squares", vec.Add}, {"errors", vec.Add}}, func(i int, v, squares, errors, shifted vec.V) {
		m.Do(vec.Mul, v, v, factor)
		m.Do(vec.Add, shifted, v, shift)
		m.Do(vec.Sub, code, shifted, shift)
		m.Do(vec.MulAdd, squares, code, code)
		m.Do(vec.Sub, v, v, code)
		m.Do(vec.MulAdd, errors, v, v)
		m.StoreBytes(rCodes.At(i*m.Lanes()), shifted, v)
	})
}
