package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

func faultsOf(r *result.Result) string {
	var codes []string
	for _, f := range r.Health.Faults {
		codes = append(codes, f.Code)
	}
	return strings.Join(codes, " ")
}

func TestShuffledLabelsAreNeverClean(t *testing.T) {
	t.Parallel()
	r, lines := auditShared(t, "wrong-answers/shuffled-labels/data.parquet", "gates.max_copy_share=1")
	judged := count(lines, func(l tableLine) bool { return l.LabelDoubt != nil })
	if faultsOf(r) != "labels_do_not_fit" || r.Findings.WrongLabelRows != nil || judged > 0 || r.Passed() || r.Gates[1].Name != "fail_on_broken" {
		t.Errorf("%d labels were judged; the health is %+v, and the gates %+v", judged, r.Health, r.Gates)
	}
}

func TestMoreDamageNeverLooksBetter(t *testing.T) {
	t.Parallel()
	for _, kinds := range []int{2, 3, 12} {
		const rows, dims = 1000, 24
		values, labels := labelledBlobs(41, rows, dims, kinds)
		var before int64
		for _, shifted := range []int{0, 200, 400, 500, 700, 900, 999} {
			r := summarize(t, specOver(t, values, dims, slices.Concat(labels[1:shifted+1], labels[shifted:]), "summary=false"))
			now := valueOr(r.Findings.WrongLabelRows, rows)
			if now < before || (faultsOf(r) == "labels_do_not_fit") != (now == rows) || shifted == 0 && now > 0 || shifted >= 900 && now < rows {
				t.Errorf("%d labels, %d rows shifted: %d look wrong after %d, and the health is %+v", kinds, shifted, now, before, r.Health)
			}
			before = now
		}
	}
}

func TestTheEstimateOfAnnotatorsMistakes(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for column, wrong := range map[string]int64{"label_vote": 846, "label_one": 1595, "label_worst": 3699} {
		r, _ := auditShared(t, "cifar/images.parquet", "data.label="+column)
		if estimate := valueOr(r.Findings.EstimatedWrongLabels, 0); faultsOf(r) != "" || 100*estimate < 65*wrong || 100*estimate > 135*wrong {
			t.Errorf("%s: the estimate is %d of %d, and the faults are %q", column, estimate, wrong, faultsOf(r))
		}
	}
}

func TestADominantColumnIsNamedAndScaledDown(t *testing.T) {
	onBothPaths(t, func(t *testing.T, path []string) {
		r, _ := auditShared(t, "wrong-answers/one-large-column/data.parquet", append(path, "data.shard_rows=150")...)
		if f := r.Findings; faultsOf(r) != "dominant_column" || !strings.Contains(r.Health.Faults[0].Message, "dimension 48,") || valueOr(f.WrongLabelRows, -1) != 0 || f.OutlierRows > 0 {
			t.Errorf("%v wrong labels and %d outliers; the health is %+v", f.WrongLabelRows, f.OutlierRows, r.Health)
		}
	})
}

func TestHealthAgainstABaseline(t *testing.T) {
	t.Parallel()
	const rows, dims = 600, 64
	values, labels := labelledBlobs(42, 2*rows, dims, 4)
	night := func(first int, change func(x []float32), settings ...string) (*result.Result, string) {
		own := slices.Clone(values[first*dims:][:rows*dims])
		for x := range slices.Chunk(own, dims) {
			change(x)
		}
		s := specOver(t, own, dims, labels[first:][:rows], append(settings, "summary=false", "gates.fail_on_broken=true")...)
		return summarize(t, s), s.Out
	}
	pad := func(x []float32) { clear(x[dims/2:]) }
	_, sound := night(0, func([]float32) {})
	_, padded := night(0, pad)
	for _, c := range []struct {
		baseline, faults, status string
		change                   func([]float32)
	}{
		{sound, "", result.GatePassed, func([]float32) {}},
		{sound, "dims_died", result.GateFailed, func(x []float32) { clear(x[:6]) }},
		{sound, "lengths_changed", result.GateFailed, func(x []float32) {
			for j := range x {
				x[j] *= 3
			}
		}},
		{sound, "saturation_rose", result.GateFailed, func(x []float32) {
			top := slices.Sorted(slices.Values(x))[dims-8]
			for j := range x {
				x[j] = min(x[j], top)
			}
		}},
		{padded, "dead_dims", result.GateWaived, pad},
	} {
		if r, _ := night(rows, c.change, "baseline="+c.baseline); faultsOf(r) != c.faults || r.Gates[0].Status != c.status {
			t.Errorf("got %+v and %+v, want %q and %s", r.Health.Faults, r.Gates, c.faults, c.status)
		}
	}
}

func TestWhatCannotBeToldPassesNoGate(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(43, 20, 16, 2)
	r := summarize(t, specOver(t, values, 16, nil, "summary=false", "gates.fail_on_broken=true"))
	if r.Health.WhyNot("vectors") == "" || r.Health.EffectiveRank != nil || r.Passed() {
		t.Errorf("20 rows: got %+v and %+v", r.Health, r.Gates)
	}
	if r := summarize(t, specOver(t, slices.Repeat(values[:3*16], 40), 16, nil, "summary=false")); faultsOf(r) != "collapsed" {
		t.Errorf("3 distinct vectors: got %+v", r.Health)
	}
}

func TestGarbageCannotMoveTheFence(t *testing.T) {
	onBothPaths(t, func(t *testing.T, path []string) {
		const rows, dims = 2000, 64
		for _, bad := range []int{40, 240, 500} {
			values, _ := testenv.Blobs(44, rows, dims, 8)
			rng := rand.New(rand.NewPCG(44, 1))
			for i := range bad * dims {
				values[i] = 2.5 * float32(rng.NormFloat64())
			}
			r, lines := auditRows(t, specOver(t, values, dims, nil, path...))
			if wrong := count(lines, func(l tableLine) bool {
				return float64(l.OutlierScore) > r.Findings.OutlierFence != (l.Row < int64(bad))
			}); wrong > bad/20 {
				t.Errorf("with %d rows of garbage, %d are misjudged", bad, wrong)
			}
		}
	})
}

func TestALooserKindOfRowIsNoOutlier(t *testing.T) {
	t.Parallel()
	const rows, dims, loose = 1080, 12, 80
	values, _ := testenv.Blobs(45, rows, dims, 1)
	for i := range loose * dims {
		values[i] = 4*values[i] + 20
	}
	values[(rows-1)*dims] -= 100
	if f := summarize(t, specOver(t, values, dims, nil, "summary=false")).Findings; f.OutlierRows > 3 || f.OutlierRows == 0 || f.Outliers[0].ID != fmt.Sprint(rows-1) {
		t.Errorf("%d rows stand out, first %+v", f.OutlierRows, f.Outliers[0])
	}
}
