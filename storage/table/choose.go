package table

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// roleNames are the names of the columns that are used without being asked for.
var roleNames = []string{"id", "ids", "label", "labels", "preview", "previews"}

// A lookup finds fields by name.
type lookup struct {
	fields []field
	folded map[string][]int
}

func newLookup(fields []field) lookup {
	l := lookup{fields, make(map[string][]int, len(fields))}
	for i, f := range fields {
		key := strings.ToLower(f.name)
		l.folded[key] = append(l.folded[key], i)
	}
	return l
}

// find returns the index of the field with the given name, or -1.
func (l lookup) find(name string) (int, *Error) {
	matches := l.folded[strings.ToLower(name)]
	if len(matches) > 1 {
		matches = slices.DeleteFunc(slices.Clone(matches), func(i int) bool { return l.fields[i].name != name })
		if len(matches) != 1 {
			return -1, refuse("more than one column is named %s", quote(name)).advise("rename or remove the others")
		}
	}
	if len(matches) == 0 {
		return -1, nil
	}
	return matches[0], nil
}

func (f field) whyUnread() *Error {
	why := *f.unread
	why.Column = f.name
	return &why
}

func namesOf(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

// choose binds each role to a column, going by the first file that has rows.
func (t *Table) choose() error {
	o := t.options
	for _, name := range o.Columns {
		b, f, err := t.bind(name)
		switch {
		case err != nil:
			return err
		case b.source == nil:
			return t.missing(name)
		case f.kind != kindNumber && f.kind != kindText:
			return refuse("column %s does not hold one number or truth value in each row", quote(f.name)).in(b.source.first)
		}
		b.form = asFloat64
		t.columns = append(t.columns, b)
	}
	var err error
	if t.id, err = t.bindText(o.ID, "id"); err != nil {
		return err
	}
	if t.label, err = t.bindText(o.Label, "label"); err != nil {
		return err
	}
	t.schema.ID, t.schema.Label = t.id.name, t.label.name
	if err := t.choosePreview(); err != nil {
		return err
	}
	if t.metadata != nil && t.requests(t.metadata) == nil {
		return refuse("none of the metadata's columns is used; it has %s", quoteAll(namesOf(t.metadata.fields))).
			in(t.metadata.first).advise("name one in data.id, data.label or data.preview")
	}
	if o.NoVector {
		return nil
	}
	name, fields, fault := t.findVector(t.data.fields)
	if fault != nil {
		return fault.in(t.data.first)
	}
	t.schema.Vector = name
	for _, f := range fields {
		r := request{name: f.name, form: asFloat32, width: 1}
		if len(fields) == 1 && f.kind != kindNumber {
			r.vector, r.width = true, f.dims
		}
		t.vector = append(t.vector, binding{t.data, r})
	}
	return nil
}

// bind finds a column in the metadata, or else in the data.
func (t *Table) bind(name string) (binding, field, error) {
	for _, s := range slices.Backward(t.sources()) {
		i, err := s.find(name)
		if err != nil {
			return binding{}, field{}, err.in(s.first)
		}
		if i >= 0 {
			return binding{s, request{name: s.fields[i].name, width: 1}}, s.fields[i], nil
		}
	}
	return binding{}, field{}, nil
}

// bindText finds the column given for a role, or the one named after the role.
func (t *Table) bindText(given, role string) (binding, error) {
	names := []string{role, role + "s"}
	if given != "" {
		names = []string{given}
	}
	for _, name := range names {
		b, f, err := t.bind(name)
		switch {
		case err != nil:
			return binding{}, err
		case f.unread != nil:
			return binding{}, f.whyUnread().in(b.source.first)
		case f.kind != kindOther && f.kind != kindVector:
			return b, nil
		case given != "" && b.source == nil:
			return binding{}, t.missing(given)
		case given != "":
			return binding{}, refuse("column %s cannot be the %s: it does not hold one text or number in each row", quote(f.name), role).in(b.source.first)
		}
	}
	return binding{}, nil
}

func (t *Table) choosePreview() error {
	// Hugging Face stores an image as a struct of its bytes and its path.
	name := cmp.Or(t.options.Preview, "preview")
	if b, f, _ := t.bind(name + ".bytes"); f.kind == kindBinary {
		t.previewBytes, t.schema.Preview = b, b.name[:len(b.name)-len(".bytes")]
		if b, f, _ := t.bind(name + ".path"); f.kind == kindText {
			t.previewText = b
		}
		return nil
	}
	b, err := t.bindText(t.options.Preview, "preview")
	if err != nil || b.source == nil {
		return err
	}
	t.schema.Preview = b.name
	if _, f, _ := t.bind(b.name); f.kind == kindBinary {
		t.previewBytes = b
	} else {
		t.previewText = b
	}
	return nil
}

func (t *Table) missing(name string) *Error {
	var names []string
	file := ""
	for _, s := range t.sources() {
		names, file = append(namesOf(s.fields), names...), s.first
	}
	return refuse("there is no column %s; the columns are %s", quote(name), quoteAll(names)).in(file)
}

// agree checks that the vectors of one more file have the shape of the first's.
func (t *Table) agree(s *source, fields []field) error {
	if s != t.data || t.vector == nil {
		return nil
	}
	want, got := len(t.vector), 0
	if first := t.vector[0]; first.vector {
		if i, _ := newLookup(fields).find(first.name); i >= 0 {
			want, got = first.width, fields[i].dims
		}
	} else {
		_, found, _ := t.findVector(fields)
		got = len(found)
	}
	if want != 0 && got != 0 && got != want {
		return refuse("its vectors have %d dimensions, but those of %s have %d", got, s.first, want).
			advise("narrow the path to the files of one table")
	}
	return nil
}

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
	for _, b := range slices.Concat(t.columns, []binding{t.id, t.label, t.previewText, t.previewBytes}) {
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
