package result_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/pipeline/result"
)

func ExampleParse() {
	r, err := result.Parse([]byte(`{"format": 1, "summary": {"prototypes": [{"row": 7, "id": "img-7", "share": 0.4}]}}`))
	if err != nil {
		panic(err)
	}
	fmt.Println(r.Summary.Prototypes[0].ID, r.Passed())
	// Output: img-7 true
}

func TestParseRefusesOtherFiles(t *testing.T) {
	for text, want := range map[string]string{`{"format": 2}`: "upgrade", `{}`: "did not write it", `{"format": 1`: "damaged", `{"format": 1, "data": 3}`: "damaged"} {
		if _, err := result.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	for text, cell := range map[string]string{
		"=1+1": "'=1+1", "+A1": "'+A1", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", "\t=1": "'\t=1", "  =1": "'  =1",
		"-1": "-1", "007": "007", "<script>": "<script>", "javascript:x": "javascript:x", "a,\"b\"\nc": "a,\"b\"\nc", "": "",
	} {
		r := &result.Result{
			Format:     result.Format,
			Summary:    &result.Summary{Criticisms: []result.Criticism{{Row: 3, ID: text, Label: text, Witness: -0.5}}},
			Importance: []result.Importance{{Test: "global", Concept: text}, {Test: "local", Class: text, Row: new(int64(0)), SubsetSize: new(0)}},
		}
		files, err := r.Tables()
		if err != nil {
			t.Fatal(err)
		}
		records, err := csv.NewReader(bytes.NewReader(files["criticisms.csv"])).ReadAll()
		want := [][]string{{"row", "id", "label", "witness"}, {"3", cell, cell, "-0.5"}}
		if err != nil || !cmp.Equal([][]string{records[0][:4], records[1][:4]}, want) {
			t.Errorf("CSV: got %q, %v, want %q", records, err, want)
		}

		type verdict struct {
			Class   string `parquet:"class"`
			Concept string `parquet:"concept"`
			Row     *int64 `parquet:"row"`
		}
		file := bytes.NewReader(files["importance.parquet"])
		verdicts, err := parquet.Read[verdict](file, file.Size())
		if err != nil || !cmp.Equal(verdicts, []verdict{{Concept: text}, {Class: text, Row: new(int64(0))}}) {
			t.Errorf("Parquet: got %+v, %v for %q", verdicts, err, text)
		}

		data, _ := r.Marshal()
		if parsed, err := result.Parse(data); err != nil || !cmp.Equal(parsed.Summary, r.Summary) || !cmp.Equal(parsed.Importance, r.Importance) {
			t.Errorf("JSON: got %s, %v for %q", data, err, text)
		}
	}
}
