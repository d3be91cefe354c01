package refusal

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The limits lie far above real use. They keep a damaged file, or one that is
// not a table at all, from exhausting memory.
const (
	MaxDims      = 1 << 16   // numbers in a vector
	MaxColumns   = 1 << 17   // columns in a file
	MaxNames     = 1 << 20   // lines in a list of names
	MaxLine      = 64 << 20  // bytes in a line or record of text
	MaxHeader    = 256 << 20 // bytes in the header or footer of a binary file
	MaxPage      = 1 << 30   // bytes in a Parquet page or a binary cell
	MaxNesting   = 32        // levels in a schema
	MaxMagnitude = 1e15      // squared distances stay finite in float32
)

// ErrTruncated is wrapped by the error of a file that is shorter than it says.
var ErrTruncated = errors.New("it ends early")

// Recovered runs a step of a parser, and returns its panic as an error.
func Recovered(step func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	return step()
}

// Quote makes a user's text safe and short enough for a message.
func Quote[S string | []byte](text S) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(string(text[:most]), "")) + "..."
	}
	return strconv.Quote(string(text))
}

// QuoteAll lists the first few of names for a message.
func QuoteAll(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, Quote(name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}

var plainWord = regexp.MustCompile(`^[\w.,:/=@%+-]+$`)

// Set returns the flag that changes a setting, quoted so that it can be pasted into a shell.
func Set(key, value string) string {
	if !plainWord.MatchString(strings.NewReplacer("*", "x", "[0-9]", "x").Replace(value)) || strings.EqualFold(value, "null") || strings.HasSuffix(value, ":") {
		value = strconv.Quote(value) // for YAML
	}
	if argument := key + "=" + value; !plainWord.MatchString(argument) {
		return "--set '" + strings.ReplaceAll(argument, "'", `'\''`) + "'"
	}
	return "--set " + key + "=" + value
}

// TooManyColumns refuses a file that has more than MaxColumns.
func TooManyColumns() *Error {
	return New("the file has more than %d columns, which is the limit", MaxColumns).Advise("each row should hold one embedding")
}
