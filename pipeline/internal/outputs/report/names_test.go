package report

import (
	"slices"
	"testing"
)

func TestShorten(t *testing.T) {
	for _, c := range []struct{ full, short []string }{
		{[]string{"short", "12 runes fit"}, []string{"short", "12 runes fit"}},
		{[]string{"images/train/IMG_1.jpg", "images/train/IMG_2.jpg"}, []string{"…/IMG_1.jpg", "…/IMG_2.jpg"}},
		{[]string{"images/batch_1/a.jpg", "images/batch_2/a.jpg"}, []string{"…tch_1/a.jpg", "…tch_2/a.jpg"}},
		{[]string{"1/frames/left/image.jpg", "2/frames/left/image.jpg"}, []string{"1/frames/le…", "2/frames/le…"}},
		{[]string{"images/train/7/left/image.jpg", "images/train/8/left/image.jpg"}, []string{"…train/7/le…", "…train/8/le…"}},
		{[]string{"ééééééééééééé1", "ééééééééééééé2"}, []string{"…éééééééééé1", "…éééééééééé2"}},
	} {
		var s nameSet
		for _, text := range c.full {
			s.add(text)
		}
		s.shorten(12)
		var got []string
		for _, n := range s.list {
			got = append(got, n.Short)
		}
		if !slices.Equal(got, c.short) {
			t.Errorf("%q became %q, want %q", c.full, got, c.short)
		}
	}
}
