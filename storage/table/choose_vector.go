package table

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// findVector returns the fields that make up the vector, and a name for them.
func (t *Table) findVector(all []columnar.Field) (string, []columnar.Field, *Error) {
	given := t.options.Vector
	if given != "" {
		switch i, err := newLookup(all).find(given); {
		case err != nil:
			return "", nil, err
		case i >= 0 && all[i].Unread != nil:
			return "", nil, whyUnread(all[i])
		case i >= 0 && (all[i].Kind == columnar.KindOther || all[i].Kind == columnar.KindBinary):
			return "", nil, refuse("column %s does not hold lists of numbers", refusal.Quote(all[i].Name))
		case i >= 0:
			return all[i].Name, all[i : i+1], nil
		}
	}
	taken := map[string]bool{}
	for _, b := range slices.Concat(t.columns, t.texts, []binding{t.id, t.label, t.previewText, t.previewBytes}) {
		taken[b.Name] = true
	}
	free := slices.DeleteFunc(slices.Clone(all), func(f columnar.Field) bool { return taken[f.Name] || isIndex(f.Name) })
	if given != "" {
		fields, err := matchVector(given, free, all)
		return given, fields, err
	}

	names, candidates := vectorCandidates(free)
	switch {
	case len(names) == 1:
		return names[0], candidates[0], nil
	case len(names) > 1:
		return "", nil, refuse("more than one column could hold the vectors: %s", refusal.QuoteAll(names)).advise("choose one with data.vector")
	}
	if i := slices.IndexFunc(free, func(f columnar.Field) bool { return f.Unread != nil }); i >= 0 {
		return "", nil, whyUnread(free[i])
	}
	return "", nil, refuse("no column holds vectors, as lists of numbers or as a numbered run such as dim_0, dim_1, ...; the columns are %s", refusal.QuoteAll(columnar.NamesOf(all))).
		advise(`set data.vector to a name or a pattern, or to "*" for all numeric columns`)
}

// matchVector returns the fields that a pattern stands for.
func matchVector(pattern string, free, all []columnar.Field) ([]columnar.Field, *Error) {
	var fields []columnar.Field
	for _, f := range free {
		if ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(f.Name)); ok && (pattern != "*" || f.Kind == columnar.KindNumber) {
			fields = append(fields, f)
		}
	}
	if fields == nil {
		return nil, refuse("no column matches %s; the columns are %s", refusal.Quote(pattern), refusal.QuoteAll(columnar.NamesOf(all)))
	}
	for _, f := range fields {
		if f.Kind != columnar.KindNumber && f.Kind != columnar.KindText && (f.Kind != columnar.KindVector || len(fields) > 1) {
			return nil, refuse("%s matches column %s, which does not hold one number in each row", refusal.Quote(pattern), refusal.Quote(f.Name))
		}
	}
	if _, runs := numberedRuns(fields); len(runs) == 1 && len(runs[0]) == len(fields) {
		return runs[0], nil
	}
	return fields, nil
}

// vectorCandidates returns each list of numbers, and each run of numeric
// columns that is numbered without a gap.
func vectorCandidates(fields []columnar.Field) (names []string, candidates [][]columnar.Field) {
	for i, f := range fields {
		if f.Kind == columnar.KindVector {
			names, candidates = append(names, f.Name), append(candidates, fields[i:i+1])
		}
	}
	stems, runs := numberedRuns(fields)
	for i, run := range runs {
		numeric, gapless := 0, true
		_, first := splitNumber(run[0].Name)
		for j, f := range run {
			if f.Kind == columnar.KindNumber {
				numeric++
			}
			_, n := splitNumber(f.Name)
			gapless = gapless && n == first+j
		}
		if len(run) >= 2 && first <= 1 && gapless && 4*numeric >= min(len(run)+2, 8) {
			names, candidates = append(names, cmp.Or(stems[i], "[0-9]")+"*"), append(candidates, run)
		}
	}
	return names, candidates
}

// numberedRuns groups the fields whose names end in a number by the rest of the
// name, and sorts each group by number.
func numberedRuns(fields []columnar.Field) (stems []string, runs [][]columnar.Field) {
	index := map[string]int{}
	for _, f := range fields {
		stem, n := splitNumber(f.Name)
		if n < 0 || f.Kind == columnar.KindVector {
			continue
		}
		key := strings.ToLower(stem)
		if _, ok := index[key]; !ok {
			index[key] = len(runs)
			stems, runs = append(stems, stem), append(runs, nil)
		}
		runs[index[key]] = append(runs[index[key]], f)
	}
	for _, run := range runs {
		slices.SortStableFunc(run, func(a, b columnar.Field) int {
			_, m := splitNumber(a.Name)
			_, n := splitNumber(b.Name)
			return cmp.Compare(m, n)
		})
	}
	return stems, runs
}

// splitNumber splits "dim_7" into "dim_" and 7. The number is -1 if there is none.
func splitNumber(name string) (stem string, n int) {
	stem = strings.TrimRight(name, digits)
	n, err := strconv.Atoi(name[len(stem):])
	if err != nil {
		return name, -1
	}
	return stem, n
}

const digits = "0123456789"

// isIndex reports whether name is one that pandas gives a frame's index.
func isIndex(name string) bool {
	name = strings.ToLower(name)
	return name == "" || name == "index" || strings.HasPrefix(name, "unnamed: ") || strings.HasPrefix(name, "__index_level_")
}
