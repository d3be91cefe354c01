package neighbours

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
)

func judge(t testing.TB, s Sample, rows gram.Matrix, labels, members []int32) (*Model, []Finding) {
	t.Helper()
	m, err := Fit(t.Context(), s, 1024)
	if err != nil {
		t.Fatal(err)
	}
	findings, err := m.Judge(t.Context(), rows, nil, labels, members)
	if err != nil {
		t.Fatal(err)
	}
	return m, findings
}

// Each label is always mistaken for the same other one, which is hard to tell from labels that overlap.
func TestWrongLabelsInAndBeyondTheSample(t *testing.T) {
	for _, dims := range []int{24, maxWidth + 40} {
		all := blobs(5, 900, dims, 5)
		truth := slices.Clone(all.Labels)
		for row := 0; row < 900; row += 50 {
			all.Labels[row] = (truth[row] + 1) % 5
		}
		s := Sample{Vectors: all.Vectors.Slice(0, 400), Labels: all.Labels[:400], LabelRows: all.LabelRows}
		_, findings := judge(t, s, all.Vectors, all.Labels, append(indices(400), slices.Repeat([]int32{None}, 500)...))
		found := 0
		for row, f := range findings {
			if f.Doubt > 0.1 != (row%50 == 0) || f.Label != truth[row] {
				t.Errorf("%d dimensions: row %d is a %d labelled %d, and got %+v", dims, row, truth[row], all.Labels[row], f)
			}
			if f.Doubt > 0.5 {
				found++
			}
		}
		if found < 16 {
			t.Errorf("%d dimensions: %d of the 18 wrong labels look wrong", dims, found)
		}
	}
}

func TestPiles(t *testing.T) {
	for _, c := range []struct {
		rows   int
		spread float32
		piled  bool
	}{{4, 1e-3, true}, {100, 1e-3, true}, {320, 1e-4, true}, {3, 1e-3, false}, {100, 0.2, false}} {
		s, rng := blobs(6, 400, 16, 3), rand.New(rand.NewPCG(6, 0))
		for row := 1; row < c.rows; row++ {
			for j, x := range s.Vectors.Row(0) {
				s.Vectors.Row(row)[j] = x + c.spread*float32(rng.NormFloat64())
			}
		}
		_, findings := judge(t, s, s.Vectors, nil, indices(400))
		for row, f := range findings {
			if f.Pile != None != (c.piled && row < c.rows) {
				t.Fatalf("%+v: row %d lies in pile %d", c, row, f.Pile)
			}
		}
	}
}

func TestAModelSurvivesTheJourney(t *testing.T) {
	s := blobs(7, 200, 8, 3)
	for row := 1; row < 10; row++ { // a pile
		copy(s.Vectors.Row(row), s.Vectors.Row(0))
		s.Vectors.Row(row)[0] += 1e-5 * float32(row)
	}
	m, want := judge(t, s, s.Vectors, s.Labels, indices(200))
	data, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	var back Model
	if err := back.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	if got, err := back.Judge(t.Context(), s.Vectors, nil, s.Labels, indices(200)); err != nil || fmt.Sprint(got) != fmt.Sprint(want) || back.Fence() != m.Fence() {
		t.Errorf("the findings differ: %v", err)
	}
	for size := 0; size < len(data); size += 97 {
		if new(Model).UnmarshalBinary(data[:size]) == nil {
			t.Fatalf("%d of %d bytes passed for a model", size, len(data))
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	s := blobs(8, 20, 4, 2)
	m, _ := judge(t, s, s.Vectors, nil, nil)
	second := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"no rows":        second(Fit(t.Context(), Sample{}, 10)),
		"no references":  second(Fit(t.Context(), s, 0)),
		"unknown label":  second(Fit(t.Context(), Sample{Vectors: s.Vectors, Labels: s.Labels}, 10)),
		"another width":  second(m.Judge(t.Context(), gram.Matrix{Data: s.Vectors.Data, Dims: 2}, nil, nil, nil)),
		"too few labels": second(m.Judge(t.Context(), s.Vectors, nil, s.Labels[1:], nil)),
		"unknown member": second(m.Judge(t.Context(), s.Vectors, nil, nil, indices(21)[1:])),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func FuzzModel(f *testing.F) {
	s := blobs(7, 30, 2, 2)
	m, _ := judge(f, s, s.Vectors, s.Labels, indices(30))
	data, _ := m.MarshalBinary()
	f.Add(data)
	f.Add(append(make([]byte, 4), data[4:]...)) // no dimensions
	f.Fuzz(func(t *testing.T, data []byte) {
		var m Model
		if m.UnmarshalBinary(data) != nil {
			return
		}
		if again, err := m.MarshalBinary(); err != nil || len(again) > len(data) {
			t.Errorf("%d bytes became %d: %v", len(data), len(again), err)
		}
	})
}
