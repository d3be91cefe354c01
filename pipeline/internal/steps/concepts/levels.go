package concepts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
)

const (
	// maxLevels is far more than a test can tell apart. A column with more holds ids or free text.
	maxLevels  = 10_000
	levelBytes = 200 // of a name that are kept
)

// A level is one value of a categorical concept. The narrow table holds its code.
type level struct {
	Code float64
	Name string
}

// levels are distinct, in order of code. They stop at one more than maxLevels.
type levels []level

func byCode(a, b level) int { return cmp.Compare(a.Code, b.Code) }

func levelsOf(texts []string) (all levels) {
	for _, text := range distinct(slices.Clone(texts)) {
		name := cmp.Or(text, "(missing)")
		if len(name) > levelBytes {
			name = strings.ToValidUTF8(name[:levelBytes], "") + "…"
		}
		all = append(all, level{conceptvectors.Code(text), name})
	}
	return all
}

func (l levels) merge(more levels) levels {
	l = append(l, more...)
	slices.SortFunc(l, byCode)
	l = slices.Compact(l)
	return l[:min(len(l), maxLevels+1)]
}

// index replaces each code in a column with its place among the levels, and returns their names.
func (l levels) index(column []float64) (names []string) {
	for i, code := range column {
		place, _ := slices.BinarySearchFunc(l, level{Code: code}, byCode)
		column[i] = float64(place)
	}
	for _, each := range l {
		names = append(names, each.Name)
	}
	return names
}
