package table

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// chooseVector binds the columns that make up the vector.
func (t *Table) chooseVector(ctx context.Context) (err error) {
	var chosen candidate
	var fault *Error
	if t.options.Vector == "" {
		chosen, err = t.guessVector(ctx, t.free(t.data.fields))
	} else if chosen, fault = t.givenVector(t.data.fields); fault != nil {
		err = fault.In(t.data.first)
	}
	if err != nil {
		return err
	}
	t.schema.Vector = chosen.name
	for _, f := range chosen.fields {
		r := columnar.Request{Name: f.Name, Form: columnar.AsFloat32, Width: 1}
		if len(chosen.fields) == 1 && f.Kind != columnar.KindNumber {
			r.Vector, r.Width = true, f.Dims
		}
		t.vector = append(t.vector, binding{t.data, r})
	}
	if len(chosen.fields) > 1 && asOneRun(chosen.fields) == nil {
		t.vectorColumns = columnar.NamesOf(chosen.fields)
	}
	return nil
}

// taken returns the names of the columns that have a role other than that of the vector.
func (t *Table) taken() map[string]bool {
	taken := map[string]bool{}
	for _, b := range slices.Concat(t.columns, t.texts, t.keys, []binding{t.id, t.label, t.previewText, t.previewBytes}) {
		taken[b.Name] = true
	}
	return taken
}

// free returns the fields that could be part of the vector.
func (t *Table) free(all []columnar.Field) []columnar.Field {
	taken := t.taken()
	return slices.DeleteFunc(slices.Clone(all), func(f columnar.Field) bool { return taken[f.Name] || f.Index != "" || isIndex(f.Name) })
}

// givenVector returns the fields that [Options.Vector] names.
func (t *Table) givenVector(all []columnar.Field) (candidate, *Error) {
	given := t.options.Vector
	switch i, err := newLookup(all).find(given); {
	case err != nil:
		return candidate{}, err
	case i >= 0 && all[i].Unread != nil:
		return candidate{}, whyUnread(all[i], t.data.first)
	case i >= 0 && (all[i].Kind == columnar.KindOther || all[i].Kind == columnar.KindBinary):
		return candidate{}, refusal.New("column %s does not hold lists of numbers", refusal.Quote(all[i].Name))
	case i >= 0:
		return candidate{name: all[i].Name, fields: all[i : i+1]}, nil
	}
	fields, err := matchVector(given, t.free(all), all)
	return candidate{name: given, fields: fields}, err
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
		return nil, refusal.New("no column matches %s; the columns are %s", refusal.Quote(pattern), refusal.QuoteAll(columnar.NamesOf(all)))
	}
	for _, f := range fields {
		if f.Kind != columnar.KindNumber && f.Kind != columnar.KindText && (f.Kind != columnar.KindVector || len(fields) > 1) {
			return nil, refusal.New("%s matches column %s, which does not hold one number in each row", refusal.Quote(pattern), refusal.Quote(f.Name))
		}
	}
	if run := asOneRun(fields); run != nil {
		return run, nil
	}
	return fields, nil
}

// asOneRun returns the fields by their numbers if all are numbered alike, and otherwise nil.
func asOneRun(fields []columnar.Field) []columnar.Field {
	if _, runs := numberedRuns(fields); len(runs) == 1 && len(runs[0]) == len(fields) {
		return runs[0]
	}
	return nil
}

// vectorCandidates returns each list of numbers, and each run of numeric
// columns that is numbered without a gap.
func vectorCandidates(fields []columnar.Field) (candidates []candidate) {
	for i, f := range fields {
		if f.Kind == columnar.KindVector {
			candidates = append(candidates, candidate{f.Name, fields[i : i+1], f.Dims})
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
			candidates = append(candidates, candidate{cmp.Or(stems[i], "[0-9]") + "*", run, len(run)})
		}
	}
	return candidates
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
