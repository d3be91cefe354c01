package ingest

import (
	"fmt"
	"strings"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/table"
)

// Caveats returns the warnings about how a table was read.
func Caveats(t *table.Table) (warnings []result.Warning) {
	warn := func(code, message string) {
		if message != "" {
			warnings = append(warnings, result.Warningf(code, "%s", message))
		}
	}
	c := t.Caveats()
	warn("vector_choice", c.VectorChoice)
	warn("flattened", c.Flattened)
	warn("arrays_as_rows", c.Stacked)
	warn("uneven_parts", c.UnevenParts)
	warn("table_log", c.TableLog)
	warn("index_lost", c.LostIndex)
	return warnings
}

// ColumnChange describes the first difference between two results of [table.Table.VectorColumns], or returns "".
func ColumnChange(columns, expected []string) string {
	for i := range min(len(columns), len(expected)) {
		if !strings.EqualFold(columns[i], expected[i]) {
			return fmt.Sprintf("%.60q stands in the place of %.60q", columns[i], expected[i])
		}
	}
	return ""
}
