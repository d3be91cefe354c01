package critic_test

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/x448/float16"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
	"github.com/embaudit/embaudit/internal/testenv"
)

// expected is what the MMD-critic authors' code selects in float64.
type expected struct {
	Gamma      float64
	Prototypes []int64
	MMD2       float64
	Criticisms map[string][]int64
	TestErrors map[string]int `json:"test_errors"`
}

func TestReference(t *testing.T) {
	if testing.Short() {
		t.Skip("too long for an emulator")
	}
	for _, c := range []struct{ set, key, vectors string }{
		{"usps", "global", "train.npy"},
		{"usps", "local", "train.npy"},
		{"pets", "summary", "images.npy"},
	} {
		t.Run(c.set+"/"+c.key, func(t *testing.T) {
			want := readExpected(t, c.set, c.key)
			x := readMatrix(t, c.set+"/"+c.vectors)
			centre := medians(x.Slice(0, 256))
			subtract(x, centre)
			groups := make([]int, x.Len())
			if c.key == "local" {
				groups = readLabels(t, "usps/train.csv")
			}
			simdtest.EachPath(t, func(t *testing.T) {
				if simd.Active() == simd.Generic {
					testenv.Slow(t)
				}
				prototypes := checkPicks(t, byGroup(x, groups), want)
				if c.set == "usps" {
					checkHoldout(t, prototypes, centre, want)
				}
			})
		})
	}
}

func checkPicks(t *testing.T, rows critic.Rows, want expected) []critic.Pick {
	t.Helper()
	s := critic.Settings{Kernel: gram.Kernel{Gamma: want.Gamma}, Prototypes: len(want.Prototypes), LogDetWeight: 1}
	means, meanOfMeans := kernelMeans(t, s.Kernel, rows)
	h := play(critic.NewHistory(s), rows, means, 1000, s.Prototypes)
	if got := numbers(h.Picks()); !slices.Equal(got, want.Prototypes) {
		t.Fatalf("prototypes\n got %v\nwant %v", got, want.Prototypes)
	}
	if got := h.MMD2(meanOfMeans)[s.Prototypes-1]; math.Abs(got/want.MMD2-1) > 1e-5 {
		t.Errorf("MMD² = %v, want %v", got, want.MMD2)
	}
	for name, regularizer := range regularizers {
		s.Regularizer = regularizer
		resumed := critic.NewHistory(s)
		for _, p := range h.Picks() {
			resumed.Add(p)
		}
		play(resumed, rows, means, 1000, len(want.Criticisms[name]))
		if got := numbers(resumed.Picks()[s.Prototypes:]); !slices.Equal(got, want.Criticisms[name]) {
			t.Errorf("%s criticisms\n got %v\nwant %v", name, got, want.Criticisms[name])
		}
	}
	return h.Picks()
}

func checkHoldout(t *testing.T, prototypes []critic.Pick, centre []float32, want expected) {
	t.Helper()
	labels, testLabels := readLabels(t, "usps/train.csv"), readLabels(t, "usps/test.csv")
	test := readMatrix(t, "usps/test.npy")
	subtract(test, centre)
	centres := gram.Matrix{Dims: test.Dims}
	for _, p := range prototypes {
		centres.Data = append(centres.Data, p.Vector...)
	}
	for key, wantErrors := range want.TestErrors {
		m, err := strconv.Atoi(key)
		must(t, err)
		index := make([]int32, test.Len())
		must(t, gram.Nearest(t.Context(), centres.Slice(0, m), test, index, make([]float32, test.Len())))
		wrong := 0
		for j, i := range index {
			if labels[prototypes[i].Row] != testLabels[j] {
				wrong++
			}
		}
		if wrong != wantErrors {
			t.Errorf("%d prototypes misclassify %d digits, want %d", m, wrong, wantErrors)
		}
	}
}

// medians is the centre that the pipeline takes from its first rows.
func medians(x gram.Matrix) []float32 {
	centre, column := make([]float32, x.Dims), make([]float32, x.Len())
	for c := range centre {
		for i := range column {
			column[i] = x.Row(i)[c]
		}
		slices.Sort(column)
		centre[c] = column[len(column)/2]
	}
	return centre
}

func subtract(x gram.Matrix, centre []float32) {
	for i := range x.Data {
		x.Data[i] -= centre[i%x.Dims]
	}
}

func readExpected(t *testing.T, set, key string) (want expected) {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, set+"/expected.json"))
	must(t, err)
	var sections map[string]json.RawMessage
	must(t, json.Unmarshal(data, &sections))
	must(t, json.Unmarshal(sections[key], &want))
	return want
}

func readMatrix(t *testing.T, name string) gram.Matrix {
	t.Helper()
	f, err := os.Open(testenv.Shared(t, name))
	must(t, err)
	defer f.Close()
	r, err := npy.NewReader(f)
	must(t, err)
	shape := r.Header.Descr.Shape
	x := gram.Matrix{Data: make([]float32, shape[0]*shape[1]), Dims: shape[1]}
	if strings.Contains(r.Header.Descr.Type, "f4") {
		must(t, binary.Read(f, binary.LittleEndian, x.Data))
		return x
	}
	halves := make([]uint16, len(x.Data))
	must(t, binary.Read(f, binary.LittleEndian, halves))
	for i, h := range halves {
		x.Data[i] = float16.Frombits(h).Float32()
	}
	return x
}

func readLabels(t *testing.T, name string) (labels []int) {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, name))
	must(t, err)
	for _, field := range strings.Fields(string(data))[1:] {
		label, err := strconv.Atoi(field)
		must(t, err)
		labels = append(labels, label)
	}
	return labels
}
