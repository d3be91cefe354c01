// Package result defines what an audit finds (result.json), how it was run
// (run.json), and the tables made from it.
//
// The comments on the fields are the source of the result's JSON Schema and of
// the field list in docs/reference/outputs.md.
package result

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Format is the version of result.json that this package writes. Later
// versions may add fields without raising it.
const Format = 1

// A Result is what an audit found. It depends on the input, the spec, the
// baseline and the CPU path alone: times, paths and hosts are in [Run].
type Result struct {
	// The version of this format.
	Format int `json:"format"`
	// The spec's `name`.
	Name string `json:"name,omitempty"`
	// The table that was audited.
	Data Data `json:"data"`
	// Whether the table is sound enough for the rest to be believed. Absent for data without vectors.
	Health *Health `json:"health,omitempty"`
	// Prototypes and criticisms. Absent under `summary: false`.
	Summary *Summary `json:"summary,omitempty"`
	// What the data consists of, and the rows that deserve a look. Absent under `findings: false`.
	Findings *Findings `json:"findings,omitempty"`
	// Where the model fails. Absent without predictions, a loss, or classes that are named as the labels.
	Errors *Errors `json:"errors,omitempty"`
	// The settings of the concept tests. Absent when they did not run.
	Tests *Tests `json:"tests,omitempty"`
	// The mean score of each class that the tests used. Absent when they did not run.
	Scores []Score `json:"scores,omitempty"`
	// A verdict for each concept in each family of tests.
	Importance []Importance `json:"importance"`
	// A closer look at each concept that `must_not_matter` names in a global or conditional test.
	Breakdowns []Breakdown `json:"breakdowns,omitempty"`
	// How often the tests rejected concepts that are known not to matter.
	Placebos []Placebo `json:"placebos"`
	// The test for drift. Absent when no embeddings were compared.
	Drift *Drift `json:"drift,omitempty"`
	// What differs from the baseline. Absent when the spec names none.
	Changes *Changes `json:"changes,omitempty"`
	// The outcome of each gate in the spec.
	Gates []Gate `json:"gates"`
	// What to know before trusting the rest.
	Warnings []Warning `json:"warnings"`
	// The folder beside result.json with what reports and later audits need.
	Audit string `json:"audit"`
}

// Data describes the audited table.
type Data struct {
	// The rows audited, without the skipped ones.
	Rows int64 `json:"rows"`
	// The width of the vectors, or 0 for a table without any.
	Dims int `json:"dims"`
	// The bad rows dropped under `on_bad_row: skip`.
	SkippedRows int64 `json:"skipped_rows"`
	// Whether rows were scaled to unit length.
	Normalized bool `json:"normalized"`
	// The spec's name for the encoder.
	Model string `json:"model,omitempty"`
	// The labels that were taken for none.
	Unlabelled []string `json:"unlabelled,omitempty"`
}

// A Warning qualifies the result.
type Warning struct {
	// A stable name for programs.
	Code string `json:"code"`
	// What happened and what to do, for people.
	Message string `json:"message"`
}

// Warningf makes a warning.
func Warningf(code, format string, args ...any) Warning {
	return Warning{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Marshal returns the contents of result.json.
func (r *Result) Marshal() ([]byte, error) {
	whole := *r
	whole.Importance = append([]Importance{}, r.Importance...) // [] rather than null
	whole.Placebos = append([]Placebo{}, r.Placebos...)
	whole.Gates = append([]Gate{}, r.Gates...)
	whole.Warnings = append([]Warning{}, r.Warnings...)
	return marshal(whole)
}

// Parse reads the contents of a result.json.
func Parse(data []byte) (*Result, error) { return parse[Result]("result.json", data) }

func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(v)
	return buf.Bytes(), err
}

func parse[T any](name string, data []byte) (*T, error) {
	var head struct{ Format int }
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", name, err)
	}
	switch {
	case head.Format < 1:
		return nil, fmt.Errorf("%s has no format number, so embaudit did not write it", name)
	case head.Format > Format:
		return nil, fmt.Errorf("%s has format %d and this version reads up to %d; upgrade embaudit", name, head.Format, Format)
	}
	v := new(T)
	if err := json.Unmarshal(data, v); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", name, err)
	}
	return v, nil
}
