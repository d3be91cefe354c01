package simd

import "math"

const (
	maxLanes = 16

	// Kernel values are lowered by 2^-cutoff, so that they reach exactly 0
	// without passing through the denormals, which many CPUs handle slowly.
	cutoff = 64
	// Adding rounder to t leaves round(t)+127, the exponent field of
	// 2^round(t), in the low bits of the sum.
	rounder = 3<<22 + 127
)

// 1 + c1·f + ... + c5·f⁵ is the minimax fit to 2^f on [-1/2, 1/2] that is exact at 0.
const c1, c2, c3, c4, c5 = 0.693146978, 0.240222421, 0.0555073374, 0.0096715127, 0.00132647273

// A splat is a constant in every lane of the widest register.
type splat [maxLanes]float32

// A Decay is the function exp(-γ·d²) of a squared distance d², in the form that
// the kernels read. Its values are exactly 1 at d² <= 0, and 0 below 2⁻⁶⁴.
type Decay struct {
	near  splat // smaller squared distances all give 1
	scale splat // -γ·log₂e

	far, rounder, floor, minusTwo splat
	poly                          [6]splat
}

// Reset sets γ, which must not be negative.
func (d *Decay) Reset(gamma float64) {
	const smallestNormal = 0x1p-126
	scale := min(gamma*math.Log2E, math.MaxFloat32)
	near := 0x1p-30 / scale
	if scale < smallestNormal {
		scale, near = 0, 0
	}
	if near < smallestNormal {
		near = 0
	}
	if d.minusTwo[0] != 0 && d.scale[0] == float32(-scale) && d.near[0] == float32(near) {
		return
	}
	for i := range maxLanes {
		d.near[i], d.scale[i] = float32(near), float32(-scale)
		d.far[i], d.rounder[i], d.floor[i], d.minusTwo[i] = -cutoff, rounder, -1.0/(1<<cutoff), -2
		for j, c := range [...]float32{1, c1, c2, c3, c4, c5} {
			d.poly[j][i] = c
		}
	}
}

// at is the Go twin of the generator's decay.
func (d *Decay) at(dist2 float32) float32 {
	if dist2 < d.near[0] {
		return 1
	}
	t := float32(dist2 * d.scale[0])
	if t < -cutoff {
		return 0
	}
	r := t + rounder
	f := t - (r - rounder)
	p := 1 + f*(c1+f*(c2+f*(c3+f*(c4+f*c5))))
	return p*math.Float32frombits(math.Float32bits(r)<<23) + d.floor[0]
}
