package report

import (
	"encoding/json"
	"slices"
	"strings"
)

// A name is an id, a label or a concept, with a form short enough to show.
type name struct {
	Full, Short string
	Hue         string // the class that colours a label

	index int
}

// MarshalJSON writes the name alone, or as a pair if it was shortened.
func (n *name) MarshalJSON() ([]byte, error) {
	if n.Short == n.Full {
		return json.Marshal(n.Full)
	}
	return json.Marshal([2]string{n.Full, n.Short})
}

// A nameSet holds names that a reader must be able to tell apart.
type nameSet struct {
	list   []*name
	byText map[string]*name
}

func (s *nameSet) add(text string) *name {
	n := s.byText[text]
	if n == nil {
		if s.byText == nil {
			s.byText = map[string]*name{}
		}
		n = &name{Full: text, Short: text, index: len(s.list)}
		s.list, s.byText[text] = append(s.list, n), n
	}
	return n
}

// shorten cuts each name of over width characters to a part that no other has in that place.
// It tries the file name, the end, the start, and the place where it parts from the most similar name.
func (s *nameSet) shorten(width int) {
	type long struct {
		*name
		runes  []rune
		shared int // the longest prefix that it has in common with another
	}
	var all []long
	for _, n := range s.list {
		if runes := []rune(n.Full); len(runes) > width {
			all = append(all, long{name: n, runes: runes})
		}
	}
	slices.SortFunc(all, func(a, b long) int { return strings.Compare(a.Full, b.Full) })
	for i := 1; i < len(all); i++ {
		a, b := &all[i-1], &all[i]
		for b.shared < min(len(a.runes), len(b.runes)) && a.runes[b.shared] == b.runes[b.shared] {
			b.shared++
		}
		a.shared = max(a.shared, b.shared)
	}

	end := func(l long) string { return string(l.runes[len(l.runes)-width+1:]) }
	forms := []func(long) string{
		func(l long) string {
			return "…" + end(l)[max(strings.LastIndex(strings.TrimRight(end(l), "/"), "/"), 0):]
		},
		func(l long) string { return "…" + end(l) },
		func(l long) string { return string(l.runes[:width-1]) + "…" },
		func(l long) string {
			from := min(max(l.shared-width/2, 0), len(l.runes)-width)
			return "…" + string(l.runes[from:from+width-2]) + "…"
		},
	}
	for _, l := range all {
		l.Short = clip(l.Full)
	}
	for _, form := range slices.Backward(forms) { // so that the first that serves is the one that stays
		uses := map[string]int{}
		for _, l := range all {
			uses[form(l)]++
		}
		for _, l := range all {
			if short := form(l); uses[short] == 1 {
				l.Short = short
			}
		}
	}
}
