package surface

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// writeTable saves rows of some kinds, with two concepts and a score that follows one of them.
func writeTable(t *testing.T, path string, kinds, burst int) {
	const dims = 6
	values, kind := testenv.Blobs(uint64(kinds), 300, dims, kinds)
	csv := []string{"label,prediction,name,a,b,score,dim_0,dim_1,dim_2,dim_3"}
	for i := range kind {
		v := values[i*dims:]
		csv = append(csv, fmt.Sprintf("%d,%d,n%d,%v,%v,%v,%v,%v,%v,%v", kind[i], kind[i]*(1-i%2), kind[i]*(1+i%2), v[4], v[5], v[3+kinds], v[0], v[1], v[2], v[3]))
	}
	csv = append(csv, csv[1], "1"+csv[2][1:], "0"+csv[2][1:]) // copies, and a wrong label
	for i := range burst {
		csv = append(csv, fmt.Sprintf("%d,0,n0,0,0,0,%v,%v,%v,%v", kind[9], values[9*dims]+0.3+float32(i)/50, values[9*dims+1]+0.3, values[9*dims+2]-0.3, values[9*dims+3]))
	}
	csv[0] += ",id"
	for i := range csv[1:] {
		csv[1+i] += fmt.Sprintf(",%d of %d", i, kinds)
	}
	testenv.WriteFile(t, path, strings.Join(csv, "\n"))
}

func TestRealOutputsFitTheSchemas(t *testing.T) {
	dir := t.TempDir()
	writeTable(t, filepath.Join(dir, "one.csv"), 1, 0)
	writeTable(t, filepath.Join(dir, "two.csv"), 2, 0)
	writeTable(t, filepath.Join(dir, "burst.csv"), 2, 12)
	const concepts = `
importance: {concepts: {columns: [a, b]}, classes: {columns: [score]}, repeats: 2, max_steps: 60}
`
	var all []byte
	for _, text := range []string{
		`data: {path: one.csv, vector: dim_*}
out: first
summary: {prototypes: 5, criticisms: 0}` + concepts,

		`data: {path: two.csv, vector: dim_*, segment: label}
out: second
summary: {prototypes: 5, means: nystrom, landmarks: 32, holdout: {path: one.csv}}
baseline: first
gates: {fail_on_drift: true, must_matter: [{class: score, concept: a, test: global}], must_not_matter: [{class: score, concept: b, test: global}]}` + concepts,

		`data: {path: burst.csv, vector: dim_*, split: label}
out: third
summary: false
baseline: second` + concepts,

		`data: {path: two.csv, vector: dim_0, model: other, label: name}
out: fourth
summary: false
baseline: second`,
	} {
		s, err := spec.Load(testenv.WriteFile(t, filepath.Join(dir, "spec.yaml"), text))
		must(t, err)
		outcome, err := pipeline.Run(t.Context(), s, pipeline.Options{})
		must(t, err)
		if err := validate(t, "spec", outcome.Run.Spec); err != nil {
			t.Errorf("the spec in %s/run.json: %v", s.Out, err)
		}
		for _, name := range []string{"result", "run"} {
			document, err := os.ReadFile(filepath.Join(s.Out, name+".json"))
			must(t, err)
			if err := validate(t, name, document); err != nil {
				t.Errorf("%s/%s.json: %v", s.Out, name, err)
			}
			if validate(t, name, bytes.Replace(document, []byte(`"format": 1`), []byte(`"format": "1"`), 1)) == nil {
				t.Errorf("the schema of %s.json takes a string for a number", name)
			}
			all = append(all, document...)
		}
	}
	for _, f := range resultFields(t).descendants() {
		if name, _ := json.Marshal(f.name()); f.children != nil && !bytes.Contains(all, name) {
			t.Errorf("no audit here has %s, so its part of the schema goes unchecked", f.key)
		}
	}
}
