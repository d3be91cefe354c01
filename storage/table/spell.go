package table

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
)

// findHex decides for each column of bytes whether they are text, as some writers store that, or are
// to be spelt in hexadecimal. Its first rows decide for all, so that a column has one spelling.
func (t *Table) findHex(ctx context.Context) error {
	bindings := []*binding{&t.id, &t.label}
	for _, some := range [][]binding{t.columns, t.texts, t.keys} {
		for i := range some {
			bindings = append(bindings, &some[i])
		}
	}
	for _, b := range bindings {
		if b.Form != columnar.AsText || !b.field().Bytes {
			continue
		}
		const enough = 1024
		first, err := b.source.peek(ctx, b.source.firstFile(), enough, b.Request)
		if _, bad := errors.AsType[*Error](err); err != nil && !bad { // a scan tells of that, after any earlier fault
			return err
		}
		lead := 0 // of the values that are no text
		for _, value := range first.cells[0].Texts {
			if !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool { return r < '\t' }) {
				lead++
			} else if value != "" {
				lead--
			}
		}
		b.Hex = lead > 0
	}
	return nil
}

// spell makes a column's values text. One that should be text and is not makes a bad row.
func spell(c *columnar.Cells) {
	for i, value := range c.Texts {
		if c.Hex {
			c.Texts[i] = hex.EncodeToString([]byte(value))
		} else if !utf8.ValidString(value) {
			c.Faults = append(c.Faults, columnar.Fault{Index: i, Problem: "the value is not UTF-8, though the column holds text"})
		}
	}
}
