package text

import (
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
)

// kindOfText guesses what a cell holds. An empty one is kindOther.
func kindOfText(text string, decimalComma bool) columnar.Kind {
	if text = strings.TrimSpace(text); text == "" {
		return columnar.KindOther
	}
	if _, problem := columnar.ParseCell(text, decimalComma); problem == "" && !strings.Contains(text, "_") { // 2024_01 is a name
		return columnar.KindNumber
	}
	n := 0
	problem := columnar.ParseVector(columnar.WithPoints(text, decimalComma), func(float64) { n++ })
	list, _ := columnar.Unwrap(text)
	bracketed := len(list) < len(text)
	if text[0] == '(' && n == 1 {
		return columnar.KindText // as accountants write a negative number
	}
	if !bracketed && strings.Contains(text, "|") && !strings.ContainsAny(text, ".,") {
		return columnar.KindText // as several labels are written
	}
	if bracketed && (n > 0 || strings.Contains(list, "...")) || problem == "" && n >= 4 {
		return columnar.KindVector
	}
	return columnar.KindText
}

// shapeOf returns the [columnar.Field.Shape] of a vector in text.
func shapeOf(vector string) string {
	if strings.Count(vector, "[") > 2 {
		return columnar.NestedLists
	}
	return ""
}

// A tally counts the kinds of a column's first cells.
type tally [columnar.KindBinary + 1]int

// kind returns the most common kind, so that a few bad cells do not hide it.
func (t tally) kind() columnar.Kind {
	best := columnar.KindNumber
	for _, k := range []columnar.Kind{columnar.KindVector, columnar.KindText} {
		if t[k] > t[best] {
			best = k
		}
	}
	if t[best] == 0 {
		return columnar.KindText
	}
	return best
}
