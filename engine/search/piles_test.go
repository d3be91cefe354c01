package search

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
)

// piled returns 400 rows, of which so many at the start are the first plus noise.
func piled(rows int, noise float32) gram.Matrix {
	m, rng := blobs(6, 400, 16), rand.New(rand.NewPCG(6, 0))
	for row := 1; row < rows; row++ {
		for d, x := range m.Row(0) {
			m.Row(row)[d] = x + noise*float32(rng.NormFloat64())
		}
	}
	return m
}

// medianThird is the median distance to the third nearest other row, for the rows from one on.
func medianThird(m gram.Matrix, from int) float64 {
	var third []float32
	for i := from; i < m.Len(); i++ {
		third = append(third, ranking(m.Row(i), m)[3].Dist2)
	}
	slices.Sort(third)
	return float64(third[(len(third)-1)/2])
}

func TestSpacingIsThatOfTheRowsInNoPile(t *testing.T) {
	large, wild := blobs(7, spacingRows+50, 3), piled(0, 0)
	for i := range 10 * wild.Dims {
		wild.Data[i] *= 1e4
	}
	for name, c := range map[string]struct {
		sample gram.Matrix
		want   float64
	}{
		"no pile":            {piled(0, 0), medianThird(piled(0, 0), 0)},
		"mostly copies":      {piled(320, 0), medianThird(piled(320, 0), 320)},
		"nearly all piled":   {piled(390, 1e-4), medianThird(piled(390, 1e-4), 390)},
		"a few wild rows":    {wild, medianThird(wild, 0)},
		"more than it needs": {large, medianThird(large.Slice(0, spacingRows), 0)},
		"only copies":        {piled(400, 0), 0},
		"too few rows":       {large.Slice(0, 7), 0},
	} {
		if got := Spacing(c.sample, nil); !near(float64(got), c.want, 1e-5) {
			t.Errorf("%s: the spacing is %v, want %v", name, got, c.want)
		}
	}
}

func TestPilesCollapse(t *testing.T) {
	for _, c := range []struct {
		rows  int
		noise float32
		pile  bool
	}{{4, 1e-3, true}, {100, 1e-3, true}, {320, 1e-4, true}, {3, 1e-3, false}, {100, 0.2, false}} {
		sample := piled(c.rows, c.noise)
		collapsed, spacing := CollapsePiles(sample, nil)
		if !slices.Equal(sample.Data, piled(c.rows, c.noise).Data) || spacing != Spacing(sample, nil) {
			t.Errorf("%+v: the sample changed, or its spacing is not %v", c, spacing)
		}
		for row := range sample.Len() {
			source := row
			if c.pile && row < c.rows {
				source = 0
			}
			if !slices.Equal(collapsed.Row(row), sample.Row(source)) {
				t.Fatalf("%+v: row %d is not row %d", c, row, source)
			}
		}
	}
}
