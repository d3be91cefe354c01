package columnar

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// ParseFloat reads a decimal number. One too large for float64 is infinite.
func ParseFloat(text string) (float64, bool) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil && strings.Contains(text, "−") {
		x, err = strconv.ParseFloat(strings.ReplaceAll(text, "−", "-"), 64)
	}
	return x, err == nil || errors.Is(err, strconv.ErrRange)
}

// ParseCell reads a number or a truth value, or says what is wrong with text.
func ParseCell(text string, decimalComma bool) (x float64, problem string) {
	text = strings.TrimSpace(text)
	number := text
	if decimalComma {
		if strings.Contains(text, ".") {
			return 0, refusal.Quote(text) + " has a point, but the file's other numbers have decimal commas"
		}
		number = strings.Replace(text, ",", ".", 1)
	}
	if x, ok := ParseFloat(number); ok {
		return x, ""
	}
	switch strings.ToLower(text) {
	case "":
		return 0, "the cell is empty"
	case "true", "yes":
		return 1, ""
	case "false", "no":
		return 0, ""
	}
	return 0, refusal.Quote(text) + " is not a number"
}

// ParseVector passes the numbers in text to add, or says what is wrong with it.
// It reads JSON arrays, and what Python, NumPy, PyTorch and PostgreSQL print.
func ParseVector(text string, add func(float64)) (problem string) {
	list, closed := Unwrap(strings.TrimSpace(text))
	if !closed {
		return "the vector lacks its closing bracket"
	}
	if strings.Contains(list, "...") {
		return `the vector was printed with "..." in place of most of its numbers, which are lost: save it with .tolist(), or as Parquet`
	}
	commas, n := 0, 0
	var mark byte // that sets the numbers apart
	for i := 0; i < len(list); {
		if separates[list[i]] {
			if c := list[i]; c == ',' || c == ';' || c == '|' {
				if commas++; commas > n {
					return fmt.Sprintf("element %d of the vector is empty", n)
				} else if mark != 0 && mark != c { // as in [0,5;1,5]
					return mixedMarks
				}
				mark = c
			}
			i++
			continue
		}
		start := i
		for i < len(list) && !separates[list[i]] {
			i++
		}
		token := list[start:i]
		switch last := len(token) - 1; {
		case token[last] == ')' && strings.HasPrefix(token, "np."): // np.float32(0.5)
			token = token[strings.IndexByte(token, '(')+1 : last]
		case last > 0 && token[0] == token[last] && (token[0] == '"' || token[0] == '\''):
			token = token[1:last]
		}
		x, ok := ParseFloat(token)
		switch {
		case token == "null" || token == "None" || token == "NULL":
			return fmt.Sprintf("element %d of the vector is null", n)
		case !ok:
			return fmt.Sprintf("element %d of the vector, %s, is not a number", n, refusal.Quote(token))
		}
		add(x)
		n++
	}
	// As in [0,5 1,5], where the commas are decimal.
	if commas > 0 && commas != n-1 {
		return mixedMarks
	}
	return ""
}

const mixedMarks = "the vector's numbers are not all set apart alike: use commas between them and decimal points within them"

// WithPoints rewrites the decimal commas of a vector, if something else sets its numbers apart.
func WithPoints(text string, decimalComma bool) string {
	if !decimalComma || strings.Contains(text, ".") || strings.Contains(text, ", ") || !strings.ContainsAny(strings.Trim(text, "[] "), " ;|") {
		return text
	}
	return strings.ReplaceAll(text, ",", ".")
}

var separates = [256]bool{' ': true, '\t': true, '\n': true, '\r': true, ',': true, ';': true, '|': true, '[': true, ']': true}

// Unwrap returns what lies within the brackets of a printed vector, if it has any.
func Unwrap(text string) (list string, closed bool) {
	if strings.HasPrefix(text, "array([") || strings.HasPrefix(text, "tensor([") {
		start, end := strings.IndexByte(text, '['), strings.LastIndexByte(text, ']')
		if end < 0 {
			return "", false
		}
		return text[start+1 : end], true
	}
	for _, pair := range []string{"[]", "()", "{}"} {
		if inner, ok := strings.CutPrefix(text, pair[:1]); ok {
			return strings.CutSuffix(inner, pair[1:])
		}
	}
	return text, true
}
