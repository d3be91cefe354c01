package columnar

import (
	"encoding/json"
	"slices"
	"strings"
)

// JoinLast makes one row of the last n, which were the items of a list. Empty ones are left out.
func (c *Cells) JoinLast(n int) {
	c.Rows -= n
	c.Texts = append(c.Texts[:c.Rows], ListText(c.Texts[c.Rows:]))
	c.Rows++
}

// ListText writes items as a JSON array. Numbers get no quotes.
func ListText(items []string) string {
	var text strings.Builder
	encoder, values := json.NewEncoder(&text), []any{}
	for _, item := range slices.DeleteFunc(items, func(item string) bool { return item == "" }) {
		if strings.Trim(item, "-.0123456789") == "" && json.Valid([]byte(item)) {
			values = append(values, json.Number(item))
		} else {
			values = append(values, item)
		}
	}
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(values) // which cannot fail
	return strings.TrimSpace(text.String())
}
