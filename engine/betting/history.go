package betting

import (
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

// A history holds the weighted past values of one variable, in the units of its
// scale, in order to sum kernels over them.
//
// The kernel is smooth, so a value near the centre is spread over 16 fixed nodes,
// with the weights that interpolate it. The rare value beyond their reach gets a
// place of its own after them. A bet then costs about the same however long the
// game has lasted. The approximation touches only the past, so it cannot make the
// game unfair.
type history struct {
	used    int
	places  []float32 // padded to whole vectors, like the two below
	weights []float32
	result  []float32      // of the latest kernel
	spread  [nodes]float32 // of the latest value
}

const nodes = len(lanes.Nodes)

// newHistory makes room for so many places beside the nodes. More only cost allocations.
func newHistory(room int) *history {
	room += nodes + lanes.Step
	h := &history{used: nodes, places: make([]float32, 0, room), weights: make([]float32, 0, room), result: make([]float32, 0, room)}
	h.grow()
	copy(h.places, lanes.Nodes[:])
	return h
}

func (h *history) grow() {
	var zeros [lanes.Step]float32
	h.places = append(h.places, zeros[:]...)
	h.weights = append(h.weights, zeros[:]...)
	h.result = append(h.result, zeros[:]...)
}

func withinReach(x float32) bool { return -lanes.Reach <= x && x <= lanes.Reach }

func (h *history) add(x, weight float32) {
	if withinReach(x) {
		h.addToNodes(x, weight)
	} else {
		h.addPlace(x, weight)
	}
}

func (h *history) addToNodes(x, weight float32) {
	lanes.Interpolate(&h.spread, x)
	lanes.AddScaled(h.weights[:nodes], h.spread[:], weight)
}

func (h *history) addPlace(x, weight float32) {
	if h.used == len(h.places) {
		h.grow()
	}
	h.places[h.used], h.weights[h.used] = x, weight
	h.used++
}

// contrast returns k(u, x) - k(v, x) at each place x. Every statistic is linear
// in a contrast, which makes it exactly antisymmetric: rounding cannot favour the
// bettor, and u = v gives exactly 0.
func (h *history) contrast(u, v float32) []float32 {
	lanes.Contrast(h.result, h.places, u, v)
	return h.result
}

// sum adds up, over the past values, a function given at each place.
func (h *history) sum(f []float32) float64 { return float64(lanes.Dot(f, h.weights)) }

// pairs is the history of two variables, in order to sum products of their
// kernels. A pair with a value out of reach takes the same place in both histories.
type pairs struct {
	y, z  *history
	joint [nodes][nodes]float32 // the weight on each pair of nodes
}

func (p *pairs) add(y, z float32) {
	if !withinReach(y) || !withinReach(z) {
		p.addPlace(y, z, 1)
		return
	}
	p.y.addToNodes(y, 1)
	p.z.addToNodes(z, 1)
	lanes.AddOuter(&p.joint, &p.y.spread, &p.z.spread)
}

func (p *pairs) addPlace(y, z, weight float32) {
	p.y.addPlace(y, weight)
	p.z.addPlace(z, weight)
}

// sum adds up f(y)·g(z) over the past pairs, given f and g at each place. It overwrites f.
func (p *pairs) sum(f, g []float32) float64 {
	sum := float64(lanes.Bilinear(&p.joint, (*[nodes]float32)(f), (*[nodes]float32)(g)))
	if f = f[nodes:]; len(f) > 0 {
		simd.Multiply(f, f, g[nodes:])
		sum += float64(lanes.Dot(f, p.y.weights[nodes:]))
	}
	return sum
}
