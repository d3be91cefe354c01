package simd

//go:generate go run -C gen ./gram

// kernels is one path's implementation of the inner loops.
// The Go twins in the files named *_twin.go define what each computes.
type kernels struct {
	rows, cols int // the shape of a tile
	lanes      int // float32s in a register of the kernels that are not tiles
	blockBytes int // a block this large stays in the L2 cache while rows stream past it

	sumByProducts          func(t *tile)
	sumByDifferences       func(t *tile)
	nearest                func(t *tile)
	distancesByDifferences func(t *tile)

	// transpose copies 4 rows, which start stride apart, into 4 adjacent columns
	// of a panel. dims is a positive multiple of lanes.
	transpose func(panel, rows []float32, stride, dims int)
	norm2     func(x []float32) float64 // needs a multiple of lanes

	distances  func(x, rows, dist2 []float32) // needs len(x) >= lanes
	exp        func(d *Decay, v []float32)
	accumulate func(sums []float64, k []float32) float32             // needs a multiple of lanes
	maxGain    func(means, sums []float64, w, least float64) float64 // needs a multiple of lanes

	beyond   func(masks []Masks, dist2, bars []float32, bar *float32) // needs 64 of each for a mask
	bound    func(r *ranking, dist2 []float32) float32                // needs a multiple of boundGroups
	insert   func(lists []uint64, width int, offers []Offer)          // needs a multiple of 4
	addBytes func(words []float32, word *uint32)                      // needs a multiple of 32

	// The kernels of regressions take a multiple of denseStep values.
	dotLeft                  int // the columns of a that a dotTile takes; a dotPair takes two, and a dotRow one
	dotTile, dotPair, dotRow func(out []float64, a, b [][]float32, from, n int)
	dot                      func(x, y []float32) float32
	addFour, addOne          func(out []float32, columns [][]float32, from int, weights []float32)
	multiply                 func(out, x, y []float32)
	ramp                     func(out, x []float32, r *Ramp)

	// The kernels on codes. See codes.go for what the flags change.
	unsigned, halves bool
	sumByCodes       func(t *tile)
	distancesByCodes func(t *tile)
	columnByCodes    func(t *tile) // distancesByCodes for the strip's first row alone
	extent           func(r *rounding, x []float32)
	round            func(r *rounding, x []float32, codes []byte)
	peakOfCodes      func(steps int)

	peak func(steps int)
	read func(x []float32) float32
}

// current returns the kernels of the active path.
func current() *kernels {
	if k := assembly(active); k != nil {
		return k
	}
	return &twins
}

// currentForCodes returns the active path's kernels, or the next best if the CPU
// lacks the extension that multiplies bytes.
func currentForCodes() *kernels {
	switch {
	case active == AVX512 && noExtension:
		return assembly(AVX2)
	case !CodesPay():
		return &twins
	}
	return current()
}

// CodesPay is false where vectors have assembly and codes have none.
func CodesPay() bool { return active != NEON || !noExtension }

var twins = kernels{
	rows: twinRows, cols: twinCols, lanes: 1, blockBytes: 128 << 10,
	sumByProducts: sumByProductsGo, sumByDifferences: sumByDifferencesGo, nearest: nearestGo, distancesByDifferences: distancesByDifferencesGo,
	transpose: transposeGo, norm2: norm2Go,
	distances: distancesGo, exp: expGo, accumulate: accumulateGo, maxGain: maxGainGo,
	beyond: beyondGo, bound: boundGo, insert: insertGo, addBytes: addBytesGo,
	dotLeft: 1, dotTile: dotRowGo, dot: dotGo, addFour: addFourGo, addOne: addOneGo, multiply: multiplyGo, ramp: rampGo,
	sumByCodes:       sumByCodesGo,
	distancesByCodes: distancesByCodesGo, columnByCodes: columnByCodesGo,
	extent: extentGo, round: roundGo, peakOfCodes: peakOfCodesGo,
	peak: peakGo, read: readGo,
}
