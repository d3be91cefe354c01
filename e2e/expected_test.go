package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/oracle"
	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/table"
)

// published is what the MMD-critic authors' code selects, in float64.
type published struct {
	Gamma, MMD2 float64
	Prototypes  []int
	Criticisms  map[string][]int
	TestErrors  map[int]int64 `json:"test_errors"`
}

func TestPublishedPicksOnEveryCPUPath(t *testing.T) {
	t.Parallel()
	usps, pets := testenv.Shared(t, "usps"), testenv.Shared(t, "pets")
	holdout := fmt.Sprintf("summary.holdout={path: %q, metadata: %q}", usps+"/test.npy", usps+"/test.csv")
	for _, path := range []string{"avx512", "avx2", "neon", "generic"} {
		s := newShell(t, "EMBAUDIT_SIMD="+path)
		if version, _ := s.producer(0, "--version"); !strings.Contains(version, "CPU path "+path) {
			continue // this CPU lacks it; the engine's tests emulate such paths
		}
		for _, c := range []struct{ folder, data, key, holdout string }{
			{usps, "/train", "global", holdout}, {usps, "/train", "local", holdout}, {pets, "/images", "summary", "summary.holdout="},
		} {
			t.Run(path+"/"+c.key, func(t *testing.T) {
				if s.t = t; path == "generic" {
					testenv.Slow(t)
				}
				var file map[string]published
				text, _ := os.ReadFile(c.folder + "/expected.json")
				if err := json.Unmarshal(text, &file); err != nil || len(file[c.key].Criticisms) != 3 {
					t.Fatalf("expected.json: %v", err)
				}
				want, data := file[c.key], c.folder+c.data
				for regularizer := range want.Criticisms {
					s.producer(0, "run", "--data", data+".npy", "--out", "out", "--keep-scratch", "--set", "data.metadata="+data+".csv",
						"--set", fmt.Sprintf("summary={gamma: %v, prototypes: %d, per_label: %t, regularizer: %s}", want.Gamma, len(want.Prototypes), c.key == "local", regularizer),
						"--set", c.holdout, "--set", "findings=false")
					got, _ := s.audit("out")
					want.check(t, got.Summary, data)
				}
			})
		}
	}
}

func (want published) check(t *testing.T, got *result.Summary, data string) {
	var prototypes, criticisms []int
	for _, p := range got.Prototypes {
		prototypes = append(prototypes, int(p.Row))
	}
	for _, c := range got.Criticisms {
		criticisms = append(criticisms, int(c.Row))
	}
	if !slices.Equal(prototypes, want.Prototypes) || math.Abs(got.MMD2-want.MMD2) > 1e-7 {
		t.Fatalf("MMD² %g with the prototypes %v, want %g with %v", got.MMD2, prototypes, want.MMD2, want.Prototypes)
	}
	for count, errors := range want.TestErrors {
		if got.Holdout.Errors[count-1] != errors {
			t.Errorf("%d hold-out errors with %d prototypes, want %d", got.Holdout.Errors[count-1], count, errors)
		}
	}
	if slices.Equal(criticisms, want.Criticisms[got.Regularizer]) {
		return
	}
	// Only a near tie may fall the other way.
	regret := oracleOf(t, data, got).Regret(prototypes, criticisms, oracle.Rule{Regularizer: got.Regularizer, Weight: 1})
	t.Logf("%s: criticisms %v, published %v, regret %g", got.Regularizer, criticisms, want.Criticisms[got.Regularizer], regret)
	if regret > 1e-6 || len(criticisms) != len(want.Criticisms[got.Regularizer]) {
		t.Fail()
	}
}

func oracleOf(t *testing.T, data string, s *result.Summary) *oracle.Oracle {
	input, err := table.Open(t.Context(), data+".npy", table.Options{Metadata: data + ".csv"})
	if err != nil {
		t.Fatal(err)
	}
	var values []float32
	var labels []string
	for batch, err := range input.Scan(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		if values = append(values, batch.Float32...); s.PerLabel {
			labels = append(labels, batch.Labels...)
		}
	}
	return oracle.New(values, input.Schema().Dims, labels, s.Gamma)
}
