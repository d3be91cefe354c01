package text

import (
	"encoding/json"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// bareVector names the column of a file whose lines are arrays.
const bareVector = "vector"

// openJSONLines takes the columns from the keys of the first lines.
func openJSONLines(sample []string) (*textFile, error) {
	t := &textFile{empty: true}
	var tallies []tally
	index := map[string]int{}
	firstProblem, firstLine := "", 0
	for i, line := range sample {
		if isBlank(line) {
			continue
		}
		type member struct{ key, value string }
		var members []member
		problem := splitJSON(line, func(key, value string) { members = append(members, member{key, value}) })
		if t.empty {
			t.empty, firstProblem, firstLine = false, problem, i+1
			if compact := strings.Join(strings.Fields(line[:min(len(line), 64)]), ""); compact == "[" || compact == "{" ||
				strings.HasPrefix(compact, "[{") || strings.HasPrefix(compact, "[[") && strings.Count(line, "[") > 2 {
				return nil, refusal.New("the file is one JSON document, not JSON Lines").
					Advise(`write an object on each line, as pandas does with to_json(orient="records", lines=True)`)
			}
		}
		if problem != "" {
			continue
		}
		for _, m := range members {
			if _, ok := index[m.key]; !ok {
				index[m.key] = len(t.columns)
				t.columns, tallies = append(t.columns, columnar.Field{Name: strings.Clone(m.key)}), append(tallies, tally{})
			}
			tallies[index[m.key]][kindOfJSON(m.value)]++
		}
	}
	switch {
	case len(t.columns) > refusal.MaxColumns:
		return nil, refusal.TooManyColumns()
	case t.columns == nil && firstProblem != "":
		return nil, refusal.New("%s", firstProblem).OnLine(int64(firstLine))
	}
	for i, counts := range tallies {
		if t.columns[i].Kind = counts.kind(); counts[columnar.KindBinary] > counts[t.columns[i].Kind] {
			t.columns[i].Kind = columnar.KindOther
		}
	}
	t.rows = func(l *lines, _ bool, columns []format.Column) func(bool) (int64, error) {
		return jsonRows(l, t.columns, columns)
	}
	return t, nil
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
	slots := map[string]int{}
	for _, c := range columns {
		slots[fields[c.Field].Name] = c.Field
	}
	values := make([]string, len(fields))
	return func(keep bool) (_ int64, err error) {
		line := ""
		for isBlank(line) {
			if line, err = l.next(); err != nil {
				return 0, err
			}
		}
		if !keep {
			return l.number, nil
		}
		clear(values)
		problem := splitJSON(line, func(key, value string) {
			if slot, ok := slots[key]; ok {
				values[slot] = value
			}
		})
		if problem != "" {
			failRow(columns, problem)
			return l.number, nil
		}
		for _, c := range columns {
			addJSON(c.Cells, values[c.Field])
		}
		return l.number, nil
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

func jsonString(quoted string) (text string, ok bool) {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1], true
	}
	err := json.Unmarshal([]byte(quoted), &text)
	return text, err == nil
}

// splitJSON passes the members of the object on a line to member, with their
// values as written, or says what is wrong with the line. Unlike encoding/json
// it lets values be, so Python's NaN in some other column spoils no row.
func splitJSON(line string, member func(key, value string)) (problem string) {
	if !splitObject(line, member) {
		return "the line is not one complete JSON object: " + refusal.Quote(line)
	}
	return ""
}

func splitObject(line string, member func(key, value string)) bool {
	rest := strings.TrimSpace(line)
	if strings.HasPrefix(rest, "[") && strings.HasSuffix(rest, "]") {
		member(bareVector, rest)
		return true
	}
	rest, ok := strings.CutPrefix(rest, "{")
	if !ok {
		return false
	}
	for first := true; strings.TrimSpace(rest) != "}"; first = false {
		if rest, ok = strings.CutPrefix(rest, ","); ok == first {
			return false
		}
		var quoted, value string
		quoted, rest = cutJSON(rest)
		if rest, ok = strings.CutPrefix(rest, ":"); !ok || !strings.HasPrefix(quoted, `"`) {
			return false
		}
		value, rest = cutJSON(rest)
		key, ok := jsonString(quoted)
		if !ok || value == "" {
			return false
		}
		member(key, value)
	}
	return true
}

// cutJSON splits text after its first value, dropping the space around that.
// The value is "" if it is missing or not closed.
func cutJSON(text string) (value, rest string) {
	const space = " \t\r\n"
	text = strings.TrimLeft(text, space)
	if text == "" || !jsonMarks[text[0]] {
		end := strings.IndexAny(text, space+`,:"[]{}`)
		if end < 0 {
			end = len(text)
		}
		return text[:end], strings.TrimLeft(text[end:], space)
	}
	for i, depth := 0, 0; i < len(text); i++ {
		if !jsonMarks[text[i]] {
			continue
		}
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			depth++
		default:
			depth--
		}
		if i >= len(text) || depth < 0 {
			break
		}
		if depth == 0 {
			return text[:i+1], strings.TrimLeft(text[i+1:], space)
		}
	}
	return "", text
}

var jsonMarks = [256]bool{'"': true, '[': true, ']': true, '{': true, '}': true}
