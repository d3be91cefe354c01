package text

import (
	"encoding/json"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// walkJSON passes the members of a record to member, with their values as
// written, or says what is wrong with the record. Where member returns true, the
// members of an object within follow, under dotted names. Unlike encoding/json
// it lets values be, so Python's NaN in some other column spoils no row.
func walkJSON(record string, member func(name, value string) (enter bool)) (problem string) {
	if !walkObject(record, "", 0, member) {
		return "the line is not one complete JSON object: " + refusal.Quote(record)
	}
	return ""
}

func walkObject(object, prefix string, depth int, member func(name, value string) bool) bool {
	return splitObject(object, func(key, value string) {
		if name := prefix + key; member(name, value) && depth < refusal.MaxNesting {
			if inner, several := innerObject(value); inner != "" && !several {
				walkObject(inner, name+".", depth+1, member)
			}
		}
	})
}

// innerObject returns the object that a value is, or that is first in its array, and whether more follow.
func innerObject(value string) (object string, several bool) {
	switch {
	case value[0] == '{':
		return value, false
	case value[0] != '[' || !strings.HasPrefix(strings.TrimLeft(value[1:], jsonSpace), "{"):
		return "", false
	}
	object, rest := cutJSON(value[1:])
	return object, strings.HasPrefix(rest, ",")
}

const jsonSpace = " \t\r\n"

func jsonString(quoted string) (text string, ok bool) {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1], true
	}
	err := json.Unmarshal([]byte(quoted), &text)
	return text, err == nil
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
	text = strings.TrimLeft(text, jsonSpace)
	end := strings.IndexAny(text, jsonSpace+`,:"[]{}`)
	if end < 0 {
		end = len(text)
	} else if c := text[0]; c == '"' || c == '[' || c == '{' {
		end = endOfValue(new(valueSearch), text)
	}
	return text[:end], strings.TrimLeft(text[end:], jsonSpace)
}

// A valueSearch is how far [endOfValue] has come.
type valueSearch struct {
	searched, depth int
	inString        bool
}

var jsonMarks = [256]bool{'"': true, '\\': true, '[': true, ']': true, '{': true, '}': true}

// endOfValue returns the length of the string, array or object that text starts
// with. If that has not ended, it returns 0, and s can go on once there is more text.
func endOfValue[T string | []byte](s *valueSearch, text T) int {
	i := s.searched
	for ; i < len(text); i++ {
		if !jsonMarks[text[i]] {
			continue
		}
		switch c := text[i]; {
		case c == '"':
			s.inString = !s.inString
		case s.inString && c == '\\':
			i++
		case s.inString:
		case c == '[' || c == '{':
			s.depth++
		case c == ']' || c == '}':
			s.depth--
		}
		if s.depth == 0 && !s.inString {
			s.searched = 0
			return i + 1
		}
	}
	s.searched = i
	return 0
}
