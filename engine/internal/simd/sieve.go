package simd

import (
	"iter"
	"math"
	"math/bits"
)

// SieveWidth is how many distances [Sieve.Within] takes.
const SieveWidth = 64

// A Sieve holds a few [Points] as the columns of tiles, and finds the pairs with other points
// that are nearer than a bar. The zero value is ready for Pack.
//
// Whole vectors are subtracted. The distance between codes may be a little below 0.
// A pair's distance does not depend on where the two lie, or on which is the column.
type Sieve struct {
	// Bars has a squared distance for each column, which the caller sets.
	Bars []float32

	tile                            tile
	bar                             float32
	panels, norm2, scale, four, out []float32
}

// Shape returns how many of the points suit a [Sieve] as its columns, and as a strip of rows.
func (p *Points) Shape() (columns, rows int) { return p.kernels.blockLen(p.width), p.kernels.rows }

// Pack makes some points the columns.
func (s *Sieve) Pack(p *Points, indices []int32) {
	t, k := &s.tile, p.kernels
	n := k.wholePanels(len(indices))
	t.dims, t.stride = p.width, (n+SieveWidth-1)/SieveWidth*SieveWidth
	s.panels, s.norm2, s.scale = aligned(s.panels, n*p.width), aligned(s.norm2, n), aligned(s.scale, n)
	s.four, s.out, s.Bars = aligned(s.four, 4*p.width), aligned(s.out, k.rows*t.stride), aligned(s.Bars, t.stride)
	for j := range n {
		i := indices[min(j, len(indices)-1)]
		if p.copyColumn(s.four[j%4*p.width:][:p.width], i); j%4 == 3 {
			k.transpose(s.panels[j/k.cols*k.cols*p.width+j%k.cols-3:], s.four, p.width, p.width)
		}
		if p.rounded {
			s.norm2[j], s.scale[j] = p.probes.Norm2[i], p.probes.Scale[i]
		}
	}
	t.panels, t.norm2, t.scale, t.dist2 = s.panels, s.norm2, s.scale, s.out
	t.prepareForCodes()
}

// Measure computes the distances from a strip of points, of the columns' kind, to the first n columns.
func (s *Sieve) Measure(p *Points, strip []int32, n int) {
	t, k := &s.tile, p.kernels
	for r := range k.rows {
		i := strip[min(r, len(strip)-1)]
		if t.rows[r] = p.row(i); p.rounded {
			t.rowNorm2[r], t.rowScale[r] = p.probes.Norm2[i], p.probes.Scale[i]
		}
	}
	t.count = k.wholePanels(n) / k.cols
	t.ahead, t.aheadStep = t.rows[k.rows-1][p.probes.stride-1:], 0
	if int(strip[len(strip)-1]-strip[0]) == len(strip)-1 { // so the next strip probably follows
		t.aheadStep = k.aheadStep(t.count)
	}
	if p.rounded {
		k.distancesByCodes(t)
	} else {
		k.distancesByDifferences(t)
	}
}

// Row returns the distances from row r of the strip to the columns.
func (s *Sieve) Row(r int) []float32 { return s.out[r*s.tile.stride:][:s.tile.stride] }

// Within returns the distances from row r of the strip to the columns from j on, where j is a
// multiple of [SieveWidth]. The mask has a bit for each that is at most bar, or its column's bar.
// Both are arbitrary beyond the columns that were measured.
func (s *Sieve) Within(p *Points, r, j int, bar float32) (dist2 *[SieveWidth]float32, mask uint64) {
	dist2, s.bar = (*[SieveWidth]float32)(s.out[r*s.tile.stride+j:]), bar
	return dist2, ^p.kernels.beyond(dist2[:], s.Bars[j:j+SieveWidth], &s.bar)
}

// Release drops the sieve's references to its callers' points.
func (s *Sieve) Release() { s.tile.rows, s.tile.ahead = [maxTileRows][]float32{}, nil }

// Within yields the indices at which a squared distance is at most its bar. Both slices need
// room up to a multiple of [SieveWidth]. A change to a bar counts from the next such multiple.
func Within(dist2, bars []float32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for first, k := 0, current(); first < len(dist2); first += SieveWidth {
			mask := ^k.beyond(dist2[first:first+SieveWidth], bars[first:first+SieveWidth], &noBar)
			if left := len(dist2) - first; left < SieveWidth {
				mask &= 1<<left - 1
			}
			for ; mask != 0; mask &= mask - 1 {
				if !yield(first + bits.TrailingZeros64(mask)) {
					return
				}
			}
		}
	}
}

var noBar float32 = -math.MaxFloat32
