package simd

import (
	"math"
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/floats"
)

const (
	maxTileRows = 8
	cacheLine   = 64

	// Blocks are no longer than this, since a row's sum over one block is kept
	// in float32 lanes.
	blockCols = 384

	// The expansion ‖a‖² + ‖b‖² - 2a·b loses digits in proportion to the norms.
	// Where γ‖·‖² exceeds this on both sides, tiles subtract instead. If it does
	// on one side only, either the loss or the kernel value is negligible.
	productsReach = 32
)

// A tile is the argument of the tile kernels: a strip of rows, read where they
// lie, against the panels of a block. A panel is [dims][cols]float32, and the
// slices after panels have an element for each of their columns.
type tile struct {
	decay Decay              // must come first
	lanes [maxTileRows]splat //nolint:unused // the assembly's partial row sums

	rows      [maxTileRows][]float32
	rowNorm2  [maxTileRows]float32
	rowWeight [maxTileRows]float32
	rowIndex  [maxTileRows]int32
	rowSums   [maxTileRows]float64 // set to Σ_j weight[j]·k(i,j)

	// The kernel prefetches the next strip as it goes, aheadStep bytes at a time.
	ahead     []float32
	aheadStep int

	dims, count int // count is the number of panels
	panels      []float32
	norm2       []float32
	weight      []float32 // 0 masks the padding
	sums        []float64 // increased by Σ_i rowWeight[i]·k(i,j)
	dist2       []float32 // lowered to the distance of a strictly nearer row,
	index       []int32   // whose rowIndex goes here

	// With codes, a dimension is a word of 4, and products are multiplied by both scales.
	rowScale [maxTileRows]float32
	scale    []float32
	stride   int       // of the rows of dist2, when each row has its own
	ones     [16]int16 // for adding up halves
	totals   [12]splat //nolint:unused // the assembly's products of earlier stretches
}

// A Block is a few vectors, packed as the columns of Gram tiles.
// The zero value is ready for Pack.
type Block struct {
	tile tile

	kernels *kernels
	len     int
	gamma   float64
	reach   float64 // γ times the largest squared norm

	panels, norm2, weight, dist2 []float32
	sums                         []float64
	index                        []int32
}

// BlockLen returns how many vectors a [Block] should hold.
func BlockLen(dims int) int { return current().blockLen(dims) }

func (k *kernels) blockLen(dims int) int {
	return max(min(k.blockBytes/4/max(dims, 1), blockCols)/k.cols, 1) * k.cols
}

// Norms appends the squared norm of each row to dst.
func Norms(dst, rows []float32, dims int) []float32 {
	k := current()
	body := dims &^ (k.lanes - 1)
	for x := range slices.Chunk(rows, dims) {
		dst = append(dst, float32(k.norm2(x[:body])+norm2Go(x[body:])))
	}
	return dst
}

// ScaleWeights returns the weights over a scale that makes them at most 1. It drops
// those whose products with kernel values could be denormal.
func ScaleWeights(weights []float64) (scaled []float32, scale float64) {
	const negligible = 0x1p-36
	_, exponent := math.Frexp(floats.Norm(weights, math.Inf(1)))
	scaled = make([]float32, len(weights))
	for i, w := range weights {
		if w = math.Ldexp(w, -exponent); !(math.Abs(w) < negligible) {
			scaled[i] = float32(w)
		}
	}
	return scaled, math.Ldexp(1, exponent)
}

// Pack fills the block with the row-major vectors.
func (b *Block) Pack(vectors []float32, dims int) {
	k := current()
	b.kernels, b.len, b.tile.dims = k, len(vectors)/dims, dims
	b.panels = aligned(b.panels, b.padded()*dims)
	if b.len < b.padded() {
		clear(b.panels[(b.padded()-k.cols)*dims:])
	}
	body := dims &^ (k.lanes - 1)
	for j := 0; j < b.len; j += 4 {
		column := b.panels[j/k.cols*k.cols*dims+j%k.cols:]
		rows := vectors[j*dims : min(j+4, b.len)*dims]
		done := 0
		if len(rows) == 4*dims && body > 0 {
			k.transpose(column, rows, dims, body)
			done = body
		}
		for r := 0; done < dims && r*dims < len(rows); r++ {
			for i := done; i < dims; i++ {
				column[i*k.cols+r] = rows[r*dims+i]
			}
		}
	}
}

// padded is the number of columns in whole panels.
func (b *Block) padded() int { return b.kernels.wholePanels(b.len) }

// StartSums zeroes the column sums of a packed block, given its [Norms].
func (b *Block) StartSums(gamma float64, norms []float32) {
	b.tile.decay.Reset(gamma)
	b.gamma, b.reach = gamma, gamma*float64(slices.Max(norms))
	n := b.padded()
	b.norm2, b.weight, b.sums = aligned(b.norm2, n), aligned(b.weight, n), aligned(b.sums, n)
	clear(b.norm2[copy(b.norm2, norms):])
	clear(b.weight)
	clear(b.sums)
	for j := range b.len {
		b.weight[j] = 1
	}
}

// Sums returns the column sums so far.
func (b *Block) Sums() []float64 { return b.sums[:b.len] }

// Sum takes rows with their [Norms]. It adds Σ_i weights[i]·k(i,j) to the sum of each column j, and Σ_j k(i,j) to
// rowSums[i]. Nil weights are all 1, and nil rowSums are not wanted.
func (b *Block) Sum(rows, norms, weights []float32, rowSums []float64) {
	b.aim(0, b.padded())
	b.sum(rows, norms, weights, rowSums)
}

// SumSelf sums the block against its own vectors, which must be given again.
// By symmetry, a part of Σ_j k(i,j) is added to sums[i] and the rest to column
// sum i.
func (b *Block) SumSelf(vectors []float32, sums []float64) {
	t, cols := &b.tile, b.kernels.cols
	for lo := 0; lo < b.len; lo += cols {
		hi := min(lo+cols, b.len)
		rows, norms := vectors[lo*t.dims:hi*t.dims], b.norm2[lo:hi]

		// Squares on the diagonal are computed whole, so they count on one side
		// only, and from differences, so that k(x,x) is exactly 1.
		b.aim(lo, lo+cols)
		for i := 0; i < hi-lo; i += b.kernels.rows {
			b.load(rows, norms, nil, i)
			b.kernels.sumByDifferences(t)
		}
		if hi < b.len {
			b.aim(hi, b.padded())
			b.sum(rows, norms, nil, sums[lo:hi])
		}
	}
}

func (b *Block) sum(rows, norms, weights []float32, rowSums []float64) {
	t, k := &b.tile, b.kernels
	for i := 0; i < len(norms); i += k.rows {
		n := b.load(rows, norms, weights, i)
		if b.reach > productsReach && b.gamma*float64(slices.Max(norms[i:i+n])) > productsReach {
			k.sumByDifferences(t)
		} else {
			k.sumByProducts(t)
		}
		if rowSums != nil {
			for r, sum := range t.rowSums[:n] {
				rowSums[i+r] += sum
			}
		}
	}
}

// aim points the tile at the panels that hold columns lo to hi.
func (b *Block) aim(lo, hi int) {
	t := &b.tile
	t.count = (hi - lo) / b.kernels.cols
	t.panels = b.panels[lo*t.dims : hi*t.dims]
	t.norm2, t.weight, t.sums = b.norm2[lo:hi], b.weight[lo:hi], b.sums[lo:hi]
	t.aheadStep = b.kernels.aheadStep(t.count)
}

// aheadStep spreads a strip over the prefetches, of which there is one for every 4 dimensions of every panel.
func (k *kernels) aheadStep(panels int) int { return min((16*k.rows+panels-1)/panels, cacheLine) }

// load makes the rows from i on the tile's strip and returns how many it took.
// A short strip repeats its last row with no weight.
func (b *Block) load(rows, norms, weights []float32, i int) int {
	t := &b.tile
	n := min(b.kernels.rows, len(norms)-i)
	t.ahead = rows[(i+n)*t.dims:]
	for r := range b.kernels.rows {
		at := i + min(r, n-1)
		t.rows[r], t.rowNorm2[r] = rows[at*t.dims:][:t.dims], norms[at]
		switch {
		case r >= n:
			t.rowWeight[r] = 0
		case weights != nil:
			t.rowWeight[r] = weights[at]
		default:
			t.rowWeight[r] = 1
		}
	}
	return n
}

// Nearest returns, for each column, the first of the nearest rows and its
// squared distance. The results are valid until the block is next used.
func (b *Block) Nearest(rows []float32) (index []int32, dist2 []float32) {
	t, k := &b.tile, b.kernels
	b.index, b.dist2 = aligned(b.index, b.padded()), aligned(b.dist2, b.padded())
	clear(b.index)
	for j := range b.dist2 {
		b.dist2[j] = float32(math.Inf(1))
	}
	t.count, t.panels, t.index, t.dist2 = b.padded()/k.cols, b.panels, b.index, b.dist2
	t.aheadStep = b.kernels.aheadStep(t.count)
	n := len(rows) / t.dims
	for i := 0; i < n; i += k.rows {
		t.ahead = rows[min(i+k.rows, n)*t.dims:]
		for r := range k.rows {
			at := min(i+r, n-1)
			t.rows[r], t.rowIndex[r] = rows[at*t.dims:][:t.dims], int32(at)
		}
		k.nearest(t)
	}
	return b.index[:b.len], b.dist2[:b.len]
}

// Release drops the block's references to its callers' rows.
func (b *Block) Release() { b.tile.rows, b.tile.ahead = [maxTileRows][]float32{}, nil }

// aligned returns n elements that start on a cache line, reusing s if it can.
func aligned[E float32 | float64 | int32](s []E, n int) []E {
	if n <= cap(s) {
		return s[:n]
	}
	size := unsafe.Sizeof(E(0))
	s = make([]E, n+int(cacheLine/size))
	skip := -uintptr(unsafe.Pointer(&s[0])) % cacheLine / size
	return s[skip:][:n]
}
