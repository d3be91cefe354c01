package drift

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/embaudit/embaudit/engine/gram"
)

const (
	// sketchDims is the most coordinates in a sketch, and wideDims the most that
	// are compared when there are no sketches.
	sketchDims, wideDims = 128, 512
	scaleBytes           = 4
)

// Sketches are vectors in at most 132 bytes each: folded into 128 coordinates,
// which keeps their distances to about 6%, and rounded to 8 bits. A sketch
// depends on its vector alone, and the format will not change, so it can be stored.
type Sketches []byte

// SketchBytes returns the size of the sketch of one vector of that width.
func SketchBytes(dims int) int { return scaleBytes + min(dims, sketchDims) }

// Sketch returns the sketches of the rows.
func Sketch(rows gram.Matrix) Sketches {
	f := newFold(rows.Dims, sketchDims)
	all, folded := make(Sketches, 0, rows.Len()*SketchBytes(rows.Dims)), make([]float32, f.width)
	for i := range rows.Len() {
		f.apply(folded, rows.Row(i))
		all = appendRounded(all, folded)
	}
	return all
}

// appendRounded appends the step between levels, and each coordinate's level.
func appendRounded(to Sketches, x []float32) Sketches {
	var largest float32
	for _, v := range x {
		largest = max(largest, v, -v)
	}
	step := max(largest/127, math.SmallestNonzeroFloat32)
	to = binary.LittleEndian.AppendUint32(to, math.Float32bits(step))
	for _, v := range x {
		to = append(to, byte(int8(min(max(math.RoundToEven(float64(v/step)), -127), 127))))
	}
	return to
}

// expand sets x to the coordinates of sketch i, and returns its step.
func (s Sketches) expand(x []float32, i int) (step float32) {
	s = s[i*(scaleBytes+len(x)):]
	step = math.Float32frombits(binary.LittleEndian.Uint32(s))
	for d, level := range s[scaleBytes:][:len(x)] {
		x[d] = step * float32(int8(level))
	}
	return step
}

// A fold is a count sketch: it adds each coordinate, with a fixed random sign,
// to one of fewer. A vector that is narrow enough stays as it is.
type fold struct {
	width int
	to    []int32
	sign  []float32
}

func newFold(dims, width int) fold {
	f := fold{width: min(dims, width)}
	if dims <= width {
		return f
	}
	// Each run of width coordinates is spread over all of the narrow ones, in an order of its own.
	// Only the generator's raw output is used, since that is the same in every version of Go.
	source := rand.NewPCG(0x736b65746368, uint64(width))
	f.to, f.sign = make([]int32, (dims+width-1)/width*width), make([]float32, dims)
	for d := range f.to {
		place := d % width
		other := d - int(source.Uint64()%uint64(place+1))
		f.to[d], f.to[other] = f.to[other], int32(place)
	}
	for d := range f.sign {
		f.sign[d] = float32(source.Uint64()>>63)*2 - 1
	}
	return f
}

func (f fold) apply(out, x []float32) {
	if f.to == nil {
		copy(out, x)
		return
	}
	clear(out)
	to, sign := f.to[:len(x)], f.sign[:len(x)]
	for d, v := range x {
		out[to[d]] += sign[d] * v
	}
}
