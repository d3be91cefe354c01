package lanes

import "math"

// Reach is the half-width of the interval that [Nodes] span. Within it, the
// polynomial through the values of 2^-(x-u)² at the nodes errs by under 1e-6,
// whatever u is.
const Reach = 1.75

// Nodes are the Chebyshev points of [-Reach, Reach]. They must not be changed.
var Nodes, barycentric = func() (nodes, weights [Step]float32) {
	for i := range nodes {
		sin, cos := math.Sincos(math.Pi * (float64(i) + 0.5) / Step)
		nodes[i], weights[i] = float32(Reach*cos), float32(sin)*float32(1-i%2*2)
	}
	return nodes, weights
}()

// Interpolate sets out to the weights for which f(x) ≈ Σ out[i]·f(Nodes[i]).
func Interpolate(out *[Step]float32, x float32) {
	if vectored(Step) > 0 {
		interpolateAVX2(out, &Nodes, &barycentric, x)
		return
	}
	const nudge = 1e-20 // in place of a division by 0 at a node
	var sum float32
	for i := range out {
		out[i] = barycentric[i] / (x - Nodes[i] + nudge)
		sum += out[i]
	}
	for i := range out {
		out[i] /= sum
	}
}

// AddOuter adds a[i]·b[j] to m[i][j].
func AddOuter(m *[Step][Step]float32, a, b *[Step]float32) {
	if vectored(Step) > 0 {
		addOuterAVX2(m, a, b)
		return
	}
	for i := range m {
		AddScaled(m[i][:], b[:], a[i])
	}
}

// Bilinear returns Σ a[i]·m[i][j]·b[j].
func Bilinear(m *[Step][Step]float32, a, b *[Step]float32) (sum float32) {
	if vectored(Step) > 0 {
		return bilinearAVX2(m, a, b)
	}
	for i := range m {
		sum += a[i] * Dot(m[i][:], b[:])
	}
	return sum
}
