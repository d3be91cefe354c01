package table

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// Options says which columns to read, and what to do with bad rows. Letter case
// in a column's name matters only where two names differ in nothing else.
type Options struct {
	// Vector names the column or array that holds the vectors, or is a pattern
	// such as dim_* for one column a dimension. If empty, it is chosen.
	Vector string
	// Metadata locates a second table with the same rows in the same order.
	// Other columns are looked for there first.
	Metadata string
	// ID, Label and Preview name columns that must exist. If empty, the columns
	// id, label and preview are used where present, and a pandas index may be the id.
	ID, Label, Preview string
	// Columns names numeric or boolean columns to read as well.
	Columns []string
	// Categorical lets a column of Columns hold text instead: see [Table.Categorical].
	Categorical bool
	// Texts names columns to read as text as well, as labels are.
	Texts []string
	// UsualTexts names more of them, which the table need not have: see [Table.Text].
	UsualTexts []string
	// CSV describes the table's files if they are delimited text, and otherwise those of Metadata.
	CSV CSV
	// NoVector reads no vectors, so the table need not have any.
	NoVector bool
	// NonZero makes a vector of zeros a bad row.
	NonZero bool
	// SkipBadRows lists bad rows in [Batch.Skipped] where a scan would fail.
	SkipBadRows bool
}

// Schema describes a table as far as its headers tell.
type Schema struct {
	Dims int
	Rows int64 // bad ones included; -1 if only a scan can tell
	// The columns in use, as the files spell them; "" if absent.
	Vector, ID, Label, Preview string
	Files                      int   // not counting metadata
	Bytes                      int64 // of those files
}

// A Table is a list of files and a choice of their columns. It holds nothing
// open, and is safe for concurrent use.
type Table struct {
	options  Options
	schema   Schema
	data     *source
	metadata *source // nil if none

	vector       []binding // one column of vectors, or a column for each dimension
	columns      []binding
	texts        []binding
	id, label    binding
	previewText  binding
	previewBytes binding
	keys         []binding // the ids of the data and of the metadata, if both have some

	caveats       Caveats
	vectorColumns []string
}

// A binding is a column of the data or of the metadata. The zero value is none.
type binding struct {
	source *source
	columnar.Request
}

// column binds a field with one value in each row, to be read as text.
func (s *source) column(f columnar.Field) binding {
	return binding{s, columnar.Request{Name: f.Name, Width: 1}}
}

// field describes the column as its first file has it. It is zero if there is
// no such column, or more than one.
func (b binding) field() columnar.Field {
	if b.source != nil {
		if i, _ := b.source.find(b.Name); i >= 0 {
			return b.source.fields[i]
		}
	}
	return columnar.Field{}
}

// Open lists the files at location, reads their headers and chooses columns.
// The location is a file, a folder or a glob, local or starting with s3://.
func Open(ctx context.Context, location string, opts Options) (*Table, error) {
	t := &Table{options: opts}
	if err := t.list(ctx, location); err != nil {
		return nil, err
	}
	for _, s := range t.sources() {
		if t.data.guesses != "" {
			s.hints.CSV = format.CSV{} // the data is delimited text, so opts.CSV is not about the metadata
		}
		if err := s.readFields(ctx); err != nil {
			return nil, err
		}
	}
	t.setAgreement()
	if err := t.choose(ctx); err != nil {
		return nil, t.withGuesses(err)
	}
	for _, s := range t.sources() {
		if err := s.readLayouts(ctx, t.requests(s)); err != nil {
			return nil, err
		}
	}
	t.dropLostIndex()
	t.schema.ID, t.schema.Label = t.id.Name, t.label.Name
	if err := t.measure(ctx); err != nil {
		return nil, err
	}
	if err := t.findCategories(ctx); err != nil {
		return nil, err
	}
	if err := t.findHex(ctx); err != nil {
		return nil, err
	}
	if t.metadata != nil && t.data.counted() {
		if err := t.metadata.countText(ctx); err != nil {
			return nil, err
		}
	}
	t.schema.Rows, t.schema.Files = t.data.rows(), len(t.data.parts)
	for _, p := range t.data.parts {
		t.schema.Bytes += p.Size
	}
	if t.metadata != nil && t.data.counted() && t.metadata.counted() && t.data.rows() != t.metadata.rows() {
		return nil, t.mismatch(t.data.rows(), t.metadata.rows())
	}
	if err := t.findCaveats(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

// Schema returns what Open found.
func (t *Table) Schema() Schema { return t.schema }

// Categorical reports for each of [Options.Columns] whether it is read as text,
// into [Batch.Categories]. With [Options.Categorical], that is a column of text
// in whose first rows most values are neither numbers nor truth values.
func (t *Table) Categorical() []bool {
	return convert(t.columns, func(b binding) bool { return b.Form == columnar.AsText })
}

// Text returns the index in [Batch.Texts] of the column with that name, and how the files spell it.
// If it is not read, the index is -1.
func (t *Table) Text(name string) (index int, spelt string) {
	b, _ := t.bind(name)
	if index = slices.IndexFunc(t.texts, func(text binding) bool { return text.source == b.source && text.Name == b.Name }); index < 0 {
		return -1, ""
	}
	return index, b.Name
}

// Files returns the locations of the table's files, metadata included.
func (t *Table) Files() (locations []string) {
	for _, s := range t.sources() {
		for _, p := range s.parts {
			locations = append(locations, p.location())
		}
	}
	return locations
}

// Identity returns a digest of the names, sizes and versions of the table's
// files, metadata included. It changes when any of them does.
func (t *Table) Identity() string {
	digest := sha256.New()
	for i, s := range t.sources() {
		for _, p := range s.parts {
			_, _ = fmt.Fprintf(digest, "%d %q %d %q\n", i, p.name(), p.Size, p.Version)
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}

func (t *Table) sources() []*source {
	if t.metadata == nil {
		return []*source{t.data}
	}
	return []*source{t.data, t.metadata}
}

func (t *Table) list(ctx context.Context, location string) error {
	data, err := listParts(ctx, location)
	if err != nil {
		return err
	}
	var metadata []*part
	described := t.options.Metadata
	if described != "" {
		if metadata, err = listParts(ctx, described); err != nil {
			return err
		}
		data = without(data, metadata)
	} else if metadata = projectorMetadata(data); metadata != nil {
		data, described = without(data, metadata), metadata[0].location()
	}

	o := t.options
	csv, fault := o.CSV.hints()
	if fault != nil {
		return fault.In(location)
	}
	h := format.Hints{Names: slices.Concat(roleNames, []string{o.Vector, o.ID, o.Label, o.Preview}, o.Columns, o.Texts, o.UsualTexts), Vector: o.Vector, NoVector: o.NoVector, CSV: csv}
	if t.data, err = newSource(location, data, h); err != nil || metadata == nil {
		return err
	}
	h.Metadata, h.NoVector = true, true
	t.metadata, err = newSource(described, metadata, h)
	return err
}

// scanned returns the columns that a scan reads, absent ones included, in the
// order in which [scanner.assemble] takes them.
func (t *Table) scanned() []binding {
	return slices.Concat(t.vector, t.columns, t.texts, []binding{t.id, t.label}, t.keys)
}

// requests returns all that may be asked of s.
func (t *Table) requests(s *source) []columnar.Request {
	var requests []columnar.Request
	for _, b := range append(t.scanned(), t.previewText, t.previewBytes) {
		if b.source == s {
			requests = append(requests, b.Request)
		}
	}
	return requests
}

// measure settles the length and the precision of the vectors.
func (t *Table) measure(ctx context.Context) error {
	if t.vector == nil {
		return nil
	}
	precision := columnar.AsFloat32
	if slices.ContainsFunc(t.data.parts, func(p *part) bool { return p.needsFloat64 }) {
		precision = columnar.AsFloat64
	}
	for i := range t.vector {
		t.vector[i].Form = precision
	}
	first := &t.vector[0]
	if first.Width == 0 {
		width, err := t.data.usualLength(ctx, first.Request)
		if err != nil {
			return err
		}
		first.Width = width
	}
	if t.schema.Dims = first.Width * len(t.vector); t.schema.Dims > refusal.MaxDims {
		return refusal.New("the vectors have %d dimensions, over the limit of %d", t.schema.Dims, refusal.MaxDims).
			In(t.data.location).Advise("each row should hold one embedding")
	}
	return nil
}

func (t *Table) mismatch(rows, described int64) *Error {
	advice := "it needs one row for each, in the same order"
	if described == rows+1 || described == rows-1 {
		advice += ", under a header that names the columns id or label, or those given in the spec"
		if t.metadata.guesses != "" {
			advice += "; " + t.metadata.guesses
		}
	}
	return refusal.New("the metadata has %d rows, but %s has %d", described, t.data.location, rows).In(t.metadata.location).Advise(advice)
}
