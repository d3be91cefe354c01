package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/oracle"
	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
)

var logDet = oracle.Rule{Regularizer: "logdet", Weight: 1}

func TestSummaryAgreesWithOracle(t *testing.T) {
	t.Parallel()
	const rows, dims = 431, 7
	values, labels := labelledBlobs(1, rows, dims, 5)
	labels[200] = "alone"
	for _, perLabel := range []bool{false, true} {
		for _, rule := range []oracle.Rule{logDet, {Regularizer: "logdet", Weight: 0.01, Under: true}, {Regularizer: "none"}, {Regularizer: "iterative", Under: true}} {
			t.Run(fmt.Sprint(perLabel, rule), func(t *testing.T) {
				s := specOver(t, values, dims, labels, "data.shard_rows=50", "summary.prototypes=21", "summary.criticisms=11")
				s.Summary.PerLabel, s.Summary.Regularizer, s.Summary.LogDetWeight = perLabel, rule.Regularizer, rule.Weight
				var groups []string
				if perLabel {
					groups = labels
				}
				if rule.Under {
					s.Summary.Side = "under"
				}
				got := summarize(t, s).Summary
				o := oracle.New(values, dims, groups, got.Gamma)
				prototypes, criticisms := picksOf(got)
				if regret := o.Regret(prototypes, criticisms, rule); regret > 1e-6 || len(prototypes) != 21 || len(criticisms) != 11 {
					t.Errorf("the picks %v and %v fall %g short of the best", prototypes, criticisms, regret)
				}
				for m, mmd2 := range got.MMD2Curve {
					near(t, "MMD²", mmd2, o.MMD2(prototypes[:m+1]), 1e-6)
				}
				for _, c := range got.Criticisms {
					near(t, "witness", c.Witness, o.Witness(prototypes)[c.Row], 1e-6)
					if c.Label != labels[c.Row] || c.ID != fmt.Sprint(c.Row) {
						t.Errorf("criticism %+v is mislabelled", c)
					}
				}
				checkCoverage(t, o, rows, groups, got)
			})
		}
	}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.9g, want %.9g ± %.2g", what, got, want, tolerance)
	}
}

func checkCoverage(t *testing.T, o *oracle.Oracle, rows int, groups []string, got *result.Summary) {
	t.Helper()
	prototypes, _ := picksOf(got)
	nearest, distances, counts := make([]int, rows), make([]float64, rows), map[int]int64{}
	for j := range rows {
		own := slices.DeleteFunc(slices.Clone(prototypes), func(i int) bool { return groups != nil && groups[i] != groups[j] })
		if len(own) == 0 {
			own = prototypes
		}
		nearest[j] = slices.MinFunc(own, func(a, b int) int { return int(math.Copysign(1, o.Distance(a, j)-o.Distance(b, j))) })
		distances[j] = o.Distance(nearest[j], j)
		counts[nearest[j]]++
	}
	for _, p := range got.Prototypes {
		near(t, "rows of a prototype", float64(p.Rows), float64(counts[int(p.Row)]), 0)
		near(t, "share", p.Share, float64(p.Rows)/float64(rows), 0)
	}
	for _, c := range got.Criticisms {
		closer, _ := slices.BinarySearch(slices.Sorted(slices.Values(distances)), distances[c.Row])
		near(t, "nearest prototype", float64(c.NearestPrototype), float64(nearest[c.Row]), 0)
		near(t, "distance", c.Distance, distances[c.Row], 1e-5)
		near(t, "percentile", c.DistancePercentile, 100*float64(closer)/float64(rows), 1e-9)
	}
}

func TestRandomCurveIsTheMeanOverRandomSubsets(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(2, 60, 3, 2)
	got := summarize(t, specOver(t, values, 3, nil, "summary.prototypes=30")).Summary
	o, rng := oracle.New(values, 3, nil, got.Gamma), rand.New(rand.NewPCG(1, 1))
	for _, m := range []int{1, 30} {
		var mean float64
		for range 5000 {
			mean += o.MMD2(rng.Perm(60)[:m]) / 5000
		}
		near(t, "MMD² of random rows", got.RandomMMD2Curve[m-1], mean, 0.04*mean)
	}
}

func TestNormalizeAuditsDirections(t *testing.T) {
	t.Parallel()
	const dims = 6
	values, _ := testenv.Blobs(3, 200, dims, 3)
	unit := make([]float64, 0, len(values))
	for row := range slices.Chunk(values, dims) {
		var squares float64
		for _, v := range row {
			squares += float64(v) * float64(v)
		}
		for _, v := range row {
			unit = append(unit, float64(v)/math.Sqrt(squares))
		}
	}
	got := summarize(t, specOver(t, values, dims, nil, "data.normalize=true", "summary.prototypes=15", "summary.criticisms=5")).Summary
	prototypes, criticisms := picksOf(got)
	near(t, "regret", oracle.New(unit, dims, nil, got.Gamma).Regret(prototypes, criticisms, logDet), 0, 2e-6)
}

func TestOffsetAndScaleChangeNothing(t *testing.T) {
	t.Parallel()
	const dims = 12
	base, _ := testenv.Blobs(4, 300, dims, 4)
	for name, move := range map[string]func(i int, v float64) float64{
		"offset": func(_ int, v float64) float64 { return v/100 + 10_000 },
		"tiny":   func(_ int, v float64) float64 { return v * 1e-6 },
		"huge":   func(_ int, v float64) float64 { return v * 1e6 },
		"a wild first row": func(i int, v float64) float64 {
			if i < dims {
				return 1e7
			}
			return v
		},
	} {
		values := make([]float64, len(base))
		for i, v := range base {
			values[i] = move(i, float64(v))
		}
		r := summarize(t, specOver(t, values, dims, nil, "summary.prototypes=20", "summary.criticisms=8"))
		o := oracle.New(values, dims, nil, r.Summary.Gamma)
		prototypes, criticisms := picksOf(r.Summary)
		near(t, name+": regret", o.Regret(prototypes, criticisms, logDet), 0, 2e-6)
		near(t, name+": MMD²", r.Summary.MMD2, o.MMD2(prototypes), 1e-6)
		if len(r.Warnings) > 0 || r.Summary.MMD2 > r.Summary.RandomMMD2Curve[19]/2 {
			t.Errorf("%s: MMD² %g, warnings %v", name, r.Summary.MMD2, r.Warnings)
		}
	}
}

func TestDegenerateTables(t *testing.T) {
	t.Parallel()
	const dims = 5
	values, _ := testenv.Blobs(5, 60, dims, 2)
	for _, c := range []struct {
		name                   string
		values                 []float32
		settings               []string
		prototypes, criticisms int
		warning                string
	}{
		{"half duplicated", slices.Concat(values, values), nil, 100, 20, ""},
		{"all identical", slices.Repeat(values[:dims], 150), nil, 100, 20, "identical_rows"},
		{"all but one identical", append(slices.Repeat(values[:dims], 9000), values[dims:2*dims]...), nil, 100, 20, "large_pile"},
		{"defaults shrink", values, nil, 50, 10, ""},
		{"as many prototypes as rows", values, []string{"summary.prototypes=60"}, 60, 0, ""},
		{"prototypes give way", values, []string{"summary.criticisms=55"}, 5, 55, ""},
		{"no criticisms", values, []string{"summary.criticisms=0"}, 60, 0, ""},
		{"one row", values[:dims], nil, 1, 0, ""},
		{"two rows", values[:2*dims], nil, 2, 0, ""},
		{"huge gamma", values, []string{"summary.gamma=1e6"}, 50, 10, "gamma_too_large"},
		{"tiny gamma", values, []string{"summary.gamma=1e-12"}, 50, 10, "gamma_too_small"},
		{"tiny values", []float32{1e-17, 0, 0, 0, 0, 0, 1e-17, 0, 0, 0}, nil, 2, 0, "tiny_differences"},
		{"vanishing values", []float32{1e-30, 0, 0, 0, 0, 0, 1e-30, 0, 0, 0}, nil, 2, 0, "tiny_differences"},
		{"Nyström on copies", slices.Repeat(values[:3*dims], 100), []string{"summary.means=nystrom", "summary.landmarks=50"}, 100, 20, "large_pile"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := summarize(t, specOver(t, c.values, dims, nil, c.settings...))
			prototypes, criticisms := picksOf(r.Summary)
			distinct := slices.Compact(slices.Sorted(slices.Values(slices.Concat(prototypes, criticisms))))
			if len(prototypes) != c.prototypes || len(criticisms) != c.criticisms || len(distinct) != c.prototypes+c.criticisms {
				t.Errorf("picked %v and %v", prototypes, criticisms)
			}
			if (c.warning == "") != (len(r.Warnings) == 0) || c.warning != "" && warningOf(r, c.warning) == "" {
				t.Errorf("warnings %v, want %q", r.Warnings, c.warning)
			}
			if strings.HasPrefix(c.warning, "gamma") {
				suggested := fmt.Sprintf("Try %.3g,", summarize(t, specOver(t, c.values, dims, nil)).Summary.Gamma)
				if !strings.Contains(warningOf(r, c.warning), suggested) {
					t.Errorf("%q lacks %q", warningOf(r, c.warning), suggested)
				}
			}
			if len(prototypes)*dims == len(c.values) {
				near(t, "MMD² of all rows", r.Summary.MMD2, 0, 1e-6)
			}
		})
	}
}

func TestSubmodularity(t *testing.T) {
	t.Parallel()
	// The corners of a simplex are all 2 apart, squared; for 10 rows the bound is 1/1177.
	corners := make([]float32, 100)
	for i := range 10 {
		corners[11*i] = 1
	}
	for kernel, want := range map[float64]string{0.001: "fails", 0.0005: "unknown", 0.00005: "holds"} {
		got := summarize(t, specOver(t, corners, 10, nil, fmt.Sprint("summary.gamma=", -math.Log(kernel)/2))).Summary
		if got.Submodularity != want {
			t.Errorf("with k = %g: %s, want %s", kernel, got.Submodularity, want)
		}
	}
}

func TestNystromComesCloseToExact(t *testing.T) {
	t.Parallel()
	const rows, dims = 4000, 6
	values, labels := labelledBlobs(6, rows, dims, 3)
	far := []int{1234, 3210}
	for _, row := range far {
		labels[row] = "far"
		for j := range dims {
			values[row*dims+j] = 40 + values[row*dims+j]/100
		}
	}
	for _, groups := range [][]string{nil, labels} {
		s := specOver(t, values, dims, groups, "data.shard_rows=700", "summary.prototypes=40", "summary.landmarks=300")
		s.Summary.PerLabel = groups != nil
		exact, r := summarize(t, s).Summary, summarize(t, with(t, s, "summary.means=nystrom"))
		got, o := r.Summary, oracle.New(values, dims, groups, exact.Gamma)
		prototypes, criticisms := picksOf(got)
		truth := o.MMD2(prototypes)
		if got.Means != "nystrom" || got.Nystrom.RMSError <= 0 || len(r.Warnings) > 0 || truth > 1.1*exact.MMD2 {
			t.Errorf("%s means, %+v, warnings %v: true MMD² %g, against %g", got.Means, got.Nystrom, r.Warnings, truth, exact.MMD2)
		}
		near(t, "estimated MMD²", got.MMD2, truth, 0.15*truth)
		for _, c := range got.Criticisms {
			near(t, "witness, which is exact", c.Witness, o.Witness(prototypes)[c.Row], 1e-6)
		}
		if !slices.Contains(criticisms, far[0]) && !slices.Contains(criticisms, far[1]) {
			t.Errorf("the criticisms %v miss the far cluster", criticisms)
		}
		if r := summarize(t, with(t, s, "summary.means=nystrom", "summary.landmarks=3")); warningOf(r, "nystrom_error") == "" {
			t.Errorf("no warning with 3 landmarks: %+v", r.Summary.Nystrom)
		}
	}
}

func TestHoldoutErrors(t *testing.T) {
	t.Parallel()
	s := specOver(t, []float32{0, 1, 2, 3, 4, 20, 21, 22}, 1, strings.Fields("a a a a a b b b"), "summary.prototypes=2", "summary.gamma=0.1")
	holdout := specOver(t, []float32{-1, 15, 30, 9}, 1, strings.Fields("a b b b")).Data
	s.Summary.Holdout.Path, s.Summary.Holdout.Metadata = holdout.Path, holdout.Metadata
	r := summarize(t, s)
	if got := r.Summary.Holdout; got.Rows != 4 || !slices.Equal(got.Errors, []int64{3, 1}) || len(r.Warnings) > 0 {
		t.Errorf("got %+v and %v", got, r.Warnings)
	}
	testenv.WriteFile(t, holdout.Metadata, "label\nA\nB\nB\nB\n")
	if r := summarize(t, s); warningOf(r, "holdout_labels") == "" {
		t.Errorf("no warning of labels spelt otherwise: %v", r.Warnings)
	}
}

func TestSkippedRowsKeepTheirNumbers(t *testing.T) {
	t.Parallel()
	const dims = 4
	clean, _ := testenv.Blobs(7, 90, dims, 3)
	bad := []float32{1, float32(math.NaN()), 1, 1}
	dirty := slices.Concat(bad, clean[:40*dims], bad, bad, clean[40*dims:], bad)
	settings := []string{"data.shard_rows=20", "data.on_bad_row=skip", "summary.prototypes=30"}
	want, got := summarize(t, specOver(t, clean, dims, nil, settings...)), summarize(t, specOver(t, dirty, dims, nil, settings...))
	for i, p := range want.Summary.Prototypes {
		if row := p.Row + 1 + 2*min(p.Row/40, 1); got.Summary.Prototypes[i].Row != row {
			t.Errorf("prototype %d is row %d, want %d", i, got.Summary.Prototypes[i].Row, row)
		}
	}
	if got.Data.Rows != 90 || got.Data.SkippedRows != 4 || !strings.Contains(warningOf(got, "skipped_rows"), "[0 41 42 93]") {
		t.Errorf("got %+v and %v", got.Data, got.Warnings)
	}
}

func TestRefusalsLeaveEarlierResultsWhole(t *testing.T) {
	t.Parallel()
	const dims = 4
	values, labels := labelledBlobs(8, 30, dims, 2)
	s := specOver(t, values, dims, nil)
	summarize(t, s)
	before := listFiles(t, s.Out)

	labelled := specOver(t, values, dims, labels).Data
	zero := specOver(t, append(slices.Clone(values), 0, 0, 0, 0), dims, nil).Data.Path
	nan := specOver(t, []float64{1, math.NaN()}, 2, nil).Data.Path
	csv := testenv.WriteFile(t, filepath.Join(t.TempDir(), "x.csv"), "dim_0,dim_1\n1,2\n3,4\n")
	for want, settings := range map[string][]string{
		"31 prototypes, but the data has only 30 rows": {"summary.prototypes=31"},
		"3 prototypes, but the data has only 2 rows":   {"data.path=" + csv, "summary.prototypes=3"},
		"only 5 are not prototypes":                    {"summary.prototypes=25", "summary.criticisms=6"},
		"per_label: needs labels":                      {"summary.per_label=true"},
		"row 30":                                       {"data.path=" + zero, "data.normalize=true"},
		"NaN":                                          {"data.path=" + nan},
		"bad":                                          {"data.path=" + nan, "data.on_bad_row=skip"},
		"has 31":                                       {"data.path=" + zero, "data.metadata=" + labelled.Metadata},
		"width 2, but the data's have 4":               {"data.metadata=" + labelled.Metadata, "summary.holdout.path=" + nan},
		"has no label column":                          {"data.metadata=" + labelled.Metadata, "summary.holdout.path=" + zero},
		"needs labels in the data":                     {"summary.holdout.path=" + zero},
	} {
		_, err := pipeline.Run(t.Context(), with(t, s, settings...), pipeline.Options{})
		if !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want a refusal with %q", settings, err, want)
		}
		if after := listFiles(t, s.Out); !slices.Equal(after, before) {
			t.Fatalf("%v changed out from %v to %v", settings, before, after)
		}
	}
}
