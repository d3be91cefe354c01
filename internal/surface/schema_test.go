package surface

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/embaudit/embaudit/pipeline/spec"
)

func TestSchemasFollowTheStructs(t *testing.T) {
	for name, s := range map[string]*jsonschema.Schema{
		"spec":   settingSchema(specFields(t)),
		"result": outputSchema(resultFields(t)),
		"run":    outputSchema(runFields(t)),
	} {
		s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", "embaudit "+name
		_, err := s.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
		must(t, err)
		text, err := json.MarshalIndent(s, "", "  ")
		must(t, err)
		generated(t, "schemas/"+name+".schema.json", string(text)+"\n")
	}
}

// itemSchema describes the field's value, or one item if it is a list.
func itemSchema(f field, child func(field) *jsonschema.Schema) *jsonschema.Schema {
	s := new(jsonschema.Schema)
	for _, value := range f.enum {
		s.Enum = append(s.Enum, value)
	}
	if f.children != nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	for _, c := range f.children {
		s.Properties[c.name()] = child(c)
		s.PropertyOrder = append(s.PropertyOrder, c.name())
	}
	return s
}

// outputSchema allows unknown fields, since later versions may add some.
func outputSchema(f field) *jsonschema.Schema {
	s := itemSchema(f, outputSchema)
	s.Type = f.kind
	if f.goType == reflect.TypeFor[time.Time]() {
		s.Format = "date-time"
	}
	for _, c := range f.children {
		if !c.optional {
			s.Required = append(s.Required, c.name())
		}
	}
	if f.list {
		s = &jsonschema.Schema{Type: "array", Items: s}
	}
	s.Description = f.doc
	return s
}

// settingSchema follows the spec's decoder: unknown keys are errors, an empty value
// is the default, and a name need not be quoted when it looks like a number.
// Outside lists no key is required, since flags can supply it.
func settingSchema(f field) *jsonschema.Schema {
	s := itemSchema(f, settingSchema)
	s.Types = []string{f.kind}
	switch {
	case f.auto():
		s.Types, s.Pattern, s.ExclusiveMinimum = append(s.Types, "string"), "^auto$", new(0.0)
	case f.goType == reflect.TypeFor[spec.Summary](), f.goType == reflect.TypeFor[spec.Findings]():
		s.Types = append(s.Types, "boolean")
	case f.kind == "string" && len(f.enum) == 0:
		s.Types = append(s.Types, "number", "boolean")
	}
	if f.children != nil {
		s.AdditionalProperties = &jsonschema.Schema{Not: new(jsonschema.Schema)}
	}
	for _, c := range f.children {
		if f.list && strings.HasSuffix(c.doc, "Required.") {
			s.Required = append(s.Required, c.name())
		}
	}
	if f.list {
		s = &jsonschema.Schema{Types: []string{"array"}, Items: s, UniqueItems: f.children == nil}
	}
	if s.Types = append(s.Types, "null"); s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	s.Description, s.Default = f.doc, f.preset
	return s
}

// validate checks a JSON document against a published schema.
func validate(t *testing.T, name string, document []byte) error {
	t.Helper()
	var s jsonschema.Schema
	must(t, json.Unmarshal([]byte(read(t, "schemas/"+name+".schema.json")), &s))
	resolved, err := s.Resolve(nil)
	must(t, err)
	var value any
	must(t, json.Unmarshal(document, &value))
	return resolved.Validate(value)
}
