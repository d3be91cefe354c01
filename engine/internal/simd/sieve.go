package simd

import (
	"iter"
	"math"
	"math/bits"
	"slices"
)

// SieveWidth is how many distances one of [Masks] is about.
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
	masks                           []Masks
	ranking                         ranking
	offset                          uint32 // of a column's codes, in each byte
	panels, norm2, scale, four, out []float32
}

// Shape returns how many of the points suit a [Sieve] as its columns, and as a strip of rows.
func (p *Points) Shape() (columns, rows int) { return p.kernels.blockLen(p.width), p.kernels.rows }

// Pack makes some points the columns.
func (s *Sieve) Pack(p *Points, indices []int32) {
	t, k := &s.tile, p.kernels
	n := k.wholePanels(len(indices))
	t.dims, t.count, t.stride = p.width, n/k.cols, (n+SieveWidth-1)/SieveWidth*SieveWidth
	s.panels, s.norm2, s.scale = aligned(s.panels, n*p.width), aligned(s.norm2, n), aligned(s.scale, n)
	s.four, s.out, s.Bars = aligned(s.four, 4*p.width), aligned(s.out, k.rows*t.stride), aligned(s.Bars, t.stride)
	s.masks, s.offset = slices.Grow(s.masks[:0], t.stride/SieveWidth), uint32(k.offset())*(eachByte>>32)
	for j := range n {
		i := indices[min(j, len(indices)-1)]
		if p.copyColumn(s.four[j%4*p.width:][:p.width], i); j%4 == 3 {
			if p.rounded {
				k.addBytes(s.four, &s.offset)
			}
			k.transpose(s.panels[j/k.cols*k.cols*p.width+j%k.cols-3:], s.four, p.width, p.width)
		}
		if p.rounded {
			s.norm2[j], s.scale[j] = p.probes.Norm2[i], p.probes.Scale[i]
		}
	}
	t.panels, t.norm2, t.scale, t.dist2 = s.panels, s.norm2, s.scale, s.out
	t.prepareForCodes()
}

// Measure computes the distances from a strip of points, of the columns' kind, to the columns.
func (s *Sieve) Measure(p *Points, strip []int32) {
	t, k := &s.tile, p.kernels
	for r := range k.rows {
		i := strip[min(r, len(strip)-1)]
		if t.rows[r] = p.row(i); p.rounded {
			t.rowNorm2[r], t.rowScale[r] = p.probes.Norm2[i], p.probes.Scale[i]
		}
	}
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

// Masks have a bit for each of [SieveWidth] distances that is at most the row's bar, and for each that is at most its column's.
type Masks struct{ Row, Columns uint64 }

// Within returns the masks of the distances from row r of the strip to the first n columns. They are valid until the next call.
func (s *Sieve) Within(p *Points, r, n int, bar float32) []Masks {
	s.bar, s.masks = bar, s.masks[:(n+SieveWidth-1)/SieveWidth]
	p.kernels.within(s.masks, s.Row(r)[:n], s.Bars, &s.bar)
	return s.masks
}

func (k *kernels) within(masks []Masks, dist2, bars []float32, bar *float32) {
	k.beyond(masks, dist2[:SieveWidth*len(masks)], bars[:SieveWidth*len(masks)], bar)
	for i, m := range masks {
		measured := ^uint64(0) >> max(SieveWidth*(i+1)-len(dist2), 0)
		masks[i] = Masks{measured &^ m.Row, measured &^ m.Columns}
	}
}

// boundGroups is how many groups the distances are dealt into, of which a bound looks only at each one's least.
const boundGroups = 32

// A ranking is the argument of the kernel bound.
type ranking struct {
	least         [boundGroups]float32
	edge, largest float32
}

// Bound returns a squared distance from row r of the strip within which at least so many of the first n
// columns lie, and usually not many more. It may be the largest float32.
func (s *Sieve) Bound(p *Points, r, n, count int) float32 {
	const mostAtOnce = 20 // nearer to the number of groups, the bound is loose
	dist2 := s.Row(r)[:(n+boundGroups-1)/boundGroups*boundGroups]
	for j := n; j < len(dist2); j++ {
		dist2[j] = math.MaxFloat32
	}
	parts, turns := (count+mostAtOnce-1)/mostAtOnce, len(dist2)/boundGroups
	s.ranking.edge, s.ranking.largest = float32((count+parts-1)/parts)-0.5, math.MaxFloat32
	var bound float32
	for part := range parts {
		bound = max(bound, p.kernels.bound(&s.ranking, dist2[part*turns/parts*boundGroups:(part+1)*turns/parts*boundGroups]))
	}
	return bound
}

// Release drops the sieve's references to its callers' points.
func (s *Sieve) Release() { s.tile.rows, s.tile.ahead = [maxTileRows][]float32{}, nil }

// Within yields the indices at which a squared distance is at most its bar, as that was
// at the start. Both slices need room up to a multiple of [SieveWidth], and masks is scratch.
func Within(dist2, bars []float32, masks *[]Masks) iter.Seq[int] {
	return func(yield func(int) bool) {
		n := (len(dist2) + SieveWidth - 1) / SieveWidth
		*masks = slices.Grow((*masks)[:0], n)[:n]
		current().within(*masks, dist2, bars, &bars[0])
		for i, m := range *masks {
			for mask := m.Columns; mask != 0; mask &= mask - 1 {
				if !yield(SieveWidth*i + bits.TrailingZeros64(mask)) {
					return
				}
			}
		}
	}
}

// ListStep divides the width of the lists that [Insert] takes.
const ListStep = 8

// An Offer is a key for the list that starts at an index. Keys must be below 0x7ff<<52, which is infinity as a float64.
type Offer struct {
	Key  uint64
	List int
	Tag  int // for the caller
}

// Insert puts each key into its place in an ascending list, whose last one drops out, unless it is there already.
// It does not check that the lists lie within their slice. It may append to the offers.
func Insert(lists []uint64, width int, offers []Offer) {
	for len(offers)%4 > 0 {
		offers = append(offers, offers[0])
	}
	current().insert(lists, width, offers)
}
