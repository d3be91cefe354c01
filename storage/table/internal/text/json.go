package text

import (
	"cmp"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// bareVector names the column of a file whose rows are only vectors.
const bareVector = "vector"

// maxNestedColumns stops an object that serves as a dictionary, with other keys in each record.
const maxNestedColumns = 1 << 14

// openJSON takes the columns from the keys of the first records, which are lines or the elements of an array.
func openJSON(sample []string) (*textFile, error) {
	t := &textFile{empty: true}
	var tallies []tally
	index := map[string]int{}
	firstProblem, firstLine := "", 0
	for i, line := range sample {
		if isBlank(line) {
			continue
		}
		type member struct{ name, value string }
		var members []member
		problem := walkJSON(line, func(name, value string) bool {
			members = append(members, member{name, value})
			_, known := index[name]
			return len(name) < 256 && (known || len(t.columns)+len(members) < maxNestedColumns)
		})
		if t.empty {
			t.empty, firstProblem, firstLine = false, problem, i+1
		}
		if problem != "" {
			continue
		}
		for _, m := range members {
			at, known := index[m.name]
			if !known && (len(t.columns) < maxNestedColumns || !strings.Contains(m.name, ".")) {
				at, known, index[m.name] = len(t.columns), true, len(t.columns)
				t.columns, tallies = append(t.columns, columnar.Field{Name: strings.Clone(m.name)}), append(tallies, tally{})
			}
			if known {
				tallies[at][describeJSON(&t.columns[at], m.value)]++
			}
		}
	}
	switch {
	case len(t.columns) > refusal.MaxColumns:
		return nil, refusal.TooManyColumns()
	case t.columns == nil && firstProblem != "":
		return nil, refusal.New("%s", firstProblem).OnLine(int64(firstLine))
	}
	for i, counts := range tallies {
		if f := &t.columns[i]; counts[columnar.KindBinary] > counts[counts.kind()] {
			f.Kind = columnar.KindOther
		} else {
			f.Kind, f.Unread = counts.kind(), nil
		}
	}
	t.rows = func(l *lines, _ bool, columns []format.Column) func(bool) (int64, error) {
		return jsonRows(l, t.columns, columns)
	}
	return t, nil
}

// describeJSON returns the kind of a value, and notes in its field what may surprise.
func describeJSON(f *columnar.Field, value string) columnar.Kind {
	kind := kindOfJSON(value)
	f.List = f.List || (kind == columnar.KindVector || value[0] == '[') && !strings.ContainsAny(value[1:], "[{")
	if kind == columnar.KindVector {
		f.Shape = shapeOf(value)
	} else if _, several := innerObject(value); several && strings.Contains(value[1:], "[") {
		f.Unread = refusal.New("it holds several records in one row").Advise("write each of them as a row of its own")
	}
	return kind
}

// kindOfJSON is kindBinary for an object, or an array of other things than numbers.
func kindOfJSON(value string) columnar.Kind {
	switch value[0] {
	case '"':
		if text, _ := jsonString(value); strings.HasPrefix(text, "[") && kindOfText(text, false) == columnar.KindVector {
			return columnar.KindVector
		}
		return columnar.KindText
	case '{':
		return columnar.KindBinary
	case '[':
		if isBlank(value[1 : len(value)-1]) {
			return columnar.KindOther
		} else if strings.Contains(value, "{") || strings.Contains(value, `"`) && columnar.ParseVector(value, func(float64) {}) != "" {
			return columnar.KindBinary
		}
		return columnar.KindVector
	}
	if value == "null" {
		return columnar.KindOther
	}
	return columnar.KindNumber
}

func jsonRows(l *lines, fields []columnar.Field, columns []format.Column) func(keep bool) (int64, error) {
	slots, parents := map[string]int{}, map[string]bool{}
	for _, c := range columns {
		name := fields[c.Field].Name
		slots[name] = c.Field
		for i := range len(name) {
			if name[i] == '.' {
				parents[name[:i]] = true
			}
		}
	}
	values := make([]string, len(fields))
	return func(keep bool) (int64, error) {
		line, err := l.nextFilled()
		if err != nil || !keep {
			return l.start(), err
		}
		clear(values)
		crowded := ""
		problem := walkJSON(line, func(name, value string) bool {
			if slot, ok := slots[name]; ok {
				values[slot] = value
			}
			if !parents[name] {
				return false
			}
			if _, several := innerObject(value); several {
				crowded = refusal.Quote(name) + " holds several records, each of which needs a row of its own"
			}
			return true
		})
		if problem = cmp.Or(problem, crowded); problem != "" {
			failRow(columns, problem)
			return l.start(), nil
		}
		for _, c := range columns {
			addJSON(c.Cells, values[c.Field])
		}
		return l.start(), nil
	}
}

func addJSON(c *columnar.Cells, value string) {
	switch {
	case value == "" && c.Form != columnar.AsText:
		c.Fail("the line lacks this key")
	case value == "" || value == "null" || value == "NaN" && c.Form == columnar.AsText:
		c.AddNull()
	case value[0] != '"':
		addCell(c, value, false)
	default:
		if text, ok := jsonString(value); ok {
			addCell(c, text, false)
		} else {
			c.Fail(refusal.Quote(value) + " is not a valid JSON string")
		}
	}
}
