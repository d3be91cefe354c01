package findings

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
)

// lookalikes describes the names that differ from a more common one only in spaces,
// letter case, Unicode form or a final full stop. It returns "" if there are none.
func lookalikes(c dataset.Counts) string {
	first, pairs, example := map[string]string{}, 0, ""
	for _, name := range c.Largest(dataset.MaxNames) {
		key := strings.TrimSuffix(strings.ToLower(strings.Join(strings.Fields(norm.NFKC.String(name)), "")), ".")
		usual, seen := first[key]
		if !seen {
			first[key] = name
		} else if pairs++; pairs == 1 {
			example = fmt.Sprintf("%.60q (%d rows) and %.60q (%d)", usual, c.Rows[usual], name, c.Rows[name])
		}
	}
	if pairs > 1 {
		example += fmt.Sprintf(", among %d such pairs", pairs)
	}
	return example
}
