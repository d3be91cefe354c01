package simd

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
)

// Points are vectors, whole or as codes, any of which can become the rows or the columns of tiles.
type Points struct {
	probes  Probes // whole vectors have only their words, padded with zeros
	rounded bool
	kernels *kernels
	len     int

	width, stretch int // in words: of a vector, and of what follows each starting word
}

// NewPoints returns no points yet, with room for so many.
func NewPoints(dims int, rounded bool, room int) *Points {
	p := &Points{rounded: rounded, kernels: current(), width: (dims + turnWords - 1) / turnWords * turnWords}
	p.probes = Probes{Dims: dims, stride: p.width}
	if rounded {
		p.kernels, p.width = currentForCodes(), wordsOf(dims)
		if p.stretch = max(p.width, 1); p.kernels.halves {
			p.stretch = stretchWords
		}
		p.probes.stride = p.width + (p.width+p.stretch-1)/p.stretch
		p.probes.Measures = Measures{make([]float32, 0, room), make([]float32, 0, room), make([]float32, 0, room)}
	}
	p.probes.words = make([]float32, 0, room*p.probes.stride)
	return p
}

// Reset removes the points, and keeps their memory.
func (p *Points) Reset() {
	q := &p.probes
	p.len, q.words, q.Measures = 0, q.words[:0], Measures{q.Norm2[:0], q.Scale[:0], q.Moved[:0]}
}

// Len returns the number of points.
func (p *Points) Len() int { return p.len }

// Dims returns their width.
func (p *Points) Dims() int { return p.probes.Dims }

// Rounded reports whether they are codes.
func (p *Points) Rounded() bool { return p.rounded }

// Rounding returns a bound on how far rounding moved point i, and its length. Both are 0 for a whole vector.
func (p *Points) Rounding(i int) (moved, length float32) {
	if !p.rounded {
		return 0, 0
	}
	return p.probes.Moved[i], float32(math.Sqrt(float64(p.probes.Norm2[i])))
}

func (p *Points) row(i int32) []float32 {
	return p.probes.words[int(i)*p.probes.stride:][:p.probes.stride]
}

// grow adds a point, and returns its words for the caller to set.
func (p *Points) grow() []float32 {
	q := &p.probes
	q.words = slices.Grow(q.words, q.stride)[:len(q.words)+q.stride]
	if p.len++; p.rounded {
		q.Measures = Measures{append(q.Norm2, 0), append(q.Scale, 0), append(q.Moved, 0)}
	}
	return p.row(int32(p.len - 1))
}

// stretches yields the starting word and the codes of each stretch of a point's words.
func (p *Points) stretches(words []float32) iter.Seq2[[]byte, []byte] {
	return func(yield func(start, codes []byte) bool) {
		for stretch := range slices.Chunk(bytesIn(words), wordCodes*(1+p.stretch)) {
			if !yield(stretch[:wordCodes], stretch[wordCodes:]) {
				return
			}
		}
	}
}

func (p *Points) setCodes(words []float32, all []byte) {
	for start, codes := range p.stretches(words) {
		all = all[copy(codes, all):]
		binary.LittleEndian.PutUint32(start, p.kernels.start(codes))
	}
}

// Add adds the row-major vectors.
func (p *Points) Add(vectors []float32) {
	r, buffer, codes := new(rounding), make([]float32, wordCodes*p.width), make([]byte, wordCodes*p.width)
	for x := range slices.Chunk(vectors, max(p.Dims(), 1)) {
		words := p.grow()
		if !p.rounded {
			clear(words[copy(words, x):])
			continue
		}
		p.probes.encode(p.kernels, r, p.len-1, padded(x, buffer), codes, 0)
		p.setCodes(words, codes)
	}
}

// Reorder makes point i the one that was at order[i], which must name each once. It needs no second copy of them.
func (p *Points) Reorder(order []int32) {
	placed, first := make([]bool, p.len), make([]float32, p.probes.stride)
	for start := range int32(p.len) {
		for i := start; !placed[i]; i = order[i] {
			if placed[i] = true; i == start {
				copy(first, p.row(i))
			}
			if order[i] == start {
				copy(p.row(i), first)
			} else {
				copy(p.row(i), p.row(order[i]))
			}
		}
	}
	for _, measure := range [...][]float32{p.probes.Norm2, p.probes.Scale, p.probes.Moved} {
		before := slices.Clone(measure)
		for i := range measure {
			measure[i] = before[order[i]]
		}
	}
}

// PointSize returns the bytes that [Points.Append] writes.
func PointSize(dims int, rounded bool) int {
	if rounded {
		return 8 + wordCodes*wordsOf(dims)
	}
	return 4 * dims
}

// Append appends point i in a form that any CPU can read.
func (p *Points) Append(data []byte, i int32) []byte {
	if !p.rounded {
		return append(data, bytesIn(p.row(i)[:p.Dims()])...)
	}
	data = binary.LittleEndian.AppendUint32(data, math.Float32bits(p.probes.Norm2[i]))
	data = binary.LittleEndian.AppendUint32(data, math.Float32bits(p.probes.Scale[i]))
	for _, codes := range p.stretches(p.row(i)) {
		data = append(data, codes...)
	}
	return data
}

// AddAppended adds the point that [Points.Append] wrote. How far rounding moved it is not known.
func (p *Points) AddAppended(data []byte) {
	words := p.grow()
	if !p.rounded {
		clear(words[copy(bytesIn(words), data)/4:])
		return
	}
	p.probes.Norm2[p.len-1] = math.Float32frombits(binary.LittleEndian.Uint32(data))
	p.probes.Scale[p.len-1] = math.Float32frombits(binary.LittleEndian.Uint32(data[4:]))
	p.setCodes(words, data[8:])
}

// AddTo adds point i, as it is after any rounding, to the sums.
func (p *Points) AddTo(sums []float64, i int32) {
	if !p.rounded {
		for d, x := range p.row(i)[:len(sums)] {
			sums[d] += float64(x)
		}
		return
	}
	scale := float64(p.probes.Scale[i])
	for _, codes := range p.stretches(p.row(i)) {
		some := sums[:min(len(sums), len(codes))]
		for d, code := range codes[:len(some)] {
			some[d] += scale * float64(int8(code))
		}
		sums = sums[len(some):]
	}
}

// copyColumn sets the words of a panel's column to point i, but for any offset of its codes.
func (p *Points) copyColumn(words []float32, i int32) {
	row := p.row(i)
	if !p.rounded {
		copy(words, row)
		return
	}
	for len(words) > 0 {
		n := copy(words, row[1:min(1+p.stretch, len(row))])
		words, row = words[n:], row[1+n:]
	}
}
