package report_test

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// longNames has ids and labels that differ only after a long prefix.
var longNames = fixture{prototypes: 12, classes: 3, concepts: 4, prefix: "images/train/2024-06/batch_08/camera_left/", suffix: ".jpg", residual: true}

func TestTheFirstScreenAnswersSixQuestions(t *testing.T) {
	onEachScreen(t, render(t, small.audit()), func(b *tab) {
		b.wantOnScreen(".answers")
		b.wantAll(".answers b", b.eval(`$$("main h2").map(e => e.textContent).join("|")`))
		b.wantAll(".answers span", "12,345 rows with 3 labels of about equal size, such as “class 0”, “class 1” and “class 2”."+
			"|1 doubtful label, 1 outlier and 9 repeated rows."+
			"|It is wrong on 27% of the rows, and 80% of one kind: “word 0”, “word 1”."+
			"|Most on “concept 1”, for “class 0”. 6 of 12 concept–class pairs matter."+
			"|The data has drifted 0. 2 concept verdicts changed."+
			"|See why fail_on_drift did not pass. Then 8 more steps.")
		b.wantText("#origin", "name 0 · 2026-03-05 · input 0 · against baseline 0")
		b.wantAll("#about dd:nth-of-type(-n+5)", "s3://data/2026-03-05/input 0|12,345, of 8 dimensions; 2 skipped as bad|model 1|s3://audits/baseline 0|2026-03-06 01:02 UTC, by embaudit v1")
		b.click(".answers [href='#next']")
		b.wantOnScreen("#next h2")
		b.wantAll("#files dd code", "audit/rows-0|prototypes.csv|.parquet|criticisms.csv|.parquet|importance.csv|.parquet|result.json")
	})
	openOn(t, phone, longNames.render(t, longNames.audit())).wantOnScreen(".answers")
}

func TestAnswers(t *testing.T) {
	only := func(a *audit.Audit, test string) {
		var kept []result.Importance
		for _, v := range a.Result.Importance {
			if v.Test == test {
				kept = append(kept, v)
			}
		}
		a.Result.Importance, a.Evidence = kept, audit.Evidence{}
	}
	for want, change := range map[string]func(*audit.Audit){
		"most often “class 0” (90%)": func(a *audit.Audit) {
			a.Result.Findings.Labels[0] = result.LabelCount{Label: "class 0", Rows: 9000, Share: 0.9}
		},
		"9 repeated rows. No labels were checked.":    func(a *audit.Audit) { a.Result.Findings.WrongLabelRows = nil },
		"Not looked for: that takes predictions":      func(a *audit.Audit) { a.Result.Errors = nil },
		"and no kind of row stands out.":              func(a *audit.Audit) { a.Result.Errors.Slices = nil },
		"They are too few to say where.":              func(a *audit.Audit) { a.Result.Errors.Slices, a.Result.Errors.CannotTell = nil, "Few." },
		"The rows were not checked.":                  func(a *audit.Audit) { a.Result.Findings = nil },
		"Not tested: that takes concepts and classes": func(a *audit.Audit) { a.Result.Tests = nil },
		"“class 0” moves most with “concept 0”.":      func(a *audit.Audit) { only(a, "global") },
		"Unclear: the test raised too many false":     func(a *audit.Audit) { only(a, "local") },
		"most on “concept 0”. 8 of 16 tests":          func(a *audit.Audit) { only(a, "local"); a.Result.Placebos = nil },
		"Not compared: no baseline was given.":        func(a *audit.Audit) { a.Result.Changes, a.Result.Drift = nil, nil },
		"No drift was found.":                         func(a *audit.Audit) { a.Result.Drift = &result.Drift{} },
		"The encoder, so the rows cannot be compared": func(a *audit.Audit) { a.Result.Changes.EncoderChanged = true },
		"No doubtful label, outlier or repeated row":  func(a *audit.Audit) { a.Result.Findings = &result.Findings{Table: "t", WrongLabelRows: new(int64)} },
		"Nothing needs your attention.": func(a *audit.Audit) {
			*a = audit.Audit{Result: &result.Result{Changes: &result.Changes{Baseline: result.BaselineFirst}}}
		},
	} {
		a := small.audit()
		change(a)
		if got := html.UnescapeString(string(regexp.MustCompile(`(?s)<ol class="answers">.*?</ol>`).Find(render(t, a)))); !strings.Contains(got, want) {
			t.Errorf("%q is not in %s", want, got)
		}
	}
}

func TestConceptsLeadWithTheConditionalTest(t *testing.T) {
	f := small
	f.residual = true
	a := f.audit()
	a.Result.Placebos = append(a.Result.Placebos, result.Placebo{Test: "conditional", Kind: "shuffled", Tests: 200, Rejections: 2}, result.Placebo{Test: "conditional", Kind: "proxy", Tests: 100, Rejections: 3})
	// The global test's second concept is the conditional test's first, with the other sign.
	for i := range a.Result.Importance {
		a.Result.Importance[i].Level, a.Result.Importance[i].OtherEffect = "", nil
	}
	onEachScreen(t, render(t, a), func(b *tab) {
		b.want(`$("#test").value`, "conditional")
		b.choose("#test", "global")
		b.wantAll("#concepts .check .badge", "2% false alarms|2% false alarms")
		b.click(".answers [href^='#concepts']")
		b.want(`$("#test").value`, "conditional")
		b.wantAll("#concepts .check .badge", "3% false alarms|3% false alarms")
		b.wantAll("#class-ranking tbody tr:first-child :is(small, .badge)", "+0.70 to +0.90|important|sign differs")
		b.wantAll("#reading p", "With the other concepts held fixed, more of it goes with a higher score (+0.80, within +0.70 to +0.90)."+
			"|On its own, more of it goes with a lower score (−0.40, within −0.50 to −0.30)."+
			"|sign differs Rows that have it tend to have other concepts that lower the score, and those outweigh it. For its own part, go by the first figure.")
		b.click("#rows a")
		b.wantAll("#row-ranking .check", "do not trust “important” This test was fooled by 30 of 200 placebos, where 5% is allowed.")
	})
}

func TestCriticismsHaveReasons(t *testing.T) {
	onEachScreen(t, render(t, small.audit()), func(b *tab) {
		b.wantAll("#pairs .reason", "unusual Farther from any prototype than 99.9% of rows."+
			"|under-represented The data has more rows like it than the prototypes suggest."+
			"|over-represented An ordinary row. The prototypes give its kind too much weight.")
		b.wantAll("#pairs h4", "Criticism 2|Criticism 1|Criticism 3")
		for _, order := range []string{"witness", "picked"} {
			b.choose("#sort", order)
			b.wantAll("#pairs h4", "Criticism 1|Criticism 2|Criticism 3")
		}
	})
}
