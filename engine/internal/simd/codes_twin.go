package simd

import "math"

func sumByCodesGo(t *tile)       { t.sumTwin((*tile).byCodes) }
func distancesByCodesGo(t *tile) { t.distancesTwin(twinRows, (*tile).byCodes) }

func columnByCodesGo(t *tile) {
	t.rows[1] = t.rows[0]
	t.distancesTwin(1, (*tile).byCodes)
}

func (t *tile) distancesTwin(rows int, distances func(t *tile, panel int) twinTile) {
	for p := range t.count {
		dist2 := distances(t, p)
		for r := range rows {
			copy(t.dist2[r*t.stride+p*twinCols:], dist2[r][:])
		}
	}
}

func (t *tile) byCodes(p int) (out twinTile) {
	// One multiplication serves both rows: the second's sums are in the upper 32 bits.
	var s0, s1, s2, s3 int64
	panel, xs, ys := bytesIn(t.panels[p*twinCols*t.dims:]), bytesIn(t.rows[0][1:]), bytesIn(t.rows[1][1:])
	for word := range t.dims {
		x, y, b := (*[wordCodes]byte)(xs[wordCodes*word:]), (*[wordCodes]byte)(ys[wordCodes*word:]), (*[twinCols * wordCodes]byte)(panel[twinCols*wordCodes*word:])
		for i := range wordCodes {
			both := int64(int8(x[i])) + int64(int8(y[i]))<<32
			s0, s1 = s0+both*int64(int8(b[i])), s1+both*int64(int8(b[4+i]))
			s2, s3 = s2+both*int64(int8(b[8+i])), s3+both*int64(int8(b[12+i]))
		}
	}
	for c, sums := range [...]int64{s0, s1, s2, s3} {
		for r, dot := range [...]int32{int32(sums), int32((sums + 1<<31) >> 32)} {
			out[r][c] = float32(float32(dot) * float32(t.scale[p*twinCols+c]*t.rowScale[r]))
		}
	}
	return t.expand(p, out)
}

func extentGo(r *rounding, x []float32) {
	r.squares, r.largest = [wordCodes]float32{}, [wordCodes]float32{}
	for i, v := range x {
		square := float32(v * v)
		r.squares[i%wordCodes] += square
		r.largest[i%wordCodes] = max(r.largest[i%wordCodes], square)
	}
}

func roundGo(r *rounding, x []float32, codes []byte) {
	r.squares, r.errors = [wordCodes]float32{}, [wordCodes]float32{}
	for i, v := range x {
		v = float32(v * r.factor)
		shifted := v + r.shift
		code := shifted - r.shift
		codes[i] = byte(math.Float32bits(shifted))
		r.squares[i%wordCodes] += code * code
		r.errors[i%wordCodes] += (v - code) * (v - code)
	}
}
