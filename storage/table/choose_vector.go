package table

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// findVector returns the fields that make up the vector, and a name for them.
func (t *Table) findVector(all []field) (string, []field, *Error) {
	given := t.options.Vector
	if given != "" {
		switch i, err := newLookup(all).find(given); {
		case err != nil:
			return "", nil, err
		case i >= 0 && all[i].unread != nil:
			return "", nil, all[i].whyUnread()
		case i >= 0 && (all[i].kind == kindOther || all[i].kind == kindBinary):
			return "", nil, refuse("column %s does not hold lists of numbers", quote(all[i].name))
		case i >= 0:
			return all[i].name, all[i : i+1], nil
		}
	}
	taken := map[string]bool{}
	for _, b := range slices.Concat(t.columns, t.texts, []binding{t.id, t.label, t.previewText, t.previewBytes}) {
		taken[b.name] = true
	}
	free := slices.DeleteFunc(slices.Clone(all), func(f field) bool { return taken[f.name] || isIndex(f.name) })
	if given != "" {
		fields, err := matchVector(given, free, all)
		return given, fields, err
	}

	names, candidates := vectorCandidates(free)
	switch {
	case len(names) == 1:
		return names[0], candidates[0], nil
	case len(names) > 1:
		return "", nil, refuse("more than one column could hold the vectors: %s", quoteAll(names)).advise("choose one with data.vector")
	}
	if i := slices.IndexFunc(free, func(f field) bool { return f.unread != nil }); i >= 0 {
		return "", nil, free[i].whyUnread()
	}
	return "", nil, refuse("no column holds vectors, as lists of numbers or as a numbered run such as dim_0, dim_1, ...; the columns are %s", quoteAll(namesOf(all))).
		advise(`set data.vector to a name or a pattern, or to "*" for all numeric columns`)
}

// matchVector returns the fields that a pattern stands for.
func matchVector(pattern string, free, all []field) ([]field, *Error) {
	var fields []field
	for _, f := range free {
		if ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(f.name)); ok && (pattern != "*" || f.kind == kindNumber) {
			fields = append(fields, f)
		}
	}
	if fields == nil {
		return nil, refuse("no column matches %s; the columns are %s", quote(pattern), quoteAll(namesOf(all)))
	}
	for _, f := range fields {
		if f.kind != kindNumber && f.kind != kindText && (f.kind != kindVector || len(fields) > 1) {
			return nil, refuse("%s matches column %s, which does not hold one number in each row", quote(pattern), quote(f.name))
		}
	}
	if _, runs := numberedRuns(fields); len(runs) == 1 && len(runs[0]) == len(fields) {
		return runs[0], nil
	}
	return fields, nil
}

// vectorCandidates returns each list of numbers, and each run of numeric
// columns that is numbered without a gap.
func vectorCandidates(fields []field) (names []string, candidates [][]field) {
	for i, f := range fields {
		if f.kind == kindVector {
			names, candidates = append(names, f.name), append(candidates, fields[i:i+1])
		}
	}
	stems, runs := numberedRuns(fields)
	for i, run := range runs {
		numeric, gapless := 0, true
		_, first := splitNumber(run[0].name)
		for j, f := range run {
			if f.kind == kindNumber {
				numeric++
			}
			_, n := splitNumber(f.name)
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
func numberedRuns(fields []field) (stems []string, runs [][]field) {
	index := map[string]int{}
	for _, f := range fields {
		stem, n := splitNumber(f.name)
		if n < 0 || f.kind == kindVector {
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
		slices.SortStableFunc(run, func(a, b field) int {
			_, m := splitNumber(a.name)
			_, n := splitNumber(b.name)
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
