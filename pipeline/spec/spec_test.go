package spec_test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/spec"
)

const text = `
data: {path: in/x.npy, metadata: "s3://b/m.csv", shard_rows: 1_000, normalize: yes}
out: /audits/{date}
baseline: previous
summary:
  criticisms: 0
  gamma: 1e-3
  holdout:
importance:
  concepts: {columns: [a, b]}
  classes: {path: ../classes.npy}
  explain: [007, 1.50, no]
  neff: auto
gates:
  must_matter:
    - {class: 1, concept: a, test: global}
`

func load(t *testing.T, dir, text string) (*spec.Spec, error) {
	return spec.Load(testenv.WriteFile(t, filepath.Join(dir, "spec.yaml"), text))
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	want := spec.Default()
	want.Data.Path, want.Data.Metadata, want.Data.ShardRows, want.Data.Normalize = filepath.Join(dir, "in/x.npy"), "s3://b/m.csv", 1000, true
	want.Out, want.Baseline, want.Summary.Criticisms, want.Summary.Gamma = "/audits/{date}", spec.Previous, new(0), 0.001
	want.Importance.Concepts.Columns, want.Importance.Classes.Path = []string{"a", "b"}, filepath.Join(dir, "../classes.npy")
	want.Importance.Explain = []string{"007", "1.50", "no"}
	want.Gates.MustMatter = []spec.Claim{{Class: "1", Concept: "a", Test: "global"}}

	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	stored, _ := json.Marshal(want)
	for form, text := range map[string]string{
		"plain": text, "byte-order mark": "\uFEFF" + text[1:], "CRLF": strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16": utf16, "document marks": "---" + text + "---\n", "as in run.json": string(stored),
	} {
		got, err := load(t, dir, text)
		if err != nil {
			t.Fatalf("%s: %v", form, err)
		}
		if diff := cmp.Diff(want, got); diff != "" || got.Validate() != nil {
			t.Errorf("%s: %v, -want +got:\n%s", form, got.Validate(), diff)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	const start = "data: {path: x.npy}\nout: out\n"
	const banks = "importance: {concepts: {path: c}, classes: {path: k}"
	for text, want := range map[string]string{
		"summary: {prototype: 5}":                   `spec.yaml:3: unknown key "summary.prototype"; the nearest known one is summary.prototypes`,
		"Summary: {}":                               "the nearest known one is summary",
		"gamma: 2":                                  "the nearest known one is summary.gamma",
		"summary.gamma: 2":                          "the nearest known one is summary.gamma",
		"out: again":                                "out: is given twice",
		"summary: {prototypes: 1.5}":                `summary.prototypes: "1.5" is not a whole number`,
		"summary:\n  gamma: 0,5":                    `"0,5" is not auto or a number`,
		"summary: {gamma: 0}":                       "not auto or a number above 0",
		"summary: {gamma: -1}":                      "summary.gamma: must be at least 0",
		"summary: {gamma: .nan}":                    "summary.gamma",
		"summary: {prototypes: 0}":                  "summary.prototypes: must be at least 1",
		"summary: {landmarks: 1000000}":             "must be at most",
		"summary: {side: over}":                     `"over" is not one of both, under`,
		"summary: {per_label: 2}":                   "is not true or false",
		"summary: 5":                                "summary: expected keys",
		"summary: false\nfindings: false":           "nothing is left to do",
		"work: {date}":                              "in quotes",
		"work: gs://bucket":                         "local path or begin with s3://",
		"work: s3://key:secret@bucket/x":            "work: must be s3://bucket/key",
		"baseline: previous":                        "needs {date} in out",
		"gates: {fail_on_drift: true}":              "needs a baseline",
		"importance: {concepts: {path: c}}":         "importance.classes: is required",
		banks + ", tests: global}":                  "expected a list",
		banks + ", tests: [globl]}":                 `importance.tests[0]: "globl" is not one of`,
		banks + ", explain: [a, a]}":                `lists "a" twice`,
		banks + ", explain: [null]}":                "in quotes",
		banks + ", alpha: 5}":                       "importance.alpha",
		banks + "}\ngates: {must_matter: [{a: 1}]}": "gates.must_matter[0].class",
		"---\nseed: 1":                              "a second YAML document",
		"\tseed: 1":                                 "not tabs",
		"drift:\n  alpha:\u00a00.1":                 `not "alpha:\u00a00.1"`,
	} {
		s, err := load(t, t.TempDir(), start+text)
		if err == nil {
			err = s.Validate()
		}
		if _, ok := errors.AsType[*spec.Error](err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSet(t *testing.T) {
	s := spec.Default()
	for _, set := range [][2]string{
		{"summary", "false"}, {"summary.prototypes", "5"}, {"summary", "{side: under}"},
		{"summary.landmarks", "9"}, {"summary.landmarks", ""}, {"data.metadata", "m.csv"}, {"importance.tests", "[local]"},
	} {
		if err := s.Set(set[0], set[1]); err != nil {
			t.Fatal(err)
		}
	}
	want := spec.Default()
	want.Summary.Prototypes, want.Summary.Side, want.Data.Metadata, want.Importance.Tests = new(5), "under", "m.csv", []string{"local"}
	if diff := cmp.Diff(want, s); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestWorkDir(t *testing.T) {
	for out, want := range map[string]string{
		"out": "out/.embaudit", "s3://b/out/": "s3://b/out/.embaudit", "s3://b/{date}": "s3://b/.embaudit",
		"a/night-{date}/b": "a/.embaudit", "{date}": ".embaudit",
	} {
		if got := (&spec.Spec{Out: out}).WorkDir(); got != want {
			t.Errorf("%s: got %s, want %s", out, got, want)
		}
	}
}

// A shell removes the quotes that YAML would need around these.
func TestSetTakesTextThatIsNotYAML(t *testing.T) {
	s := spec.Default()
	for _, value := range []string{"*", "*_score", "[0-9]*", "|", " ", "{date}/x"} {
		if err := s.Set("data.vector", value); err != nil || s.Data.Vector != value {
			t.Errorf("%q: got %q, %v", value, s.Data.Vector, err)
		}
	}
	for _, c := range [][3]string{{"importance.tests", "[local", "not a YAML value"}, {"data.vector", "[pq]", `--set 'data.vector="[text]"'`}, {"seed", "*", "not a whole number"}} {
		if err := s.Set(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}
