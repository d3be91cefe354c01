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
			return -1, refusal.New("more than one column is named %s", refusal.Quote(name)).Advise("rename or remove the others")
		}
	}
	if len(matches) == 0 {
		return -1, nil
	}
	return matches[0], nil
}

// whyUnread returns the error for using a column of a file that has [columnar.Field.Unread].
func whyUnread(f columnar.Field, file string) *Error {
	why := *f.Unread
	why.File, why.Column = file, f.Name
	return &why
}

// choose binds each role to a column, going by the first file that has rows.
func (t *Table) choose(ctx context.Context) error {
	o := t.options
	for _, name := range o.Columns {
		b, err := t.bindGiven(name)
		if err != nil {
			return err
		}
		if k := b.field().Kind; k != columnar.KindNumber && k != columnar.KindText {
			return refusal.New("column %s does not hold one number or truth value in each row", refusal.Quote(b.Name)).In(b.source.first)
		}
		b.Form, b.Trim = columnar.AsFloat64, true
		t.columns = append(t.columns, b)
	}
	for _, name := range o.Texts {
		b, err := t.bindGiven(name)
		if err != nil {
			return err
		}
		if !b.field().Kind.Scalar() {
			return refusal.New("column %s does not hold one text or number in each row", refusal.Quote(b.Name)).In(b.source.first)
		}
		b.Trim = true
		t.texts = append(t.texts, b)
	}
	for _, name := range o.UsualTexts {
		if b, _ := t.bind(name); b.field().Kind.Scalar() {
			b.Trim = true
			t.texts = append(t.texts, b)
		}
	}
	var err error
	if t.label, err = t.bindText(o.Label, "label"); err != nil {
		return err
	}
	t.label.Trim, t.label.List = true, t.label.field().List
	if err := t.choosePreview(); err != nil {
		return err
	}
	if t.id, err = t.bindID(); err != nil {
		return err
	}
	if t.metadata != nil && t.requests(t.metadata) == nil {
		return refusal.New("none of the metadata's columns is used; it has %s", refusal.QuoteAll(columnar.NamesOf(t.metadata.fields))).
			In(t.metadata.first).Advise("name one in data.id, data.label or data.preview")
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
		const enough = 1024
		first, err := s.peek(ctx, s.firstFile(), enough, convert(candidates, func(b *binding) columnar.Request { return s.column(b.field()).Request })...)
		if err != nil {
			return err
		}
		for i, b := range candidates {
			values := first.cells[i].Texts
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

// bind finds a column in the metadata, or else in the data. It is no error if neither has it.
func (t *Table) bind(name string) (binding, error) {
	for _, s := range slices.Backward(t.sources()) {
		switch i, err := s.find(name); {
		case err != nil:
			return binding{}, err.In(s.first)
		case i >= 0 && s.fields[i].Unread != nil:
			return binding{}, whyUnread(s.fields[i], s.first)
		case i >= 0:
			return s.column(s.fields[i]), nil
		}
	}
	return binding{}, nil
}

// bindGiven is bind for a column that must exist.
func (t *Table) bindGiven(name string) (binding, error) {
	b, err := t.bind(name)
	if err != nil || b.source != nil {
		return b, err
	}
	var names []string
	file := ""
	for _, s := range t.sources() {
		names, file = append(columnar.NamesOf(s.fields), names...), s.first
	}
	return b, refusal.New("there is no column %s; the columns are %s", refusal.Quote(name), refusal.QuoteAll(names)).In(file)
}

// bindText finds the column given for a role, or else any that is named after the role.
func (t *Table) bindText(given, role string) (binding, error) {
	// Beside a tokenizer's input_ids, a list of labels has one for each token.
	tokens, _ := t.bind("input_ids")
	fits := func(f columnar.Field) bool {
		return f.Kind.Scalar() || f.List && role == "label" && (given != "" || tokens.source == nil)
	}
	if given != "" {
		b, err := t.bindGiven(given)
		if err == nil && !fits(b.field()) {
			err = refusal.New("column %s cannot be the %s: it does not hold one text or number in each row", refusal.Quote(b.Name), role).In(b.source.first)
		}
		return b, err
	}
	for _, name := range []string{role, role + "s"} {
		if b, err := t.bind(name); err != nil || fits(b.field()) {
			return b, err
		}
	}
	return binding{}, nil
}

func (t *Table) choosePreview() error {
	// Hugging Face stores an image as a struct of its bytes and its path.
	name := cmp.Or(t.options.Preview, "preview")
	if b, _ := t.bind(name + ".bytes"); b.field().Kind == columnar.KindBinary {
		t.previewBytes, t.schema.Preview = b, b.Name[:len(b.Name)-len(".bytes")]
		if b, _ := t.bind(name + ".path"); b.field().Kind == columnar.KindText {
			t.previewText = b
		}
		return nil
	}
	b, err := t.bindText(t.options.Preview, "preview")
	if t.schema.Preview = b.Name; b.field().Kind == columnar.KindBinary {
		t.previewBytes = b
	} else {
		t.previewText = b
	}
	return err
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
		return refusal.New("its vectors have %d dimensions, but those of %s have %d", got, s.first, want).
			Advise("narrow the path to the files of one table")
	}
	return nil
}
