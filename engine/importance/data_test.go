package importance

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/x448/float16"
	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func column(n int, f func(i int) float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = f(i)
	}
	return x
}

func normals(rng *rand.Rand, m, n int) [][]float64 {
	columns := make([][]float64, m)
	for j := range columns {
		columns[j] = column(n, func(int) float64 { return rng.NormFloat64() })
	}
	return columns
}

// clip is a set of CLIP image embeddings, as the tests see it.
type clip struct {
	images           [][]float64
	concepts, scores [][]float64 // cosines, a column for each
}

func loadCLIP(t *testing.T, name string) clip {
	c := clip{images: readVectors(t, name+"/images.npy")}
	cosines := func(bank string) (columns [][]float64) {
		for _, v := range readVectors(t, name+"/"+bank+".npy") {
			columns = append(columns, column(len(c.images), func(i int) float64 {
				return floats.Dot(v, c.images[i]) / math.Sqrt(floats.Dot(v, v)*floats.Dot(c.images[i], c.images[i]))
			}))
		}
		return columns
	}
	c.concepts, c.scores = cosines("concepts"), cosines("classes")
	return c
}

func readVectors(t *testing.T, name string) [][]float64 {
	data := must(os.ReadFile(testenv.Shared(t, name)))
	header := must(npy.NewReader(bytes.NewReader(data))).Header.Descr
	n := header.Shape[0] * header.Shape[1]
	wide := column(n, func(i int) float64 {
		if len(data) < 4*n {
			return float64(float16.Frombits(binary.LittleEndian.Uint16(data[len(data)-2*(n-i):])).Float32())
		}
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data[len(data)-4*(n-i):])))
	})
	return slices.Collect(slices.Chunk(wide, header.Shape[1]))
}

// defaultRows are the first 10 of 100 prototypes and the first 10 criticisms.
func (c clip) defaultRows(t *testing.T) (rows []int) {
	x := gram.Matrix{Dims: len(c.images[0])}
	for _, v := range c.images {
		for k := range v {
			x.Data = append(x.Data, float32(v[k]-c.images[0][k]))
		}
	}
	gamma, _ := gram.MedianGamma(x.Slice(0, 1000))
	settings := critic.Settings{Kernel: gram.Kernel{Gamma: gamma}, Prototypes: 100, Regularizer: critic.LogDet, LogDetWeight: 1}
	picks := must(critic.Select(t.Context(), critic.Rows{Vectors: x}, settings, 10, 1))
	for _, p := range slices.Concat(picks.Prototypes[:10], picks.Criticisms) {
		rows = append(rows, int(p.Row))
	}
	return rows
}

// softmax turns the cosines into probabilities, most of them saturated.
func (c clip) softmax() clip {
	probabilities := make([][]float64, len(c.scores))
	for k := range probabilities {
		probabilities[k] = column(len(c.images), func(i int) float64 {
			total := 0.0
			for _, other := range c.scores {
				total += math.Exp(100 * (other[i] - c.scores[k][i]))
			}
			return 1 / total
		})
	}
	c.scores = probabilities
	return c
}

// questions returns n of a test, cycling through the classes or the rows.
func (c clip) questions(test Test, rows []int, n int) []Question {
	questions := make([]Question, n)
	for i := range questions {
		questions[i] = Question{Test: test, Score: c.scores[i%len(c.scores)]}
		if test == Local {
			row := rows[i%len(rows)]
			predicted := floats.MaxIdx(column(len(c.scores), func(k int) float64 { return c.scores[k][row] }))
			questions[i] = Question{Test: test, Score: c.scores[predicted], Row: row, SubsetSize: 2}
		}
	}
	return questions
}
