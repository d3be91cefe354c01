package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// onBothPaths runs a test with all pairs, and with cells.
func onBothPaths(t *testing.T, test func(t *testing.T, path []string)) {
	t.Parallel()
	for _, means := range []string{"exact", "nystrom"} {
		t.Run(means, func(t *testing.T) {
			t.Parallel()
			test(t, []string{"summary.means=" + means, "summary=false"})
		})
	}
}

func auditShared(t *testing.T, name string, settings ...string) (*result.Result, []tableLine) {
	s := spec.Default()
	s.Data.Path, s.Out = testenv.Shared(t, name), t.TempDir()
	return auditRows(t, with(t, s, append(settings, "summary=false")...))
}

func count(lines []tableLine, holds func(tableLine) bool) (n int) {
	for _, l := range lines {
		if holds(l) {
			n++
		}
	}
	return n
}

// withColumns gives a spec metadata with these columns, whose values a function gives for each row.
func withColumns(t *testing.T, s *spec.Spec, rows int, header string, line func(row int) string) *spec.Spec {
	lines := []string{header}
	for row := range rows {
		lines = append(lines, line(row))
	}
	s.Data.Metadata = testenv.WriteFile(t, filepath.Join(t.TempDir(), "meta.csv"), strings.Join(lines, "\n"))
	return s
}

func TestCopiesUpToRounding(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"last-bit", "signed-zero"} {
		if r, _ := auditShared(t, "wrong-answers/copies-missed/"+name+".parquet"); r.Findings.CopyShare != 0.5 {
			t.Errorf("%s: the copy share is %v", name, r.Findings.CopyShare)
		}
	}
}

func TestConflictingCopiesKeepTheLabelThatFits(t *testing.T) {
	t.Parallel()
	r, lines := auditShared(t, "wrong-answers/conflicting-copies/data.parquet")
	if f := r.Findings; f.ConflictSets != 20 || f.ConflictRows != 40 || f.Conflicts[0].ID != "500" || f.Conflicts[0].Label == f.Conflicts[0].OtherLabel {
		t.Errorf("%d rows conflict in %d sets: %+v", f.ConflictRows, f.ConflictSets, f.Conflicts)
	}
	for _, l := range lines {
		if l.Keep != (l.Row < 500) || l.Row >= 500 && (!l.LabelConflict || !lines[*l.CopyOf].LabelConflict) {
			t.Fatalf("got %+v", l)
		}
	}
}

func TestTheRightLabelIsKeptWhicheverComesFirst(t *testing.T) {
	onBothPaths(t, func(t *testing.T, path []string) {
		const rows, dims = 3000, 24
		values, labels := labelledBlobs(31, rows, dims, 6)
		values, labels = append(values, values[:100*dims]...), append(labels, labels[:100]...)
		wrongOf := func(pair int) int { return pair + rows*(pair%2) }
		for pair := range 100 {
			labels[wrongOf(pair)] = map[bool]string{true: "blob 1", false: "blob 0"}[labels[pair] == "blob 0"]
		}
		_, lines := auditRows(t, specOver(t, values, dims, labels, append(path, "data.shard_rows=700")...))
		for pair := range 100 {
			if lines[wrongOf(pair)].Keep || lines[pair].Keep == lines[rows+pair].Keep {
				t.Errorf("of rows %d and %d, row %d has the wrong label, and the first is kept: %t", pair, rows+pair, wrongOf(pair), lines[pair].Keep)
			}
		}
	})
}

func TestASplitThatLeaks(t *testing.T) {
	t.Parallel()
	for limit, status := range map[string]string{"0.69": result.GateFailed, "0.7": result.GatePassed} {
		r, _ := auditShared(t, "wrong-answers/split-leak/data.parquet", "gates.max_leak_share="+limit)
		if leaks := r.Findings.Leaks; len(leaks) != 1 || leaks[0].Split != "test" || leaks[0].From != "train" || leaks[0].Share != 0.7 || r.Gates[0].Status != status {
			t.Errorf("the leaks are %+v, and the gates %+v", leaks, r.Gates)
		}
	}
}

func TestNearTwinsHideNoLabels(t *testing.T) {
	t.Parallel()
	_, lines := auditShared(t, "wrong-answers/near-twins-hide-labels/data.parquet", "data.segment=planted")
	if wrong := count(lines, func(l tableLine) bool { return doubtOf(l) > 0.5 != (*l.Segment == "true") }); wrong > 2 {
		t.Errorf("%d rows are misjudged", wrong)
	}
}

func TestNearestRowsAgreeWithAPlainSearch(t *testing.T) {
	t.Parallel()
	const rows, dims, skipped = 1200, 40, 300
	values, _ := testenv.Blobs(32, rows, dims, 4)
	values[skipped*dims] = float32(math.NaN())
	ranks := []int{1, 1, 1, 1, 2, 2, 3, 0}
	s := withColumns(t, specOver(t, values, dims, nil, "summary=false", "data={shard_rows: 250, on_bad_row: skip}"), rows, "id,Split",
		func(row int) string { return fmt.Sprintf("r%d,%s", row, []string{"", "c", "a", "b"}[ranks[row%8]]) })
	r, lines := auditRows(t, s)
	for _, l := range lines {
		check := func(name string, row *int64, similarity *float32, eligible func(other int64) bool) {
			want, least, cosine := int64(-1), math.Inf(1), 0.0
			for _, other := range lines {
				var dist2, dot, own, theirs float64
				for j := int64(0); j < dims && eligible(other.Row); j++ {
					a, b := float64(values[l.Row*dims+j]), float64(values[other.Row*dims+j])
					dist2, dot, own, theirs = dist2+(a-b)*(a-b), dot+a*b, own+a*a, theirs+b*b
				}
				if eligible(other.Row) && dist2 < least {
					want, least, cosine = other.Row, dist2, dot/math.Sqrt(own*theirs)
				}
			}
			if valueOr(row, -1) != want || math.Abs(float64(valueOr(similarity, 0))-cosine) > 1e-5 {
				t.Fatalf("row %d: the %s is %d at %v, want %d at %v", l.Row, name, valueOr(row, -1), valueOr(similarity, 0), want, cosine)
			}
		}
		check("nearest", l.Nearest, l.Similarity, func(other int64) bool { return other != l.Row })
		check("nearest across", l.NearestAcross, l.SimilarityAcross, func(other int64) bool { return 0 < ranks[other%8] && ranks[other%8] < ranks[l.Row%8] })
	}
	for _, level := range r.Findings.Similarities {
		p := level.Pairs[0]
		if n := count(lines, func(l tableLine) bool { return *l.Similarity >= float32(level.AtLeast) }); int64(n) != level.Rows || p.Similarity < level.AtLeast || p.OtherID != fmt.Sprint("r", p.OtherRow) {
			t.Errorf("%d rows reach %+v", n, level)
		}
	}
	if f := r.Findings; len(f.Leaks) != 3 || *f.NearCopyShare != 0 || *f.NeighbourRecall != 1 || len(f.Similarities) == 0 {
		t.Errorf("got %+v", f)
	}
}

// augmented returns so many noisy versions of each of some rows, one round of them after another.
func augmented(values []float32, times int, noise float32) (all []float32) {
	rng := rand.New(rand.NewPCG(33, 0))
	for range times {
		for _, x := range values {
			all = append(all, x+noise*float32(rng.NormFloat64()))
		}
	}
	return all
}

func TestAugmentationsAreNearCopiesAndVouchForNothing(t *testing.T) {
	onBothPaths(t, func(t *testing.T, path []string) {
		const sources, dims, times, odd = 400, 32, 21, 7
		values, labels := labelledBlobs(33, sources, dims, 5)
		values[odd*dims] += 25
		for row := 0; row < sources; row += 40 {
			labels[row] = map[bool]string{true: "blob 1", false: "blob 0"}[labels[row] == "blob 0"]
		}
		r, lines := auditRows(t, withColumns(t, specOver(t, augmented(values, times, 0.25), dims, nil, append(path, "data.shard_rows=2000")...), sources*times, "label,split",
			func(row int) string {
				return labels[row%sources] + map[bool]string{true: ",test", false: ",train"}[row >= 18*sources]
			}))
		unmatched := count(lines, func(l tableLine) bool { return valueOr(l.NearCopyOf, l.Row) != l.Row%sources })
		misjudged := count(lines, func(l tableLine) bool { return doubtOf(l) > 0.5 != (l.Row%40 == 0) })
		if f := r.Findings; unmatched > 0 || misjudged > times || f.CopyShare > 0 || f.Leaks[0].Share != 1 || f.OutlierRows != times || f.Outliers[0].Row%sources != odd {
			t.Errorf("%d rows lack their source, %d labels are misjudged, %d rows stand out, and the leaks are %+v", unmatched, misjudged, f.OutlierRows, f.Splits)
		}
	})
}

func TestAPileOfHalfTheTableChangesNoOtherRow(t *testing.T) {
	onBothPaths(t, func(t *testing.T, path []string) {
		const rows, dims = 3000, 32
		values, _ := testenv.Blobs(34, rows, dims, 1)
		middle := make([]float32, dims) // which is nearer to every row than its neighbours are
		for i, x := range values {
			middle[i%dims] += x / rows
		}
		_, alone := auditRows(t, specOver(t, slices.Concat(values, middle), dims, nil, "summary=false"))
		r, lines := auditRows(t, specOver(t, slices.Concat(values, augmented(middle, rows, 1e-4)), dims, nil, append(path, "data.shard_rows=500")...))
		moved := count(lines[:rows], func(l tableLine) bool { return math.Abs(float64(l.OutlierScore/alone[l.Row].OutlierScore-1)) > 0.03 })
		if f := r.Findings; moved > rows/100 || len(f.Piles) != 1 || f.Piles[0].Rows != rows || count(lines, func(l tableLine) bool { return l.Keep }) != rows+1 {
			t.Errorf("%d outlier scores moved, and the piles are %+v", moved, f.Piles)
		}
	})
}

func TestLeaksByCopyAndByCosine(t *testing.T) {
	onBothPaths(t, func(t *testing.T, path []string) {
		// The test rows come first. Rows 0 to 9 have a copy in train, and rows 10 to 19 a row at a fifth of the usual distance.
		const rows, dims = 2000, 32
		values, _ := testenv.Blobs(35, rows, dims, 4)
		copy(values[1000*dims:], slices.Concat(values[:10*dims], augmented(values[10*dims:20*dims], 1, 0.2)))
		s := withColumns(t, specOver(t, values, dims, nil, append(path, "data.shard_rows=300")...), rows, "split,label,prediction", func(row int) string {
			return map[bool]string{true: "test,a,", false: "train,a,"}[row < 100] + map[bool]string{true: "b", false: "a"}[row >= 60]
		})
		for near, leaked := range map[string]int64{"auto": 20, "0.99": 20, "0.99999": 10} {
			r, lines := auditRows(t, with(t, s, "findings.near="+near))
			for _, l := range lines {
				if l.Leaked != (l.Row < leaked) || l.Leaked && *l.NearestAcross != 1000+l.Row || (l.NearCopyOf != nil) != (1000 <= l.Row && l.Row < 1000+leaked) {
					t.Fatalf("near %s: got %+v", near, l)
				}
			}
			if test := r.Findings.Splits[1]; *test.LeakedErrorRate != 0 || *test.OtherErrorRate != 40/float64(100-leaked) || len(r.Findings.Leaks[0].Pairs) != 6 {
				t.Errorf("near %s: got %+v", near, test)
			}
		}
	})
}

func TestLeaksThatCannotBeLookedFor(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(36, 100, 8, 2)
	s := specOver(t, values, 8, nil, "summary=false", "gates.max_leak_share=1")
	if _, err := pipeline.Run(t.Context(), s, pipeline.Options{}); !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), "data.split") {
		t.Errorf("without splits, the audit ended with %v", err)
	}
	for _, splits := range []int{1, 50} {
		r := summarize(t, withColumns(t, s, 100, "split", func(row int) string { return fmt.Sprint("fold ", row%splits) }))
		if r.Gates[0].Status != result.GateNotEvaluated || splits > 1 == (warningOf(r, "too_many_splits") == "") {
			t.Errorf("%d splits: the gates are %+v, and the warnings %+v", splits, r.Gates, r.Warnings)
		}
	}
	r := summarize(t, withColumns(t, s, 100, "split,label,prediction", func(row int) string { return fmt.Sprint(row%2, ",cat,0") }))
	if warningOf(r, "prediction_labels") == "" || r.Findings.Splits[1].OtherErrorRate != nil {
		t.Errorf("the splits are %+v, and the warnings %+v", r.Findings.Splits, r.Warnings)
	}
}

func TestJudgedDuplicatesOfCIFAR(t *testing.T) {
	t.Parallel()
	_, lines := auditShared(t, "cifar/images.parquet", "data.segment=duplicate_of")
	judged := func(l tableLine) bool { return l.Segment != nil }
	top := slices.DeleteFunc(topRows(lines, 286, func(l tableLine) float32 { return valueOr(l.SimilarityAcross, -1) }), func(row int64) bool { return !judged(lines[row]) })
	leaked, right := count(lines, func(l tableLine) bool { return l.Leaked }), count(lines, func(l tableLine) bool { return l.Leaked && judged(l) })
	if t.Logf("the top 286 hold %d, and the %d leaked rows %d", len(top), leaked, right); len(top) < 175 || right < 55 || 100*right < 85*leaked {
		t.Fail()
	}
}

func TestQuestionsOutOfScopeStandOut(t *testing.T) {
	t.Parallel()
	_, lines := auditShared(t, "clinc/questions.parquet")
	var above, inScope, outOfScope float64
	for _, row := range topRows(lines, len(lines), oddnessOf) {
		if *lines[row].Label == "oos" {
			outOfScope++
		} else {
			inScope, above = inScope+1, above+outOfScope
		}
	}
	if t.Logf("the AUC is %.4f", above/inScope/outOfScope); above < 0.96*inScope*outOfScope {
		t.Fail()
	}
}
