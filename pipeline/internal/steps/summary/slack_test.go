package summary

import (
	"slices"
	"testing"
)

func TestASampleHasOneRowOfEachStretchHoweverTheRowsAreCut(t *testing.T) {
	s := stratified{Stride: 7, Seed: 3}
	whole, places := s.offsets(0, 7000), map[int]int{}
	for i, offset := range whole {
		if places[offset%7]++; offset/7 != i {
			t.Fatalf("row %d of the sample is %d", i, offset)
		}
	}
	for place := range 7 {
		if places[place] < 100 {
			t.Errorf("the sample keeps step with the rows: %v", places)
		}
	}
	var cut []int
	for first := 0; first < 7000; first += 100 {
		for _, offset := range s.offsets(int64(first), 100) {
			cut = append(cut, first+offset)
		}
	}
	if len(whole) != 1000 || !slices.Equal(cut, whole) {
		t.Errorf("got %d rows, and %d from pieces", len(whole), len(cut))
	}
}

func TestTightDataGetsALargerSample(t *testing.T) {
	for _, c := range []struct {
		gap        float64
		prototypes int
		want       int64
	}{{0.3, 100, 20}, {0.3, 10, 20}, {0.3, 500, 4}, {0.01, 100, 1}, {0, 100, 1}} {
		if got := (slack{gap: c.gap}).stride(1_000_001, c.prototypes); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
