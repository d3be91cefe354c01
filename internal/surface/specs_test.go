package surface

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// judge returns what the schema and the product each make of a spec, or a part of one.
func judge(t *testing.T, text string) (bySchema, byProduct error) {
	t.Helper()
	var document any
	must(t, yaml.Unmarshal([]byte(text), &document))
	asJSON, err := json.Marshal(document)
	must(t, err)
	s, err := spec.Load(testenv.WriteFile(t, filepath.Join(t.TempDir(), "spec.yaml"), text))
	if err == nil && s.Out != "" && s.Data.Path != "" {
		err = s.Validate()
	}
	return validate(t, "spec", asJSON), err
}

func TestSchemaAgreesWithTheDecoder(t *testing.T) {
	const head = "data: {path: a.npy}\nout: 'audits/{date}'\n"
	const banks = "concepts: {columns: [a, 2]}, classes: {columns: [y]}"
	for tail, valid := range map[string]bool{
		"":                                      true,
		"summary: false":                        true,
		"summary:":                              true,
		"summary: {gamma: auto, side: null}":    true,
		"summary: {gamma: 0.5}":                 true,
		"importance: {" + banks + "}":           true,
		"summary: {gamma: 0}":                   false,
		"summary: {gamma: automatic}":           false,
		"summary: {prototypes: 1.5}":            false,
		"summary: {side: over}":                 false,
		"summary: {prototype: 5}":               false,
		"summery: false":                        false,
		"seed: [1]":                             false,
		"importance: {tests: [global, global]}": false,
		"importance: {tests: [null]}":           false,
		"importance: {" + banks + "}\ngates: {must_matter: [{class: y, concept: a, test: global}]}": true,
		"importance: {" + banks + "}\ngates: {must_matter: [{class: y, test: global}]}":             false,
	} {
		if bySchema, byProduct := judge(t, head+tail); (bySchema == nil) != valid || (byProduct == nil) != valid {
			t.Errorf("%q: want valid: %v\nschema: %v\nproduct: %v", tail, valid, bySchema, byProduct)
		}
	}
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// TestExampleSpecs takes for a spec each YAML file, block in a page, or file in a
// ConfigMap that begins with one of the spec's keys.
func TestExampleSpecs(t *testing.T) {
	names, err := doublestar.Glob(os.DirFS(testenv.Root()), "{README.md,{docs,examples,deploy}/**/*.{md,yaml,yml}}")
	must(t, err)
	keys, checked := specFields(t).children, 0
	var check func(name, text string)
	check = func(name, text string) {
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Errorf("%s: %v in\n%s", name, err, text)
		}
		if len(document.Content) == 0 || len(document.Content[0].Content) == 0 {
			return
		}
		if first := document.Content[0].Content[0].Value; slices.ContainsFunc(keys, func(f field) bool { return f.key == first }) {
			checked++
			if bySchema, byProduct := judge(t, text); bySchema != nil || byProduct != nil {
				t.Errorf("%s:\n%s\nschema: %v\nproduct: %v", name, text, bySchema, byProduct)
			}
			return
		}
		var configMap struct{ Data map[string]string }
		if document.Decode(&configMap) == nil {
			for file, text := range configMap.Data {
				if strings.HasSuffix(file, ".yaml") {
					check(name, text)
				}
			}
		}
	}
	for _, name := range names {
		text := read(t, name)
		if !strings.HasSuffix(name, ".md") {
			check(name, text)
		}
		for _, block := range yamlBlock.FindAllStringSubmatch(text, -1) {
			check(name, block[1])
		}
	}
	if checked == 0 {
		t.Error("found no example specs")
	}
}

func TestDocumentedLimits(t *testing.T) {
	limits := regexp.MustCompile("(?m)^\\| `([a-z_.]+)` \\| ([0-9,]+) \\|$").FindAllStringSubmatch(read(t, "docs/reference/limits.md"), -1)
	if len(limits) == 0 {
		t.Error("found no limits")
	}
	for _, row := range limits {
		limit, err := strconv.Atoi(strings.ReplaceAll(row[2], ",", ""))
		must(t, err)
		for _, value := range []int{limit, limit + 1} {
			s := spec.Default()
			s.Data.Path, s.Out = "a.npy", "audit"
			must(t, s.Set(row[1], strconv.Itoa(value)))
			if err := s.Validate(); (err == nil) != (value == limit) {
				t.Errorf("%s is documented as at most %d, but %d gives: %v", row[1], limit, value, err)
			}
		}
	}
}
