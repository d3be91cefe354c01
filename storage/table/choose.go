package table

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// roleNames are the names of the columns that are used without being asked for.
var roleNames = []string{"id", "ids", "label", "labels", "preview", "previews"}

// A lookup finds fields by name.
type lookup struct {
	fields []columnar.Field
	folded map[string][]int
}

func newLookup(fields []columnar.Field) lookup {
	l := lookup{fields, make(map[string][]int, len(fields))}
	for i, f := range fields {
		key := strings.ToLower(f.Name)
		l.folded[key] = append(l.folded[key], i)
	}
	return l
}

// find returns the index of the field with the given name, or -1.
func (l lookup) find(name string) (int, *Error) {
	matches := l.folded[strings.ToLower(name)]
	if len(matches) > 1 {
		matches = slices.DeleteFunc(slices.Clone(matches), func(i int) bool { return l.fields[i].Name != name })
		if len(matches) != 1 {
			return -1, refuse("more than one column is named %s", refusal.Quote(name)).advise("rename or remove the others")
		}
	}
	if len(matches) == 0 {
		return -1, nil
	}
	return matches[0], nil
}

func whyUnread(f columnar.Field) *Error {
	why := errorOf(f.Unread)
	why.Column = f.Name
	return why
}

// choose binds each role to a column, going by the first file that has rows.
func (t *Table) choose(ctx context.Context) error {
	o := t.options
	for _, name := range o.Columns {
		b, f, err := t.bind(name)
		switch {
		case err != nil:
			return err
		case b.source == nil:
			return t.missing(name)
		case f.Kind != columnar.KindNumber && f.Kind != columnar.KindText:
			return refuse("column %s does not hold one number or truth value in each row", refusal.Quote(f.Name)).in(b.source.first)
		}
		b.Form, b.Trim = columnar.AsFloat64, true
		t.columns = append(t.columns, b)
	}
	for _, name := range o.Texts {
		b, f, err := t.bind(name)
		switch {
		case err != nil:
			return err
		case b.source == nil:
			return t.missing(name)
		case f.Unread != nil:
			return whyUnread(f).in(b.source.first)
		case !f.Kind.Scalar():
			return refuse("column %s does not hold one text or number in each row", refusal.Quote(f.Name)).in(b.source.first)
		}
		b.Trim = true
		t.texts = append(t.texts, b)
	}
	var err error
	if t.label, err = t.bindText(o.Label, "label"); err != nil {
		return err
	}
	t.label.Trim = true
	if err := t.choosePreview(); err != nil {
		return err
	}
	if t.id, err = t.bindID(); err != nil {
		return err
	}
	if t.metadata != nil && t.requests(t.metadata) == nil {
		return refuse("none of the metadata's columns is used; it has %s", refusal.QuoteAll(columnar.NamesOf(t.metadata.fields))).
			in(t.metadata.first).advise("name one in data.id, data.label or data.preview")
	}
	if t.chooseKeys(); o.NoVector {
		return nil
	}
	return t.chooseVector(ctx)
}

// findCategories turns those columns to text whose first values are mostly words.
func (t *Table) findCategories(ctx context.Context) error {
	for _, s := range t.sources() {
		var candidates []*binding
		for i, b := range t.columns {
			if t.options.Categorical && b.source == s && b.field().Kind == columnar.KindText {
				candidates = append(candidates, &t.columns[i])
			}
		}
		if candidates == nil {
			continue
		}
		first, err := s.firstTexts(ctx, convert(candidates, func(b *binding) string { return b.Name }))
		if err != nil {
			return err
		}
		for i, b := range candidates {
			values := first[i].Texts
			if folders := s.partitionValues(b.Name); folders != nil {
				values = folders // the first file has only one of them
			}
			if mostlyWords(values) {
				b.Form = columnar.AsText
			}
		}
	}
	return nil
}

// partitionValues returns what the folders of each file say of a column.
func (s *source) partitionValues(name string) (values []string) {
	for _, p := range s.parts {
		names, own := p.partitions()
		if i := slices.Index(names, name); i >= 0 {
			values = append(values, own[i])
		}
	}
	return values
}

func mostlyWords(values []string) bool {
	lead := 0
	for _, value := range values {
		if _, problem := columnar.ParseCell(value, false); problem == "" {
			lead--
		} else if strings.TrimSpace(value) != "" {
			lead++
		}
	}
	return lead > 0
}

// bind finds a column in the metadata, or else in the data.
func (t *Table) bind(name string) (binding, columnar.Field, error) {
	for _, s := range slices.Backward(t.sources()) {
		i, err := s.find(name)
		if err != nil {
			return binding{}, columnar.Field{}, err.in(s.first)
		}
		if i >= 0 {
			return s.column(s.fields[i]), s.fields[i], nil
		}
	}
	return binding{}, columnar.Field{}, nil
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
		case f.Unread != nil:
			return binding{}, whyUnread(f).in(b.source.first)
		case f.Kind.Scalar():
			return b, nil
		case given != "" && b.source == nil:
			return binding{}, t.missing(given)
		case given != "":
			return binding{}, refuse("column %s cannot be the %s: it does not hold one text or number in each row", refusal.Quote(f.Name), role).in(b.source.first)
		}
	}
	return binding{}, nil
}

func (t *Table) choosePreview() error {
	// Hugging Face stores an image as a struct of its bytes and its path.
	name := cmp.Or(t.options.Preview, "preview")
	if b, f, _ := t.bind(name + ".bytes"); f.Kind == columnar.KindBinary {
		t.previewBytes, t.schema.Preview = b, b.Name[:len(b.Name)-len(".bytes")]
		if b, f, _ := t.bind(name + ".path"); f.Kind == columnar.KindText {
			t.previewText = b
		}
		return nil
	}
	b, err := t.bindText(t.options.Preview, "preview")
	if err != nil || b.source == nil {
		return err
	}
	t.schema.Preview = b.Name
	if b.field().Kind == columnar.KindBinary {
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
		names, file = append(columnar.NamesOf(s.fields), names...), s.first
	}
	return refuse("there is no column %s; the columns are %s", refusal.Quote(name), refusal.QuoteAll(names)).in(file)
}

func (t *Table) setAgreement() {
	for _, s := range t.sources() {
		s.agree = func(fields []columnar.Field) error { return t.agree(s, fields) }
	}
}

// agree checks that the vectors of one more file have the shape of the first's.
func (t *Table) agree(s *source, fields []columnar.Field) error {
	if s != t.data || t.vector == nil {
		return nil
	}
	want, got := len(t.vector), 0
	if first := t.vector[0]; first.Vector {
		if i, _ := newLookup(fields).find(first.Name); i >= 0 {
			want, got = first.Width, fields[i].Dims
		}
	} else if t.options.Vector != "" {
		found, _ := t.givenVector(fields)
		got = len(found.fields)
	} else {
		for _, c := range vectorCandidates(t.free(fields)) {
			if strings.EqualFold(c.name, t.schema.Vector) {
				got = len(c.fields)
			}
		}
	}
	if want != 0 && got != 0 && got != want {
		return refuse("its vectors have %d dimensions, but those of %s have %d", got, s.first, want).
			advise("narrow the path to the files of one table")
	}
	return nil
}
