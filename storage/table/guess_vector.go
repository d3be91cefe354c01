package table

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A candidate is a column, or a numbered run of them, that could hold the vectors.
type candidate struct {
	name   string
	fields []columnar.Field
	width  int // 0 if unknown
}

// shortList is the most numbers in a box, a point or a sort key, which often lie beside embeddings.
const shortList = 4

func (c candidate) short() bool { return c.width > 0 && c.width <= shortList }

var vectorName = regexp.MustCompile(`(?i)embed|(^|[^a-z])(emb|vec|vector|feature)s?($|[^a-z])`)

// named reports whether a column's own name, less those of its parents, speaks of vectors.
func named(name string) bool {
	return vectorName.MatchString(name[strings.LastIndexByte(name, '.')+1:])
}

// prefer returns the candidates that pass a test, or all if none does.
func prefer(candidates []candidate, test func(candidate) bool) []candidate {
	if passed := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return !test(c) }); len(passed) > 0 {
		return passed
	}
	return candidates
}

// guessVector chooses among the columns that have no other role, when data.vector is not given.
func (t *Table) guessVector(ctx context.Context, free []columnar.Field) (candidate, error) {
	candidates, err := t.measureCandidates(ctx, free)
	if err != nil {
		return candidate{}, err
	}
	if candidates == nil {
		return candidate{}, t.noVector(free)
	}
	candidates = prefer(candidates, func(c candidate) bool { return !c.short() || named(c.name) })
	names := convert(candidates, func(c candidate) string { return c.name })
	candidates = prefer(candidates, func(c candidate) bool { return named(c.name) })
	candidates = prefer(candidates, func(c candidate) bool { return !strings.Contains(c.name, ".") })
	chosen, flag := candidates[0], refusal.Set("data.vector", candidates[0].name)
	switch rival := unreadRival(chosen, free); {
	case len(candidates) > 1:
		return candidate{}, refusal.New("more than one column could hold the vectors: %s", refusal.QuoteAll(names)).
			In(t.data.first).Advise("choose one, as with " + flag)
	case len(names) > 1:
		t.caveats.VectorChoice = fmt.Sprintf("Several columns could hold the vectors: %s. Going by their names, %s was audited. If that is right, pass %s to confirm it.",
			refusal.QuoteAll(names), refusal.Quote(chosen.name), flag)
	case rival != "":
		t.caveats.VectorChoice = fmt.Sprintf("The column %s was audited, since %s does not hold lists of numbers. If that is right, pass %s to confirm it.",
			refusal.Quote(chosen.name), refusal.Quote(rival), flag)
	}
	return chosen, nil
}

// unreadRival returns a column that may hold the real vectors in a form that is not read, such as bytes or base64, or "".
func unreadRival(chosen candidate, free []columnar.Field) string {
	for _, f := range free {
		// Beside a long list, text is more likely a note such as embedding_model.
		opaque := f.Kind == columnar.KindOther || f.Kind == columnar.KindBinary || f.Kind == columnar.KindText && chosen.short()
		if opaque && named(f.Name) && !named(chosen.name) && !strings.HasPrefix(chosen.name, f.Name+".") {
			return f.Name
		}
	}
	return ""
}

// measureCandidates adds the columns whose text is vectors, and finds the widths
// that the choice depends on. It reads no rows if one list is the obvious choice.
func (t *Table) measureCandidates(ctx context.Context, free []columnar.Field) (candidates []candidate, err error) {
	candidates = vectorCandidates(free)
	texts := slices.DeleteFunc(slices.Clone(free), func(f columnar.Field) bool { return f.Kind != columnar.KindText })
	if len(candidates) == 1 && (len(texts) == 0 || named(candidates[0].name) && candidates[0].width == 0) {
		return candidates, nil
	}
	for i, c := range candidates {
		if c.width == 0 {
			if candidates[i].width, _, err = t.data.firstWidth(ctx, c.name); err != nil {
				return nil, err
			}
		}
	}
	if slices.ContainsFunc(candidates, func(c candidate) bool { return !c.short() }) {
		settled := slices.ContainsFunc(candidates, func(c candidate) bool { return named(c.name) && !c.short() })
		texts = slices.DeleteFunc(texts, func(f columnar.Field) bool { return settled || !named(f.Name) })
	}
	const most = 32 // each is a read
	for _, f := range texts[:min(len(texts), most)] {
		width, usual, err := t.data.firstWidth(ctx, f.Name)
		if err != nil {
			return nil, err
		}
		if usual && (width > shortList || width > 1 && named(f.Name)) {
			candidates = append(candidates, candidate{f.Name, []columnar.Field{f}, width})
		}
	}
	return candidates, nil
}

// noVector says why no column was found, and what would work.
func (t *Table) noVector(free []columnar.Field) *Error {
	if i := slices.IndexFunc(free, func(f columnar.Field) bool { return f.Unread != nil }); i >= 0 {
		return whyUnread(free[i], t.data.first)
	}
	numbers, text := 0, ""
	for _, f := range free {
		if f.Kind == columnar.KindNumber {
			numbers++
		} else if f.Kind == columnar.KindText && named(f.Name) {
			text = cmp.Or(text, f.Name)
		}
	}
	advice := "add a column of embeddings"
	if text != "" {
		advice = "if a column has them as text, name it, as with " + refusal.Set("data.vector", text)
	} else if numbers > 0 {
		advice = "to take all numeric columns, pass " + refusal.Set("data.vector", "*")
	}
	return refusal.New("no column holds vectors, as lists of numbers or as a numbered run such as dim_0, dim_1, ...; the columns are %s", refusal.QuoteAll(columnar.NamesOf(t.data.fields))).
		In(t.data.first).Advise(advice)
}
