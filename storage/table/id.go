package table

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// bindID finds the ids: the column given, or else one named id, or else a pandas
// index. The other roles must be bound first, since an index may have one of them.
func (t *Table) bindID() (binding, error) {
	b, err := t.bindText(t.options.ID, "id")
	if err != nil || t.options.ID != "" {
		return b, err
	}
	if b.source != nil {
		b.Optional = b.field().Index != ""
		return b, nil
	}
	taken := t.taken()
	for _, s := range slices.Backward(t.sources()) {
		for _, f := range s.fields {
			named := f.Index != "" && f.Kind.Scalar() && !taken[f.Index] && !strings.EqualFold(f.Index, t.options.Vector)
			if named || f.Index == "" && f.Name == columnar.FirstIndex && f.Kind == columnar.KindText {
				b = s.column(f)
				b.Optional = true
				return b, nil
			}
		}
	}
	return binding{}, nil
}

// dropLostIndex stops using a pandas index that some file does not have for all its rows.
func (t *Table) dropLostIndex() {
	lacking := func(b binding) *part {
		if b.Optional {
			if i := slices.IndexFunc(b.source.parts, func(p *part) bool { return p.lostIndex }); i >= 0 {
				return b.source.parts[i]
			}
		}
		return nil
	}
	if slices.ContainsFunc(t.keys, func(b binding) bool { return lacking(b) != nil }) {
		t.keys = nil
	}
	if p := lacking(t.id); p != nil {
		t.caveats.LostIndex = fmt.Sprintf("The ids are row numbers, since %s does not have the pandas index %s for its rows, as happens when a frame is filtered or divided into files. To keep the ids, %s, and name that column in data.id.",
			refusal.Quote(p.name()), refusal.Quote(cmp.Or(t.id.field().Index, t.id.Name)), saveIndex)
		t.id = binding{}
	}
}

const saveIndex = "save the frame again after reset_index()"

// chooseKeys finds ids that both the data and the metadata have. Rows are matched
// by position, and those ids show whether that is right.
func (t *Table) chooseKeys() {
	if t.metadata == nil {
		return
	}
	for _, name := range []string{t.options.ID, "id", "ids", t.id.field().Index} {
		var keys []binding
		for _, s := range t.sources() {
			if i, _ := s.find(name); i >= 0 && name != "" && s.fields[i].Kind.Scalar() {
				key := s.column(s.fields[i])
				key.Optional = s.fields[i].Index != ""
				keys = append(keys, key)
			}
		}
		if len(keys) == 2 {
			t.keys = keys
			return
		}
	}
}

// checkKeys refuses the first row whose ids differ. To skip it would not help, since the order is at fault.
func (s *scanner) checkKeys(rows []int64, data, metadata []string) error {
	for i, row := range rows {
		if sameKey(data[i], metadata[i]) {
			continue
		}
		if err := s.data.verify(); err != nil {
			return err
		}
		problem := "the id is " + refusal.Quote(metadata[i]) + ", but that of the same row of " + s.Table.data.location + " is " + refusal.Quote(data[i])
		return s.metadata.errorAt(row, s.keys[1].Name, columnar.Fault{Problem: problem}).
			Advise("rows are matched by position, so sort both tables by id; if the two columns mean different things, rename one")
	}
	return nil
}

// sameKey allows for a missing id, and for what formats do to one: 7 may have become 7.0 or 007.
func sameKey(a, b string) bool {
	if a == b {
		return true
	}
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	if a == "" || b == "" || a == b {
		return true
	}
	x, _, errX := big.ParseFloat(a, 10, 256, big.ToNearestEven)
	y, _, errY := big.ParseFloat(b, 10, 256, big.ToNearestEven)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}
