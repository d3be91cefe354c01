package table

import (
	"math/big"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// chooseKeys finds ids that both the data and the metadata have. Rows are matched
// by position, and those ids show whether that is right.
func (t *Table) chooseKeys() {
	if t.metadata == nil {
		return
	}
	for _, name := range []string{t.options.ID, "id", "ids"} {
		var keys []binding
		for _, s := range t.sources() {
			if i, _ := s.find(name); i >= 0 && name != "" && s.fields[i].Kind != columnar.KindOther && s.fields[i].Kind != columnar.KindVector {
				keys = append(keys, binding{s, columnar.Request{Name: s.fields[i].Name, Width: 1}})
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
			advise("rows are matched by position, so sort both tables by id; if the two columns mean different things, rename one")
	}
	return nil
}

// sameKey allows for a missing id, and for what formats do to one: 7 may have become 7.0 or 007.
func sameKey(a, b string) bool {
	if a == b {
		return true
	}
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	if texts := printable([]string{a, b}); a == "" || b == "" || texts[0] == texts[1] {
		return true
	}
	x, _, errX := big.ParseFloat(a, 10, 256, big.ToNearestEven)
	y, _, errY := big.ParseFloat(b, 10, 256, big.ToNearestEven)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}
