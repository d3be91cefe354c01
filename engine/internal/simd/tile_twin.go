package simd

// Eight accumulators and their operands fit in sixteen scalar registers.
const twinRows, twinCols = 2, 4

type twinTile [twinRows][twinCols]float32

func sumByProductsGo(t *tile)    { t.sumTwin((*tile).byProducts) }
func sumByDifferencesGo(t *tile) { t.sumTwin((*tile).byDifferences) }

func (t *tile) sumTwin(distances func(t *tile, panel int) twinTile) {
	clear(t.rowSums[:])
	for p := range t.count {
		for r, row := range distances(t, p) {
			for c, dist2 := range row {
				j, k := p*twinCols+c, t.decay.at(dist2)
				t.rowSums[r] += float64(t.weight[j] * k)
				t.sums[j] += float64(t.rowWeight[r] * k)
			}
		}
	}
}

func distancesByDifferencesGo(t *tile) { t.distancesTwin(twinRows, (*tile).byDifferences) }

func nearestGo(t *tile) {
	for p := range t.count {
		for r, row := range t.byDifferences(p) {
			for c, dist2 := range row {
				if j := p*twinCols + c; dist2 < t.dist2[j] {
					t.dist2[j], t.index[j] = dist2, t.rowIndex[r]
				}
			}
		}
	}
}

func (t *tile) byProducts(p int) twinTile {
	var x0, x1, x2, x3, y0, y1, y2, y3 float32
	panel, ys := t.panels[p*twinCols*t.dims:], t.rows[1][:len(t.rows[0])]
	for i, x := range t.rows[0] {
		y, b := ys[i], (*[twinCols]float32)(panel[i*twinCols:])
		x0, y0 = x0+x*b[0], y0+y*b[0]
		x1, y1 = x1+x*b[1], y1+y*b[1]
		x2, y2 = x2+x*b[2], y2+y*b[2]
		x3, y3 = x3+x*b[3], y3+y*b[3]
	}
	return t.expand(p, twinTile{{x0, x1, x2, x3}, {y0, y1, y2, y3}})
}

// expand turns products into squared distances.
func (t *tile) expand(p int, out twinTile) twinTile {
	for r := range out {
		for c, dot := range out[r] {
			out[r][c] = t.rowNorm2[r] + t.norm2[p*twinCols+c] - 2*dot
		}
	}
	return out
}

func (t *tile) byDifferences(p int) (out twinTile) {
	panel := t.panels[p*twinCols*t.dims:]
	for r := range out {
		var s0, s1, s2, s3 float32
		for i, x := range t.rows[r] {
			b := (*[twinCols]float32)(panel[i*twinCols:])
			d0, d1, d2, d3 := x-b[0], x-b[1], x-b[2], x-b[3]
			s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
		}
		out[r] = [...]float32{s0, s1, s2, s3}
	}
	return out
}

func transposeGo(panel, rows []float32, stride, dims int) {
	for i := range dims {
		for r := range 4 {
			panel[i*twinCols+r] = rows[r*stride+i]
		}
	}
}

func norm2Go(x []float32) (norm2 float64) {
	for _, v := range x {
		norm2 += float64(v) * float64(v)
	}
	return norm2
}
