package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// Caveats are the ways in which a table may not have been read as its owner
// meant. Each is a message that says what to do, or "" if it does not apply. None
// depends on where the table lies.
type Caveats struct {
	VectorChoice string // another column may be the one with the vectors
	Flattened    string // each row has several axes, which were joined
	Stacked      string // each array of the file was taken as a row
	UnevenParts  string // the files of the data and of the metadata do not pair up
	TableLog     string // the files belong to a table whose log says which rows count
	LostIndex    string // the pandas index does not fit the rows, so it is not the id
}

// Caveats returns what Open noticed. They are not kept by [Table.MarshalBinary].
func (t *Table) Caveats() Caveats { return t.caveats }

// VectorColumns returns the columns that make up the vector if only their order
// in the file tells which dimension each is, and otherwise nil.
func (t *Table) VectorColumns() []string { return t.vectorColumns }

func (t *Table) findCaveats(ctx context.Context) (err error) {
	if len(t.vector) == 1 {
		f := t.vector[0].field()
		if f.Shape != "" {
			t.caveats.Flattened = fmt.Sprintf("The column %s has %s, and all %d numbers of a row were taken as one vector. If they are the vectors of tokens or patches, save their mean instead.",
				refusal.Quote(f.Name), f.Shape, t.schema.Dims)
		}
		if f.Stacked && t.options.Vector == "" {
			t.caveats.Stacked = fmt.Sprintf("Each array of the file was taken as one row of %d numbers, with its name as the id. Pass %s to confirm that, or %s if each is a column.",
				t.schema.Dims, refusal.Set("data.vector", f.Name), refusal.Set("data.vector", "*"))
		}
	}
	if logged := loggedTableOf(t.data.parts[0]); logged != nil && len(t.data.parts) > 1 {
		t.caveats.TableLog = fmt.Sprintf("The files seem to belong to %s, so they may have rows that were deleted or replaced. To audit only the live rows, %s", logged.what, logged.advice)
	}
	t.caveats.UnevenParts, err = t.compareParts(ctx)
	return err
}

// compareParts looks for a sign that the data and the metadata were not written
// side by side: both are in several files, and those differ in length.
func (t *Table) compareParts(ctx context.Context) (string, error) {
	if t.metadata == nil || t.keys != nil || len(t.data.parts) < 2 || len(t.metadata.parts) < 2 {
		return "", nil
	}
	var filled [2][]*part
	for i, s := range t.sources() {
		if !s.counted() { // count a copy, so that a warning does not change how the input is split
			s = &source{hints: s.hints, parts: convert(s.parts, func(p *part) *part {
				return &part{Object: p.Object, Layout: p.Layout, store: p.store, root: p.root}
			})}
			if err := s.countText(ctx); err != nil || !s.counted() {
				return "", err
			}
		}
		filled[i] = slices.DeleteFunc(slices.Clone(s.parts), func(p *part) bool { return p.Rows == 0 })
	}
	pairs := min(len(filled[0]), len(filled[1]))
	for i := range pairs {
		if data, metadata := filled[0][i], filled[1][i]; pairs > 1 && data.Rows != metadata.Rows {
			return fmt.Sprintf("The files of the data and the metadata do not pair up: %s has %d rows, and %s has %d. Rows were matched by position, with files in the order of their names. Check that this is right.",
				refusal.Quote(data.name()), data.Rows, refusal.Quote(metadata.name()), metadata.Rows), nil
		}
	}
	return "", nil
}
