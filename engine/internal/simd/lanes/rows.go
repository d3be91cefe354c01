package lanes

// Width is the number of variables in a row of [AddHingeSums].
const Width = 8

// BlockRows is the number of rows that [AddHingeSums] picks from.
const BlockRows = 512

// A Mask has a bit for each row of a block.
type Mask = [BlockRows / 64]uint64

// Above sets the bits of the rows in which x exceeds the knot, and clears the others.
func Above(bits *Mask, x *[BlockRows]float32, knot float32) {
	if vectored(Step) > 0 {
		aboveAVX2(bits, x, knot)
		return
	}
	clear(bits[:])
	for i, v := range x {
		var bit uint64
		if v > knot {
			bit = 1
		}
		bits[i/64] |= bit << (i % 64)
	}
}

// AddHingeSums goes through the picked rows, which are below [BlockRows]. Each
// variable x of row i has four features f: x, and max(x-knot, 0) at its three
// knots. It adds f to out[0] and u[i]·f to out[1].
func AddHingeSums(out *[2][4][Width]float64, picks []uint16, rows *[BlockRows][Width]float32, u *[BlockRows]float32, knots *[3][Width]float32) {
	if len(picks) > 0 && vectored(Step) > 0 {
		addHingeSumsAVX2(out, picks, &rows[0], &u[0], knots)
		return
	}
	for c := range Width {
		var s0, s1, s2, s3, w0, w1, w2, w3 float32
		for _, i := range picks {
			x, w := rows[i][c], u[i]
			a, b, d := max(x-knots[0][c], 0), max(x-knots[1][c], 0), max(x-knots[2][c], 0)
			s0, s1, s2, s3 = s0+x, s1+a, s2+b, s3+d
			w0, w1, w2, w3 = w0+w*x, w1+w*a, w2+w*b, w3+w*d
		}
		for k, sum := range [...]float32{s0, s1, s2, s3, w0, w1, w2, w3} {
			out[k/4][k%4][c] += float64(sum)
		}
	}
}
