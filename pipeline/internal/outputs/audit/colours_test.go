package audit

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

// labelled has more rows of each label than of the one before.
func labelled(from, to int) *Audit {
	a := new(Audit)
	for i := from; i < to; i++ {
		a.Sample.Labels = append(a.Sample.Labels, slices.Repeat([]string{fmt.Sprint("label ", i), ""}, i+1)...)
	}
	return a
}

func TestLabelsKeepTheirColours(t *testing.T) {
	var before map[string]int
	for night := range 30 { // on each, one label goes and one or two come
		a := labelled(night, 4+night+night/2)
		a.BaselineColours = before
		colours := a.Colours()
		if hues := slices.Compact(slices.Sorted(maps.Values(colours))); len(hues) != len(colours) || len(hues) != min(4+night/2, Hues) {
			t.Fatalf("night %d: %v", night, colours)
		}
		for label, hue := range before {
			if now, ok := colours[label]; ok != slices.Contains(a.Sample.Labels, label) || ok && now != hue {
				t.Fatalf("night %d: %q had the colour %d, and the colours are %v", night, label, hue, colours)
			}
		}
		before = colours
	}
}

func TestColoursDoNotFollowTheCounts(t *testing.T) {
	a, b := labelled(0, Hues), labelled(0, Hues)
	b.Sample.Labels = append(b.Sample.Labels, slices.Repeat([]string{"label 0"}, 100)...)
	if !maps.Equal(a.Colours(), b.Colours()) {
		t.Errorf("%v became %v", a.Colours(), b.Colours())
	}
}
