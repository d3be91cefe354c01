package search

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

// Copies are found without comparing vectors. Each is projected on a few random directions, which
// keeps distances within about a fifth. A grid over some of those brings near rows together.
const (
	directions, gridded = 16, 8
	// In units of which the copy radius has radiusUnits: the side of a box, and how far beyond it a row still counts.
	radiusUnits, boxUnits, marginUnits = 16, 64, 4
	// mostFirsts is how many sets in a box a row is compared with.
	mostFirsts = 1024
)

// A Mark is a row in one box of the grid. It has no pointers and no padding.
type Mark struct {
	Box  uint64
	Row  uint64
	Code [directions]uint8 // the lowest byte of each projection
}

// Marks returns the marks of some rows, which have these numbers. A row near the edge of its box has several.
func (s Scale) Marks(rows gram.Matrix, numbers []int64) []Mark {
	const together = 96
	rng, axes := rand.New(rand.NewPCG(1, 2)), make([][]float32, directions)
	for j := range axes {
		axes[j] = make([]float32, rows.Dims)
		for d := range axes[j] {
			axes[j][d] = float32(rng.NormFloat64() / math.Sqrt(directions))
		}
	}
	marks, perUnit := make([]Mark, 0, 2*len(numbers)), radiusUnits/float64(s.CopyRadius)
	products, vectors := make([]float64, directions*together), make([][]float32, 0, together)
	for first := 0; first < len(numbers); first += together {
		vectors = slices.AppendSeq(vectors[:0], slices.Chunk(rows.Slice(first, min(first+together, len(numbers))).Data, rows.Dims))
		clear(products)
		simd.AddDots(products, axes, vectors, 0, rows.Dims)
		for i := range vectors {
			var units [directions]float64
			for j := range units {
				units[j] = math.Floor(products[j*len(vectors)+i]*perUnit) + boxUnits/2 // the centre lies at no edge
			}
			marks = appendMarks(marks, uint64(numbers[first+i]), &units)
		}
	}
	return marks
}

// appendMarks adds a row's mark in its own box, and in those below whose margin it lies in.
func appendMarks(marks []Mark, row uint64, units *[directions]float64) []Mark {
	m, first := Mark{Row: row}, len(marks)
	for j, u := range units {
		m.Code[j] = uint8(u - 256*math.Floor(u/256))
	}
	marks = append(marks, m)
	for j, u := range units[:gridded] {
		box, own := math.Floor(u/boxUnits), len(marks)
		for i := first; i < own; i++ {
			if u-box*boxUnits < marginUnits {
				m.Box = mix(marks[i].Box, box-1, j)
				marks = append(marks, m)
			}
			marks[i].Box = mix(marks[i].Box, box, j)
		}
	}
	return marks
}

func mix(hash uint64, box float64, axis int) uint64 {
	hi, lo := bits.Mul64(hash^bits.RotateLeft64(math.Float64bits(box+0.5), 32), 0x9e3779b97f4a7c15+2*uint64(axis))
	return hi ^ lo
}

// Link sorts the marks, and calls link for each row that is a copy of an earlier one in the same box,
// with the first such row that is no copy there itself.
//
// Equal vectors are always linked, and nearly equal ones are missed only close to the radius.
func Link(marks []Mark, link func(row, first uint64)) {
	sortMarks(marks)
	var firsts []Mark
	others := map[[directions]uint8]uint64{} // the sets beyond mostFirsts
	for i, m := range marks {
		if i == 0 || m.Box != marks[i-1].Box {
			if firsts = firsts[:0]; len(others) > 0 {
				clear(others)
			}
		}
		j := slices.IndexFunc(firsts, m.isCopyOf)
		switch first, known := others[m.Code]; {
		case j >= 0:
			link(m.Row, firsts[j].Row)
		case known:
			link(m.Row, first)
		case len(firsts) < mostFirsts:
			firsts = append(firsts, m)
		default:
			others[m.Code] = m.Row
		}
	}
}

// sortMarks orders them by box and row. Boxes are hashes, so their first bits deal the marks into short runs.
func sortMarks(marks []Mark) {
	shift := 64 - bits.Len(uint(len(marks)/4))
	ends := make([]int32, 1<<(64-shift)+1)
	for _, m := range marks {
		ends[m.Box>>shift+1]++
	}
	for i := range ends[1:] {
		ends[i+1] += ends[i]
	}
	for _, m := range slices.Clone(marks) {
		marks[ends[m.Box>>shift]] = m
		ends[m.Box>>shift]++
	}
	var from int32
	for _, to := range ends {
		slices.SortFunc(marks[from:to], func(a, b Mark) int {
			if a.Box != b.Box {
				return cmp.Compare(a.Box, b.Box)
			}
			return cmp.Compare(a.Row, b.Row)
		})
		from = to
	}
}

func (m *Mark) isCopyOf(other Mark) bool {
	var dist2 int
	for j, code := range &m.Code {
		d := int(int8(code - other.Code[j]))
		if dist2 += d * d; dist2 > radiusUnits*radiusUnits {
			return false
		}
	}
	return true
}
