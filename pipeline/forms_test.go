package pipeline_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/oracle"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// TestEveryFormGivesTheOraclesPicks audits one table as many tools save it.
func TestEveryFormGivesTheOraclesPicks(t *testing.T) {
	t.Parallel()
	const testdata = "../storage/table/testdata"
	var truth struct {
		ID, Label []string
		Embedding [][]float64
	}
	data, err := os.ReadFile(testdata + "/forms-truth.json")
	if err == nil {
		err = json.Unmarshal(data, &truth)
	}
	paths, _ := filepath.Glob(testdata + "/forms/*")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no forms: %v", err)
	}
	refusals := map[string]string{"hf_datasetdict": "DatasetDict", "spark_ml_vectorudt_mixed_sparse.parquet": "sparse Spark vectors"}

	for _, path := range paths {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			s := spec.Default()
			s.Data.Path, s.Out = path, t.TempDir()
			outcome, err := pipeline.Run(t.Context(), with(t, s, "summary.prototypes=10", "summary.criticisms=5"), pipeline.Options{})
			if cause, ok := refusals[name]; ok {
				if !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), cause) {
					t.Errorf("got %v, want a refusal that names %q", err, cause)
				}
				return
			} else if err != nil {
				t.Fatal(err)
			}

			order := make([]int, len(truth.ID)) // the true row of each row of this form
			for i := range order {
				order[i] = i
			}
			if strings.HasPrefix(name, "hive") {
				folders := []string{"café", "cat", "dog"}
				slices.SortStableFunc(order, func(a, b int) int {
					return slices.Index(folders, truth.Label[a]) - slices.Index(folders, truth.Label[b])
				})
			}
			var values []float64
			for _, row := range order {
				values = append(values, truth.Embedding[row]...)
			}

			got := outcome.Result.Summary
			o := oracle.New(values, len(truth.Embedding[0]), nil, got.Gamma)
			wantPrototypes, wantCriticisms := o.Select(10, 5, oracle.Rule{Regularizer: "logdet", Weight: 1})
			if prototypes, criticisms := picksOf(got); !slices.Equal(prototypes, wantPrototypes) || !slices.Equal(criticisms, wantCriticisms) {
				t.Errorf("picked %v and %v, want %v and %v", prototypes, criticisms, wantPrototypes, wantCriticisms)
			}
			near(t, "MMD²", got.MMD2, o.MMD2(wantPrototypes), 1e-6)

			checkNames := func(row int64, id, label string) {
				wantID, wantLabel := truth.ID[order[row]], truth.Label[order[row]]
				if strings.HasPrefix(name, "npy") || strings.HasPrefix(name, "safetensors") {
					wantID, wantLabel = strconv.FormatInt(row, 10), ""
				}
				if id != wantID || label != wantLabel {
					t.Errorf("row %d has id %q and label %q, want %q and %q", row, id, label, wantID, wantLabel)
				}
			}
			for _, p := range got.Prototypes {
				checkNames(p.Row, p.ID, p.Label)
			}
			for _, c := range got.Criticisms {
				checkNames(c.Row, c.ID, c.Label)
			}
		})
	}
}
