package compare_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/result"
)

type counts = map[string]int64

// listed marks those that moved with a "!".
func listed(segments []result.SegmentChange) string {
	var all []string
	for _, s := range segments {
		all = append(all, s.Segment+map[bool]string{true: "!"}[s.Moved])
	}
	return strings.Join(all, " ")
}

func TestTheSegmentsThatChangedMostComeFirst(t *testing.T) {
	before := counts{"a": 1000, "b": 1000, "c": 200}
	for name, c := range map[string]struct {
		now, fresh     counts
		want, headline string
	}{
		"chance":         {counts{"a": 960, "b": 1030, "c": 210}, nil, "a b c", "embeddings."},
		"a larger night": {counts{"a": 3000, "b": 3000, "c": 600}, nil, "a b c", "embeddings."},
		"one lost half":  {counts{"a": 1000, "b": 500, "c": 200}, nil, "b! a c", `, but the segment "b" went from 1,000 rows to 500.`},
		"one is gone":    {counts{"a": 1000, "b": 1000}, nil, "c! a b", `"c" is gone.`},
		"one is new":     {counts{"a": 1000, "b": 1000, "c": 200, "d": 40}, nil, "d! a b c", `"d" went from 0 rows to 40.`},
		"new rows":       {counts{"a": 940, "b": 1060, "c": 200}, counts{"c": 20}, "c b a", "embeddings."},
	} {
		a, baseline := blobs(1, 0), blobs(1, 0)
		a.Census.Segments, baseline.Census.Segments = c.now, before
		against(t, a, baseline, dataset.Census{Segments: dataset.Counts{Rows: c.fresh}})
		if got := a.Result.Changes; listed(got.Segments) != c.want || !strings.HasSuffix(got.Headline, c.headline) {
			t.Errorf("%s: got %s, and %s", name, listed(got.Segments), got.Headline)
		}
	}
}

func TestLabelShift(t *testing.T) {
	many := func(from int) counts {
		c := counts{}
		for i := range 3000 { // more than are listed
			c[fmt.Sprint(from+i)] = 5
		}
		return c
	}
	for name, c := range map[string]struct {
		now, before counts
		want        float64
	}{
		"the same shares": {counts{"a": 10, "b": 30}, counts{"a": 1, "b": 3}, 0},
		"other shares":    {counts{"a": 10, "b": 30}, counts{"a": 2, "b": 1, "c": 1}, 0.5},
		"other labels":    {counts{"a": 1}, counts{"b": 7}, 1},
		"not UTF-8":       {counts{"\xff\xfe": 1}, counts{"\xff\xfe": 1}, 0},
		"many":            {many(0), many(300), 0.1},
	} {
		a, baseline := blobs(1, 0), blobs(1, 0)
		a.Census.Labels, baseline.Census.Labels = c.now, c.before
		against(t, a, baseline)
		if got := a.Result.Changes; math.Abs(*got.LabelShift-c.want) > 1e-12 || got.LabelsEstimated || a.Result.Drift.Detected {
			t.Errorf("%s: the shift is %v, and the drift %+v", name, *got.LabelShift, a.Result.Drift)
		}
	}
}

func TestABaselineWithoutCountsLendsItsSample(t *testing.T) {
	for _, rows := range []int64{120, 1200} {
		a, baseline := blobs(1, 0, 20, 20), blobs(2, 0, 20)
		a.Result.Data.Rows, baseline.Result.Data.Rows = rows, rows
		a.Census = audit.Census{Labels: counts{"0": rows / 3, "20": 2 * rows / 3}, Segments: counts{"east": rows}}
		against(t, a, baseline)
		c := a.Result.Changes
		if math.Abs(*c.LabelShift-1.0/6) > 1e-12 || c.LabelsEstimated != (rows > 120) || *c.Labels[0].BaselineRows != rows/2 || c.Segments[0].BaselineRows != nil {
			t.Errorf("%d rows: a shift of %v in %+v", rows, *c.LabelShift, c)
		}
	}
}
