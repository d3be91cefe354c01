package simd

// Peak runs a bare loop of multiply-adds at the active path's vector width, as
// the limit that benchmarks hold the tiles against. It returns the number of
// floating-point operations: some milliseconds' worth.
func Peak() (flops float64) {
	const steps = 1 << 20
	k := current()
	k.peak(steps)
	return 2 * steps * float64(k.rows*k.cols)
}

// PeakOfCodes is [Peak] for the instructions that multiply and add codes.
func PeakOfCodes() (operations float64) {
	const steps = 1 << 20
	k := currentForCodes()
	k.peakOfCodes(steps)
	return 2 * wordCodes * steps * float64(k.rows*k.cols)
}

// Read returns the sum of x, whose length is a multiple of 64. It is the plain
// read that benchmarks hold the greedy pass against.
func Read(x []float32) float32 { return current().read(x) }

// peakSink keeps the compiler from dropping the twin's loop.
var peakSink [2 + twinRows*twinCols]float32

func peakGo(steps int) {
	s := &peakSink
	a, b, x0, x1, x2, x3, y0, y1, y2, y3 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], s[8], s[9]
	for range steps {
		x0, x1, x2, x3 = x0*a+b, x1*a+b, x2*a+b, x3*a+b
		y0, y1, y2, y3 = y0*a+b, y1*a+b, y2*a+b, y3*a+b
	}
	if sum := x0 + x1 + x2 + x3 + y0 + y1 + y2 + y3; sum != 0 {
		s[0] = sum
	}
}

func peakOfCodesGo(steps int) {
	a, x0, x1, x2, x3 := int32(peakSink[0]), int32(1), int32(2), int32(3), int32(4)
	for range steps * wordCodes * twinRows {
		x0, x1, x2, x3 = x0*a+1, x1*a+1, x2*a+1, x3*a+1
	}
	if x0+x1+x2+x3 == 0 {
		peakSink[0] = 1
	}
}

func readGo(x []float32) float32 {
	var s0, s1, s2, s3 float32
	for ; len(x) >= 4; x = x[4:] {
		s0, s1, s2, s3 = s0+x[0], s1+x[1], s2+x[2], s3+x[3]
	}
	return s0 + s1 + s2 + s3
}
