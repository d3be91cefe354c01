package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/oracle"
	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
)

// meanDist2 is the mean squared distance from a row to the nearest of some.
func meanDist2(o *oracle.Oracle, rows int, picks []int) (mean float64) {
	for j := range rows {
		least := math.Inf(1)
		for _, i := range picks {
			least = min(least, o.Distance(i, j))
		}
		mean += least * least / float64(rows)
	}
	return mean
}

// checkAfter compares all that follows from the prototypes with the oracle.
func checkAfter(t *testing.T, o *oracle.Oracle, given []int, got *result.Summary, exact bool) {
	t.Helper()
	prototypes, criticisms := picksOf(got)
	all := slices.Concat(given, prototypes)
	if distinct := slices.Compact(slices.Sorted(slices.Values(slices.Concat(all, criticisms)))); len(distinct) != len(all)+len(criticisms) || got.GivenRows != len(given) {
		t.Errorf("of %d given rows, or among %v and %v, one is picked twice", got.GivenRows, prototypes, criticisms)
	}
	for m, mmd2 := range got.MMD2Curve {
		want, tolerance := o.MMD2(all[:len(given)+m+1]), 1e-6
		if !exact {
			tolerance = 0.05 * want
		}
		near(t, "MMD²", mmd2, want, tolerance)
	}
	for i, c := range got.Criticisms {
		near(t, "witness", c.Witness, o.Witness(all)[c.Row], 1e-6)
		if scores := o.CriticismScores(all, criticisms[:i], logDet); exact {
			near(t, "a criticism's score", scores[c.Row], slices.Max(scores), 1e-6)
		}
	}
}

func TestPolishedPrototypesLieNearerAndAllElseFollows(t *testing.T) {
	t.Parallel()
	const rows, dims = 900, 40
	values, labels := labelledBlobs(31, rows, dims, 6)
	for _, settings := range []string{"means: exact", "per_label: true", "means: nystrom, landmarks: 500"} {
		t.Run(settings, func(t *testing.T) {
			s := specOver(t, values, dims, labels, "data.shard_rows=200", "findings=false", "summary={prototypes: 19, criticisms: 6, "+settings+"}")
			greedy := summarize(t, s).Summary
			s.Summary.Polish, s.Summary.Holdout.Path, s.Summary.Holdout.Metadata = true, s.Data.Path, s.Data.Metadata
			got := summarize(t, s).Summary
			var groups []string
			if s.Summary.PerLabel {
				groups = labels
			}
			o := oracle.New(values, dims, groups, got.Gamma)
			before, _ := picksOf(greedy)
			after, _ := picksOf(got)
			if share := meanDist2(o, rows, after) / meanDist2(o, rows, before); !got.Polished || share > 0.98 || share+0.02*o.MMD2(after)/o.MMD2(before) > 1.02 {
				t.Errorf("the mean squared distance is %.3f of the greedy picks', and the MMD² %g for %g", share, o.MMD2(after), o.MMD2(before))
			}
			checkAfter(t, o, nil, got, got.Nystrom == nil)
			checkCoverage(t, o, rows, groups, got)
			near(t, "hold-out errors", float64(got.Holdout.Errors[0]), float64(misclassified(o, labels, after[:1])), 0)

			want := resultBytes(t, s)
			if got.Nystrom != nil {
				interrupt(t, s, "refine", 0.6)
			}
			if mustRun(t, s, pipeline.Options{Resources: pipeline.Resources{Threads: 1, Memory: 90 << 20}}); resultBytes(t, s) != want {
				t.Error("one thread and little memory give another result")
			}
		})
	}
}

func misclassified(o *oracle.Oracle, labels []string, picks []int) (errors int) {
	for j, label := range labels {
		if labels[slices.MinFunc(picks, func(a, b int) int { return int(math.Copysign(1, o.Distance(a, j)-o.Distance(b, j))) })] != label {
			errors++
		}
	}
	return errors
}

func TestGivenRowsCountAsPicked(t *testing.T) {
	t.Parallel()
	const rows, dims = 900, 40
	values, labels := labelledBlobs(32, rows, dims, 4)
	var given []int
	for row := 0; row < rows; row += 9 {
		if labels[row] != "blob 0" {
			given = append(given, row)
		}
	}
	for _, settings := range []string{"means: exact", "regularizer: logdet, polish: true", "means: nystrom, landmarks: 600"} {
		t.Run(settings, func(t *testing.T) {
			s := specOver(t, values, dims, nil, "data.shard_rows=200", "summary={prototypes: 12, criticisms: 4, given: done, "+settings+"}")
			s = withColumns(t, s, rows, "label,done", func(row int) string {
				if slices.Contains(given, row) {
					return labels[row] + []string{",True", ",1", ",yes", ",1.0"}[row%4]
				}
				return labels[row] + []string{",FALSE", ",0", ","}[row%3]
			})
			s.Summary.Holdout.Path, s.Summary.Holdout.Metadata = s.Data.Path, s.Data.Metadata
			r, lines := auditRows(t, s)
			got, o := r.Summary, oracle.New(values, dims, nil, r.Summary.Gamma)
			prototypes, _ := picksOf(got)
			checkAfter(t, o, given, got, got.Nystrom == nil)
			checkCoverage(t, o, rows, nil, got)
			for i, row := range prototypes {
				before := slices.Concat(given, prototypes[:i])
				if labels[row] != "blob 0" && (!got.Polished || i < 6) { // the middle of a blob is worth a pick to polish
					t.Errorf("pick %d is of %s, which has given rows enough", i, labels[row])
				}
				if scores := o.PrototypeScores(before); settings == "means: exact" {
					near(t, "a prototype's score", scores[row], slices.Max(scores), 1e-5)
				}
				near(t, "hold-out errors", float64(got.Holdout.Errors[i]), float64(misclassified(o, labels, append(before, row))), 0)
			}
			for row, witness := range o.Witness(slices.Concat(given, prototypes)) {
				near(t, "a row's witness", float64(*lines[row].Witness), witness, 0.005)
			}
			var mean float64
			rng := rand.New(rand.NewPCG(1, 1))
			for range 300 {
				rest := slices.DeleteFunc(rng.Perm(rows), func(row int) bool { return slices.Contains(given, row) })
				mean += o.MMD2(slices.Concat(given, rest[:12])) / 300
			}
			near(t, "MMD² with random rows", got.RandomMMD2Curve[11], mean, 0.03*mean)
		})
	}
}

func TestAColumnOfGivenRowsIsChecked(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(33, 30, 3, 2)
	flagged := func(flag func(row int) string, settings ...string) *result.Summary {
		s := withColumns(t, specOver(t, values, 3, nil, append(settings, "summary.given=done")...), 30, "id,done", func(row int) string { return fmt.Sprint(row, ",", flag(row)) })
		outcome, err := pipeline.Run(t.Context(), s, pipeline.Options{})
		if err != nil {
			return &result.Summary{Means: err.Error()}
		}
		return outcome.Result.Summary
	}
	firstTwenty := func(row int) string { return fmt.Sprint(row < 20) }
	for phrase, got := range map[string]*result.Summary{
		`row 7 of the column "done" has "7"`:           flagged(func(row int) string { return fmt.Sprint(row / 7 * 7) }),
		"is true in all 30 rows":                       flagged(func(int) string { return "true" }),
		"the data has only 10 rows that are not given": flagged(firstTwenty, "summary.prototypes=11"),
		"cannot go with per_label":                     flagged(firstTwenty, "summary.per_label=true"),
	} {
		if !strings.Contains(got.Means, phrase) {
			t.Errorf("got %q, want a refusal with %q", got.Means, phrase)
		}
	}
	if got := flagged(firstTwenty, "summary.polish=true"); len(got.Prototypes)+len(got.Criticisms) != 10 {
		t.Errorf("the defaults do not shrink to the 10 rows left: %+v", got)
	}
	if got, plain := flagged(func(int) string { return "" }), summarize(t, specOver(t, values, 3, nil)).Summary; !slices.Equal(got.MMD2Curve, plain.MMD2Curve) {
		t.Errorf("with no row given, the MMD² is %v for %v", got.MMD2Curve, plain.MMD2Curve)
	}
}
