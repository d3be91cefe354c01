package report_test

import (
	"testing"

	"github.com/embaudit/embaudit/pipeline/result"
)

func TestABrokenTableLeadsAndIsNeverGreen(t *testing.T) {
	a := small.audit()
	f := a.Result.Findings
	f.Piles, f.CopyShare, f.OutlierFence, f.OutlierRows, f.WrongLabelRows, f.LabelSuspects = nil, 0, 4, 0, nil, nil
	a.Result.Gates, a.Result.Warnings, a.Result.Drift.Detected, a.Result.Drift.NewShare = nil, nil, false, new(0.0)
	a.Result.Health = &result.Health{
		Faults:     []result.Fault{{Code: "island", Message: "Some rows, such as <img src=x>, lie apart. Check them."}},
		CannotTell: []result.Unknown{{Check: "labels", Message: "They do not fit."}},
	}
	onEachScreen(t, render(t, a), func(b *tab) {
		b.photograph("broken", "#verdict", "#faults")
		b.wantText(".verdict.bad h1", "The table looks broken")
		b.wantText(`.answers .bad[href="#health"] span`, "Some rows, such as <img src=x>, lie apart.")
		b.want(`[$$(".answers .good").length, document.images.length]`, "0,0")
		b.wantAll("#suspects h4, #outliers h4", "Cannot tell which labels are wrong|Cannot tell which rows are outliers")
		b.click(`#steps a[href="#health"]`)
		b.wantOnScreen("#health")
		b.wantSound()
	})
}

func TestTheEstimateAndTheOverlaps(t *testing.T) {
	a := small.audit()
	a.Result.Findings.EstimatedWrongLabels = new(int64(1200))
	a.Result.Findings.OverlappingLabels = []result.Overlap{{Labels: []string{"x", "<i>x</i>"}, Rows: 456}, {Labels: []string{"dog", "cat"}, Rows: 70, OneWay: true}}
	b := open(t, render(t, a))
	b.wantText("#estimate b", "1,200")
	b.wantAll("#overlaps p", "x, <i>x</i>: 456 rows. They were checked as one label.|About 70 rows labelled cat cannot be told from those labelled dog. Many are likely wrong.")
	b.wantSound()
}
