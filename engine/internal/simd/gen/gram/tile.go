package main

import (
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd/gen/vec"
)

// The integer registers of a tile kernel.
const (
	rTile   vec.R = iota // the argument
	rPanel               // the next element of the panels
	rPanels              // how many are left
	rDims                // how many are left in this panel
	rAhead               // the next strip's next bytes to prefetch
	rColumn              // the panel's first column
	rRows                // and up: the strip's rows, and scratch between panels
)

const (
	unroll     = 8 // dimensions in a turn of the inner loop
	sliceBytes = 24
	splatBytes = 64
)

// A tiler emits one tile kernel.
type tiler struct {
	*vec.Machine
	rows, vectors int
	acc           []vec.V // row-major
	spare         []vec.V // at least vectors+1
}

func newTiler(m *vec.Machine, p path) tiler {
	n := p.rows * p.vectors
	return tiler{m, p.rows, p.vectors, registers(vec.V(0), n), registers(vec.V(n), m.Registers()-n)}
}

func field(name string) vec.Mem { return rTile.Field("tile_" + name) }

func (t tiler) row(r int) []vec.V { return t.acc[r*t.vectors:][:t.vectors] }

// columns points dst at the panel's part of a slice of 1<<shift-byte elements.
func (t tiler) columns(dst vec.R, slice string, shift uint) vec.R {
	t.LoadInt(dst, field(slice))
	t.Index(dst, dst, rColumn, shift)
	return dst
}

// A step accumulates one dimension, given the addresses of its values.
type step func(panel vec.Mem, rows []vec.Mem)

// eachPanel runs body with the registers pointing at each panel and at the strip.
func (t tiler) eachPanel(body func()) {
	t.LoadInt(rPanel, field("panels"))
	t.LoadInt(rPanels, field("count"))
	t.LoadInt(rAhead, field("ahead"))
	t.ZeroInt(rColumn)
	t.While(rPanels, 1, func() {
		for i, r := range registers(rRows, t.rows) {
			t.LoadInt(r, field("rows").Plus(i*sliceBytes))
		}
		t.LoadInt(rDims, field("dims"))
		body()
		t.Advance(t.vectors*t.Lanes(), rColumn)
	})
}

// steps takes the next n dimensions.
func (t tiler) steps(n int, step step) {
	rows, width := registers(rRows, t.rows), t.vectors*t.Bytes()
	for i := range n {
		var at []vec.Mem
		for _, r := range rows {
			at = append(at, r.At(4*i))
		}
		step(rPanel.At(i*width), at)
	}
	t.Advance(4*n, rows...)
	t.Advance(n*width, rPanel)
}

// turns takes as many dimensions as left has whole turns of the inner loop for.
func (t tiler) turns(left vec.R, step step) {
	t.While(left, unroll, func() {
		// The hardware does not follow so many short streams from far away.
		for range prefetches {
			t.Prefetch(rAhead.At(0), 2)
			t.AddInt(rAhead, field("aheadStep"))
		}
		t.steps(unroll, step)
	})
}

// eachDimension accumulates a whole panel.
func (t tiler) eachDimension(step step) {
	for _, v := range t.acc {
		t.Zero(v)
	}
	t.turns(rDims, step)
	t.While(rDims, 1, func() { t.steps(1, step) })
}

// The methods named by... leave a panel's squared distances in the accumulators.

func (t tiler) byDifferences() { t.eachDimension(t.differences) }

func (t tiler) byProducts() {
	t.eachDimension(t.products)
	t.expand()
}

// prefetches is the number in a turn of the inner loop. The Go side's aheadStep
// counts on it.
const prefetches = 2

// loadPanel loads one dimension of the panel, and returns it and the registers
// that are still spare.
func (t tiler) loadPanel(panel vec.Mem) (b, spare []vec.V) {
	b = t.spare[:t.vectors]
	for c, v := range b {
		t.Load(v, panel.Plus(c*t.Bytes()))
	}
	return b, t.spare[t.vectors:]
}

// products accumulates a·b.
func (t tiler) products(panel vec.Mem, rows []vec.Mem) {
	b, spare := t.loadPanel(panel)
	for r, at := range rows {
		a := spare[r%len(spare)]
		t.LoadScalar(a, at)
		for c, acc := range t.row(r) {
			t.MulAddScalar(acc, b[c], a)
		}
	}
}

// differences accumulates (a-b)².
func (t tiler) differences(panel vec.Mem, rows []vec.Mem) {
	b, spare := t.loadPanel(panel)
	a, d := spare[0], spare[1]
	for r, at := range rows {
		t.Broadcast(a, at)
		for c, acc := range t.row(r) {
			t.Do(vec.Sub, d, a, b[c])
			t.Do(vec.MulAdd, acc, d, d)
		}
	}
}

func sumByProducts(m *vec.Machine, p path) {
	t := newTiler(m, p)
	t.sum(t.byProducts)
}

// expand turns products into squared distances: ‖a‖² + ‖b‖² - 2a·b.
func (t tiler) expand() {
	norms, own, both := t.columns(rRows, "norm2", 2), t.spare[0], t.spare[1]
	for r := range t.rows {
		t.Broadcast(own, field("rowNorm2").Plus(4*r))
		for c, acc := range t.row(r) {
			t.Do(vec.Add, both, own, norms.At(c*t.Bytes()))
			t.Horner(acc, rTile.Field("Decay_minusTwo"), both)
		}
	}
}

func sumByDifferences(m *vec.Machine, p path) {
	t := newTiler(m, p)
	t.sum(t.byDifferences)
}

// sum emits a kernel whose accumulators become squared distances by toDistances,
// then kernel values, then row and column sums, without leaving the registers.
func (t tiler) sum(toDistances func()) {
	lanes := func(r int) vec.Mem { return field("lanes").Plus(r * splatBytes) }
	colSums, v := t.spare[:t.vectors], t.spare[t.vectors]
	t.Zero(v)
	for r := range t.rows {
		t.Store(lanes(r), v)
	}
	t.eachPanel(func() {
		toDistances()
		decay(t.Machine, rTile, t.acc, t.spare) // a tile starts with its Decay

		weights, sums := t.columns(rRows, "weight", 2), t.columns(rRows+1, "sums", 3)
		for _, sum := range colSums {
			t.Zero(sum)
		}
		for r := range t.rows {
			t.Load(v, lanes(r))
			for c, k := range t.row(r) {
				t.Do(vec.MulAdd, v, k, weights.At(c*t.Bytes()))
			}
			t.Store(lanes(r), v)
			t.LoadScalar(v, field("rowWeight").Plus(4*r))
			for c, k := range t.row(r) {
				t.MulAddScalar(colSums[c], k, v)
			}
		}
		for c, sum := range colSums {
			t.AddWide(sums.At(2*c*t.Bytes()), sum, v)
		}
	})
	for r := range t.rows {
		low := t.acc[r]
		t.Load(v, lanes(r))
		t.Split(low, v)
		t.Do(vec.Add64, low, low, v)
		t.Fold(vec.Add64, low, v, 8)
		t.StoreLow(field("rowSums").Plus(8*r), low, 8)
	}
}

func distancesByDifferences(m *vec.Machine, p path) {
	t := newTiler(m, p)
	t.store(t.byDifferences)
}

// store emits a kernel whose accumulators become squared distances by toDistances, and are stored.
func (t tiler) store(toDistances func()) {
	t.eachPanel(func() {
		toDistances()
		out, stride := t.columns(rRows, "dist2", 2), rRows+1
		t.LoadInt(stride, field("stride"))
		for r := range t.rows {
			for c, dist2 := range t.row(r) {
				t.Store(out.At(c*t.Bytes()), dist2)
			}
			t.Index(out, out, stride, 2)
		}
	})
}

// nearest emits a kernel whose squared distances lower each column's least.
func nearest(m *vec.Machine, p path) {
	t := newTiler(m, p)
	t.eachPanel(func() {
		t.byDifferences()
		dist2, indexes := t.columns(rRows, "dist2", 2), t.columns(rRows+1, "index", 2)
		best, index, i, spare := t.spare[0], t.spare[1], t.spare[2], t.spare[3]
		for c := range t.vectors {
			t.Load(best, dist2.At(c*t.Bytes()))
			t.Load(index, indexes.At(c*t.Bytes()))
			for r := range t.rows {
				t.Broadcast(i, field("rowIndex").Plus(4*r))
				t.Lower(best, index, t.row(r)[c], i, spare)
			}
			t.Store(dist2.At(c*t.Bytes()), best)
			t.Store(indexes.At(c*t.Bytes()), index)
		}
	})
}

// decay turns squared distances into kernel values, in place, by the Decay at d:
// with t = -γ·log₂e·d² = n + f and n whole, 2^t is 2^n times a polynomial in f.
// It interleaves as many values as the spare registers allow.
func decay(m *vec.Machine, d vec.R, values, spare []vec.V) {
	constant := func(name string) vec.Mem { return d.Field("Decay_" + name) }
	for _, stage := range []struct {
		op vec.Op
		by string
	}{{vec.Max, "near"}, {vec.Mul, "scale"}, {vec.Max, "far"}} {
		m.Load(spare[0], constant(stage.by))
		for _, v := range values {
			m.Do(stage.op, v, v, spare[0])
		}
	}
	for group := range slices.Chunk(values, len(spare)/2) {
		each := func(emit func(v, n, p vec.V)) {
			for i, v := range group {
				emit(v, spare[2*i], spare[2*i+1])
			}
		}
		each(func(v, n, _ vec.V) { m.Do(vec.Add, n, v, constant("rounder")) })
		each(func(_, n, p vec.V) { m.Do(vec.Sub, p, n, constant("rounder")) })
		each(func(v, _, p vec.V) { m.Do(vec.Sub, v, v, p) })
		each(func(_, n, _ vec.V) { m.ShiftLeft(n, 23) })
		each(func(_, _, p vec.V) { m.Load(p, constant("poly").Plus(5*splatBytes)) })
		for i := 4; i > 0; i-- {
			each(func(v, _, p vec.V) { m.Horner(p, v, constant("poly").Plus(i*splatBytes)) })
		}
		each(func(v, _, p vec.V) { m.Horner(v, p, constant("poly")) })
		each(func(v, n, _ vec.V) { m.Horner(v, n, constant("floor")) })
	}
}

// transpose packs 4 rows, by transposing each 4 × 4 square of a vector's worth.
func transpose(m *vec.Machine, p path) {
	const panel, stride, dims, firstRow vec.R = 0, 1, 2, 3
	rows, in, zipped := registers(firstRow, 4), registers(vec.V(0), 4), registers(vec.V(4), 4)
	m.Argument(panel, m.Params.Lookup("panel").Base())
	m.Argument(firstRow, m.Params.Lookup("rows").Base())
	m.Argument(stride, m.Params.Lookup("stride"))
	m.Argument(dims, m.Params.Lookup("dims"))
	for _, r := range rows[1:] {
		m.Index(r, r-1, stride, 2)
	}
	m.While(dims, m.Lanes(), func() {
		for i, r := range rows {
			m.Load(in[i], r.At(0))
		}
		for i, op := range []vec.Op{vec.ZipLow, vec.ZipHigh} {
			m.Do(op, zipped[2*i], in[0], in[1])
			m.Do(op, zipped[2*i+1], in[2], in[3])
		}
		for i, v := range in {
			m.Do([]vec.Op{vec.ZipLow64, vec.ZipHigh64}[i%2], v, zipped[i&2], zipped[i&2+1])
			for quad := range m.Lanes() / 4 {
				m.StoreQuad(panel.At((4*quad+i)*4*p.cols()), v, quad)
			}
		}
		m.Advance(m.Bytes(), rows...)
		m.Advance(m.Bytes()*p.cols(), panel)
	})
}
