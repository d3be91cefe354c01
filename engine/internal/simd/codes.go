package simd

import (
	"math"
	"slices"
	"unsafe"
)

// A vector is rounded to a scale times small integers, its codes. Four codes make a
// word, which takes the place of one float32 in the tiles. Products of codes
// are exact.
//
// Their limits come from AVX2. It multiplies unsigned by signed bytes, adds
// adjacent products with saturation, and is twice as fast if the sums stay in
// int16, one for each half of a word. So a panel's codes are stored plus maxCode,
// and a row's sums start from the value that cancels this. They may wrap around on
// the way: at the end of a stretch, the Cauchy-Schwarz inequality has them in range.
const (
	wordCodes    = 4
	stretchWords = 64
	turnWords    = 8 // vectors are padded to a multiple of this

	maxCode = 90 // 2·(2·maxCode)·maxCode < 2¹⁵
	// maxHalf bounds the length of the codes that meet in one int16, before
	// rounding adds up to √128/2 to it: (maxHalf + 5.7)² < 2¹⁵.
	maxHalf = 175
	// A vector whose squares are all below this counts as zero, as they may be denormal.
	leastSquare = 1e-30
)

// A rounding is the argument of the kernels extent and round, which take whole
// turns of words. Element i of a result is about the values at i modulo 4.
type rounding struct {
	factor, shift float32
	squares       [wordCodes]float32 // summed: of the values by extent, and of their codes by round
	largest       [wordCodes]float32 // of the values' squares, by extent
	errors        [wordCodes]float32 // the squares of factor·value - code, summed by round
}

func total(v [wordCodes]float32) float64 {
	return float64(v[0]) + float64(v[1]) + float64(v[2]) + float64(v[3])
}

func wordsOf(dims int) int {
	const turn = turnWords * wordCodes
	return (dims + turn - 1) / turn * turnWords
}

// Measures has what is known of each rounded vector, beside its codes.
type Measures struct {
	Norm2 []float32 // the squared length, which rounding keeps
	Scale []float32
	Moved []float32 // a bound on the distance from the vector to its rounded form
}

// encode rounds x, which has whole turns of words, and makes it vector i.
func (m Measures) encode(k *kernels, r *rounding, i int, x []float32, codes []byte, offset int) {
	var norm2 float64
	var largest, half float32
	for stretch := range slices.Chunk(x, stretchWords*wordCodes) {
		k.extent(r, stretch)
		norm2 += total(r.squares)
		largest = max(largest, r.largest[0], r.largest[1], r.largest[2], r.largest[3])
		half = max(half, r.squares[0]+r.squares[1], r.squares[2]+r.squares[3])
	}
	// Adding the shift rounds a value, and leaves its code plus the offset in the lowest byte.
	r.factor, r.shift = 0, float32(3<<22+offset)
	if largest >= leastSquare {
		r.factor = float32(math.Sqrt(min(maxCode*maxCode/float64(largest), maxHalf*maxHalf/float64(half))))
	}
	k.round(r, x, codes)
	length := math.Sqrt(norm2)
	if r.factor == 0 {
		m.Norm2[i], m.Scale[i], m.Moved[i] = 0, 0, float32(length)
		return
	}
	// The codes are off by an angle whose sine is at most this. The chord is a little longer.
	sine := math.Sqrt(total(r.errors)) / float64(r.factor) / length
	m.Norm2[i], m.Scale[i], m.Moved[i] = float32(norm2), float32(length/math.Sqrt(total(r.squares))), float32(length*sine*(1+sine))
}

// padded returns x with zeros up to the length of buffer, which holds it if need be.
func padded(x, buffer []float32) []float32 {
	if len(x) == len(buffer) {
		return x
	}
	copy(buffer, x)
	return buffer
}

func floatsIn(b []byte) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/4)
}

func bytesIn(words []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

// Codes are rounded vectors, packed as the columns of tiles. Their layout depends on the path.
type Codes struct {
	Measures
	Dims int

	kernels *kernels
	words   int
	panels  []float32
}

func (k *kernels) wholePanels(n int) int { return (n + k.cols - 1) / k.cols * k.cols }

func (k *kernels) offset() int {
	if k.unsigned {
		return maxCode
	}
	return 0
}

// CodesSize returns the bytes that so many rounded vectors take.
func CodesSize(n, dims int) int { return 4 * currentForCodes().wholePanels(n) * (wordsOf(dims) + 3) }

// CodesIn returns the codes that lie in [CodesSize] bytes, or will after Fill or Copy.
func CodesIn(memory []byte, dims int) *Codes {
	all, words := floatsIn(memory), wordsOf(dims)
	n := len(all) / (words + 3)
	rest := all[n*words:]
	return &Codes{Measures{rest[:n], rest[n : 2*n], rest[2*n:]}, dims, currentForCodes(), words, all[:n*words]}
}

// column returns the panels from the first word of vector j on. Its next is a panel's width away.
func (c *Codes) column(j int) []float32 {
	cols := c.kernels.cols
	return c.panels[j/cols*cols*c.words+j%cols:]
}

// Fill rounds the row-major vectors.
func (c *Codes) Fill(vectors []float32) {
	k, r := c.kernels, new(rounding)
	buffer, four := make([]float32, wordCodes*c.words), make([]float32, 4*c.words)
	for j := range c.Scale {
		if len(vectors) == 0 {
			clear(buffer)
		}
		n := min(c.Dims, len(vectors))
		c.encode(k, r, j, padded(vectors[:n], buffer), bytesIn(four[j%4*c.words:][:c.words]), k.offset())
		if vectors = vectors[n:]; j%4 == 3 {
			k.transpose(c.column(j-3), four, c.words, c.words)
		}
	}
}

// Copy sets vector i to vector j of from.
func (c *Codes) Copy(i int, from *Codes, j int) {
	c.Norm2[i], c.Scale[i], c.Moved[i] = from.Norm2[j], from.Scale[j], from.Moved[j]
	to, words, cols := c.column(i), from.column(j), c.kernels.cols
	for at := 0; at < c.words*cols; at += cols {
		to[at] = words[at]
	}
}

// Vector sets x to the rounded form of vector j.
func (c *Codes) Vector(j int, x []float32) {
	codes, stride, offset := bytesIn(c.column(j)), uint(wordCodes*c.kernels.cols), byte(c.kernels.offset())
	scale := c.Scale[j]
	for i := range uint(len(x)) {
		x[i] = scale * float32(int8(codes[i/wordCodes*stride+i%wordCodes]-offset))
	}
}

// Probes are rounded vectors, as the rows of tiles. Each is its signed codes, with
// the word that its sums start from before each stretch.
type Probes struct {
	Measures
	Dims int

	stride int
	words  []float32
}

// NewProbes rounds the row-major vectors.
func NewProbes(vectors []float32, dims int) Probes {
	p := NewPoints(dims, true, len(vectors)/max(dims, 1))
	p.Add(vectors)
	return p.probes
}

// start returns the word that cancels what the panels' offset adds to their products with these codes.
func (k *kernels) start(codes []byte) uint32 {
	const evenBytes = 0x00ff00ff00ff00ff
	low, high := -128*len(codes)/2, -128*len(codes)/2
	for all := unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(codes))), len(codes)/8); len(all) > 0; {
		some, sums := all[:min(len(all), 128)], uint64(0) // as many as 16 bits can add up
		for _, eight := range some {
			unsigned := eight ^ (128 * eachByte)
			sums += unsigned&evenBytes + unsigned>>8&evenBytes
		}
		low, high, all = low+int(uint16(sums))+int(uint16(sums>>32)), high+int(uint16(sums>>16))+int(sums>>48), all[len(some):]
	}
	if low, high = -k.offset()*low, -k.offset()*high; k.halves {
		return uint32(uint16(low)) | uint32(high)<<16
	}
	return uint32(low + high)
}

// eachByte times a byte repeats it.
const eachByte = 0x0101010101010101

// Len returns the number of probes.
func (p Probes) Len() int { return len(p.Scale) }

// Slice returns probes i up to j.
func (p Probes) Slice(i, j int) Probes {
	return Probes{Measures{p.Norm2[i:j], p.Scale[i:j], p.Moved[i:j]}, p.Dims, p.stride, p.words[i*p.stride : j*p.stride]}
}

// Join returns the probes followed by more.
func (p Probes) Join(more Probes) Probes {
	m := Measures{append(p.Norm2, more.Norm2...), append(p.Scale, more.Scale...), append(p.Moved, more.Moved...)}
	return Probes{m, more.Dims, more.stride, append(p.words, more.words...)}
}
