package columnar

import (
	"encoding/json"

	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A Field describes a column of a file.
type Field struct {
	Name    string
	Kind    Kind
	Dims    int            // of a vector, if the header tells
	Single  bool           // float32 holds its numbers exactly
	Shape   string         // of a vector that is stored with several axes, in words
	Stacked bool           // each of its vectors is an array of its own
	Classes []string       // what its integers stand for
	Unread  *refusal.Error // why it cannot be read, if there is more to say than its kind
}

// NestedLists is the Shape of vectors whose axes have no stated lengths.
const NestedLists = "lists of lists"

// A Kind is what a column holds in each row.
type Kind uint8

// The kinds.
const (
	KindOther Kind = iota // cannot be read
	KindNumber
	KindVector
	KindText
	KindBinary
)

// NamesOf returns the names of fields.
func NamesOf(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// HuggingFaceKey is where the datasets library describes a schema's features.
const HuggingFaceKey = "huggingface"

// NameHuggingFaceClasses gives each ClassLabel field the names of its classes.
func NameHuggingFaceClasses(fields []Field, description string) {
	var described struct {
		Info struct{ Features map[string]json.RawMessage }
	}
	if json.Unmarshal([]byte(description), &described) != nil {
		return
	}
	for i, f := range fields {
		var feature struct {
			Type  string `json:"_type"`
			Names []string
		}
		if json.Unmarshal(described.Info.Features[f.Name], &feature) == nil && feature.Type == "ClassLabel" {
			fields[i].Classes = feature.Names
		}
	}
}
