package simd

import (
	"slices"
)

// A Window is a few of some [Codes], as the columns of tiles. It is to codes what a
// [Block] is to vectors, but it reads them where they lie. The zero value is ready for Aim.
//
// The results of its methods are valid until the next call. A pair's distance does
// not depend on where it lies, or on the method. It may be a little below 0.
type Window struct {
	tile     tile
	kernels  *kernels
	from, to int // the columns that count, among those of whole panels

	weight, dist2 []float32
	sums          []float64
}

// WindowLen returns how many of the codes a [Window] should hold.
func (c *Codes) WindowLen() int { return c.kernels.blockLen(c.words) }

// Aim points the window at vectors lo up to hi, which must be some.
func (w *Window) Aim(c *Codes, lo, hi int) {
	t, k := &w.tile, c.kernels
	first, end := lo/k.cols*k.cols, k.wholePanels(hi)
	w.kernels, w.from, w.to = k, lo-first, hi-first
	t.dims, t.count, t.stride = c.words, (end-first)/k.cols, end-first
	t.panels, t.norm2, t.scale = c.panels[first*c.words:end*c.words], c.Norm2[first:end], c.Scale[first:end]
	t.aheadStep = k.aheadStep(t.count)
	t.prepareForCodes()
}

func (t *tile) prepareForCodes() {
	if t.ones[0] == 0 {
		t.ones = [16]int16(slices.Repeat([]int16{1}, 16))
		t.decay.Reset(1) // for its constants
	}
}

// load makes up to so many probes from i on the tile's strip, and returns how many it took.
// A short strip repeats its last probe.
func (w *Window) load(p *Probes, i, rows int) int {
	t, n := &w.tile, min(rows, p.Len()-i)
	t.ahead = p.words[(i+n)*p.stride:]
	for r := range rows {
		at := i + min(r, n-1)
		t.rows[r], t.rowNorm2[r], t.rowScale[r] = p.words[at*p.stride:][:p.stride], p.Norm2[at], p.Scale[at]
	}
	return n
}

// Sum returns Σ_i weights[i]·k(i,j) for each column j, and adds Σ_j k(i,j) to
// probeSums[i]. Nil weights are all 1, and nil probeSums are not wanted.
func (w *Window) Sum(gamma float64, p Probes, weights []float32, probeSums []float64) []float64 {
	t, k := &w.tile, w.kernels
	t.decay.Reset(gamma)
	w.weight, w.sums = aligned(w.weight, t.stride), aligned(w.sums, t.stride)
	clear(w.weight)
	clear(w.sums)
	for j := w.from; j < w.to; j++ {
		w.weight[j] = 1
	}
	t.weight, t.sums = w.weight, w.sums
	for i := 0; i < p.Len(); i += k.rows {
		n := w.load(&p, i, k.rows)
		clear(t.rowWeight[:])
		for r := range n {
			if t.rowWeight[r] = 1; weights != nil {
				t.rowWeight[r] = weights[i+r]
			}
		}
		k.sumByCodes(t)
		for r := 0; r < n && probeSums != nil; r++ {
			probeSums[i+r] += t.rowSums[r]
		}
	}
	return w.sums[w.from:w.to]
}

// Distances sets dist2[i·n+j] to the squared distance from probe i to the jth of the n columns.
func (w *Window) Distances(p Probes, dist2 []float32) {
	t, k, n := &w.tile, w.kernels, w.to-w.from
	w.dist2 = aligned(w.dist2, k.rows*t.stride)
	for i := 0; i < p.Len(); {
		kernel, height := k.distancesByCodes, k.rows
		if 2*(p.Len()-i) <= height {
			kernel, height = k.columnByCodes, 1
		}
		rows := w.load(&p, i, height)
		if t.dist2 = w.dist2; rows == height && n == t.stride { // nothing is computed that is not wanted
			t.dist2, rows = dist2[i*n:][:rows*n], 0
		}
		kernel(t)
		for r := range rows {
			copy(dist2[(i+r)*n:][:n], w.dist2[r*t.stride+w.from:])
		}
		i += height
	}
	t.dist2 = nil
}

// Release drops the window's references to its callers' codes and probes.
func (w *Window) Release() {
	t := &w.tile
	t.rows, t.ahead, t.panels, t.norm2, t.scale = [maxTileRows][]float32{}, nil, nil, nil, nil
}
