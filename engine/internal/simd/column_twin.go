package simd

func distancesGo(x, rows, dist2 []float32) {
	for j := range dist2 {
		y := rows[j*len(x):][:len(x)]
		var s0, s1, s2, s3 float32
		i := 0
		for ; i+4 <= len(x); i += 4 {
			a, b := (*[4]float32)(x[i:]), (*[4]float32)(y[i:])
			d0, d1, d2, d3 := a[0]-b[0], a[1]-b[1], a[2]-b[2], a[3]-b[3]
			s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
		}
		for ; i < len(x); i++ {
			d := x[i] - y[i]
			s0 += d * d
		}
		dist2[j] = (s0 + s1) + (s2 + s3)
	}
}

func expGo(d *Decay, v []float32) {
	for i, dist2 := range v {
		v[i] = d.at(dist2)
	}
}

func accumulateGo(sums []float64, k []float32) (largest float32) {
	for i, v := range k {
		sums[i] += float64(v)
		if v > largest {
			largest = v
		}
	}
	return largest
}

func maxGainGo(means, sums []float64, w, least float64) float64 {
	best := least
	for i, mean := range means {
		if gain := Gain(mean, sums[i], w); gain > best {
			best = gain
		}
	}
	return best
}
