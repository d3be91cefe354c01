package report_test

import (
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

func TestLeaksConflictsAndSimilarities(t *testing.T) {
	f := small
	f.suffix = "<img src=x>"
	a, train, test := f.audit(), f.text("train", 0), f.text("test", 0)
	pairs := func(row int) []result.Pair {
		return []result.Pair{{Row: int64(row), ID: f.id(row), Label: f.label(row), OtherRow: 1, OtherID: f.id(1), OtherLabel: f.label(1), Similarity: 0.9876}}
	}
	found := a.Result.Findings
	found.NearCopyShare, found.NeighbourRecall, found.NeighbourProbes = new(14.0/12345), new(0.96), 7
	found.ConflictRows, found.ConflictSets, found.Conflicts = 2, 1, pairs(5)
	found.Splits = []result.Split{{Split: train, Rows: 12145}, {Split: test, Rows: 200, LeakedRows: 4, LeakedErrorRate: new(0.25), OtherErrorRate: new(0.5)}}
	found.Leaks = []result.Leak{{Split: test, From: train, Rows: 4, Share: 0.02, Pairs: pairs(6)}}
	found.Similarities = []result.Similarity{{AtLeast: 0.98, Rows: 30, Pairs: pairs(7)}}
	a.Result.Gates = []result.Gate{{Name: "max_leak_share", Status: result.GateFailed, Message: "Too many."}}

	onEachScreen(t, render(t, a), func(b *tab) {
		b.wantAll("#conflicts h4, #leaks h4, #near-copies h4", "The labels differ in 1 set of copies|4 leaked rows|5 nearly repeated rows")
		b.wantText("#leaks > p:not(.note)", test+": 4 of 200 rows, or 2%, with 4 from "+train+". The model is wrong on 25% of those, and on 50% of the rest.")
		b.click(`#steps a[href="#leaks"]`)
		b.wantOnScreen("#leaks h4")
		b.click("#similarities summary")
		b.wantText("#similarities .twins > li > small", "similarity 0.988")
		b.click("#similarities a")
		b.wantText("#opened-id", f.id(7))
		b.want(`document.images.length`, 0)
		b.wantSound()
	})
}

func TestALeakedRowNamesItsPartner(t *testing.T) {
	html, r := produce(t, "--data", testenv.Shared(t, "wrong-answers/split-leak/data.parquet"), "--set", "summary=false")
	onEachScreen(t, html, func(b *tab) {
		b.photograph("leaks", "#leaks")
		b.click("#leaks .twins a")
		b.wantText("#opened-id", r.Findings.Leaks[0].Pairs[0].ID)
		b.want(`$("#opened-facts").textContent.includes("A larger split has row `+r.Findings.Leaks[0].Pairs[0].OtherID+`")`, true)
		b.wantText("#opened-near .note", "The nearest among all rows, without copies.")
	})
}
