package doubt

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/internal/testenv"
)

// blobs returns a sample whose labels are its blobs, as yet without votes.
func blobs(seed uint64, rows, dims, labels int) Sample {
	values, blob := testenv.Blobs(seed, rows, dims, labels)
	s := Sample{Vectors: gram.Matrix{Data: values, Dims: dims}, LabelRows: make([]int64, labels)}
	for _, label := range blob {
		s.Labels = append(s.Labels, int32(label))
		s.LabelRows[label]++
	}
	return s
}

// fit gives all rows their votes, and fits the first so many.
func fit(t testing.TB, all *Sample, sampled int) *Model {
	t.Helper()
	nearest, _ := search.Nearest(t.Context(), all.Vectors, all.Vectors, 17)
	for _, list := range nearest {
		var votes []Vote
		for _, n := range list[1:] {
			votes = append(votes, Vote{all.Labels[n.Index], n.Dist2})
		}
		all.Votes = append(all.Votes, votes)
	}
	c, err := FitClasses(Sample{all.Vectors.Slice(0, sampled), all.Labels[:sampled], all.Votes[:sampled], all.LabelRows})
	if err != nil {
		t.Fatal(err)
	}
	return c.Model
}

func judge(m *Model, all Sample, row int) (doubt float32, likeliest int32) {
	member := int32(row)
	if row >= len(m.labels) {
		member = None
	}
	return m.Judge(all.Vectors.Row(row), all.Labels[row], member, all.Votes[row])
}

// Each label is always mistaken for the same other one, which is hard to tell from labels that overlap.
func TestWrongLabelsInAndBeyondTheSample(t *testing.T) {
	for _, dims := range []int{24, maxWidth + 40} {
		all := blobs(5, 900, dims, 5)
		truth := slices.Clone(all.Labels)
		for row := 0; row < 900; row += 50 {
			all.Labels[row] = (truth[row] + 1) % 5
		}
		m, found := fit(t, &all, 400), 0
		for row := range 900 {
			doubt, label := judge(m, all, row)
			if doubt > 0.1 != (row%50 == 0) || label != truth[row] {
				t.Errorf("%d dimensions: row %d is a %d labelled %d, and got %v and %d", dims, row, truth[row], all.Labels[row], doubt, label)
			}
			if doubt > 0.5 {
				found++
			}
		}
		if found < 16 {
			t.Errorf("%d dimensions: %d of the 18 wrong labels look wrong", dims, found)
		}
	}
}

func TestAModelSurvivesTheJourney(t *testing.T) {
	s := blobs(7, 200, 8, 3)
	m := fit(t, &s, 200)
	data, err := m.MarshalBinary()
	var back Model
	if err := errors.Join(err, back.UnmarshalBinary(data)); err != nil {
		t.Fatal(err)
	}
	for row := range 200 {
		if got, want := fmt.Sprint(judge(&back, s, row)), fmt.Sprint(judge(m, s, row)); got != want {
			t.Fatalf("row %d: got %s, want %s", row, got, want)
		}
	}
	for size := 0; size < len(data); size += 97 {
		if new(Model).UnmarshalBinary(data[:size]) == nil {
			t.Fatalf("%d of %d bytes passed for a model", size, len(data))
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	s := blobs(8, 20, 4, 2)
	fit(t, &s, 20)
	for name, bad := range map[string]Sample{
		"no rows":        {},
		"unknown label":  {s.Vectors, s.Labels, s.Votes, nil},
		"too few labels": {s.Vectors, s.Labels[1:], s.Votes, s.LabelRows},
		"no votes":       {s.Vectors, s.Labels, nil, s.LabelRows},
	} {
		if _, err := FitClasses(bad); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func FuzzModel(f *testing.F) {
	s := blobs(7, 30, 2, 2)
	m := fit(f, &s, 30)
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
