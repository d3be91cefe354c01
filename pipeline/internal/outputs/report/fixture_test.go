package report_test

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/report"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

// A fixture makes up an audit with every section. Each of its texts lies between prefix and suffix.
type fixture struct {
	prototypes, classes, concepts int
	prefix, suffix                string
	residual                      bool // the verdicts have intervals, levels and amounts
}

var small = fixture{prototypes: 12, classes: 3, concepts: 4}

func (f fixture) text(kind string, i int) string { return fmt.Sprint(f.prefix, kind, " ", i, f.suffix) }
func (f fixture) id(row int) string              { return f.text("id", row) }
func (f fixture) label(row int) string           { return f.text("class", row%f.classes) }

func (f fixture) rows(first, n int) shard.Rows {
	values, _ := testenv.Blobs(1, first+n, 8, f.classes)
	rows := shard.Rows{Vectors: values[8*first:], Dims: 8}
	for row := first; row < first+n; row++ {
		rows.Numbers, rows.IDs, rows.Labels = append(rows.Numbers, int64(row)), append(rows.IDs, f.id(row)), append(rows.Labels, f.label(row))
	}
	return rows
}

func (f fixture) audit() *audit.Audit {
	a := &audit.Audit{
		Result: &result.Result{
			Format: result.Format,
			Name:   f.text("name", 0),
			Data:   result.Data{Rows: 12345, Dims: 8, SkippedRows: 2, Model: f.text("model", 1)},
			Gates: []result.Gate{
				{Name: "must_matter", Passed: true, Status: result.GatePassed, Message: f.text("Gate", 1)},
				{Name: "fail_on_drift", Status: result.GateFailed, Message: f.text("Gate", 2)},
				{Name: "min_rank_agreement", Status: result.GateNotEvaluated, Message: f.text("Gate", 3)},
			},
			Warnings: []result.Warning{{Code: "placebo", Message: f.text("Warning", 1)}},
		},
		Sample: f.rows(0, 200),
	}
	a.Previews = map[int64]audit.Preview{}
	for row := range f.prototypes + 3 {
		a.Previews[int64(row)] = audit.Preview{Text: f.text("The words of row", row)}
	}
	f.addSummary(a)
	f.addFindings(a)
	f.addErrors(a)
	f.addTests(a)
	f.addChanges(a)
	f.addShown(a)
	return a
}

func (f fixture) addSummary(a *audit.Audit) {
	s := &result.Summary{Gamma: 0.5, Submodularity: "fails", Holdout: &result.Holdout{Rows: 1000}, Nystrom: &result.Nystrom{Landmarks: 64, RMSError: 5e-5}}
	for i := range f.prototypes {
		m := float64(i + 1)
		s.Prototypes = append(s.Prototypes, result.Prototype{Row: int64(i), ID: f.id(i), Label: f.label(i), Rows: int64(i), Share: float64(i) / 12345})
		s.MMD2 = 0.5 / m / m
		s.MMD2Curve, s.RandomMMD2Curve = append(s.MMD2Curve, s.MMD2), append(s.RandomMMD2Curve, 0.5/m)
		s.Holdout.Errors = append(s.Holdout.Errors, int64(600/m))
	}
	for i := range 3 {
		row := f.prototypes + i
		s.Criticisms = append(s.Criticisms, result.Criticism{
			Row: int64(row), ID: f.id(row), Label: f.label(row),
			Witness: float64(1-i) / 50, NearestPrototype: int64(f.prototypes - 1), Distance: []float64{1, 2, 0.5}[i], DistancePercentile: []float64{50, 99.99, 10}[i],
		})
	}
	a.Result.Summary, a.Prototypes, a.Criticisms = s, f.rows(0, f.prototypes), f.rows(f.prototypes, 3)
}

// addFindings flags the first of two outliers, and the first of two suspects.
func (f fixture) addFindings(a *audit.Audit) {
	found := &result.Findings{
		DistinctLabels: f.classes, DistinctSegments: 2, Table: "audit/rows-0", CopyShare: 9.0 / 12345,
		Segments:     []result.SegmentCount{{Segment: f.text("segment", 0), Rows: 12000, Share: 0.97}, {Rows: 345, Share: 0.03}},
		Piles:        []result.Pile{{Row: 4, ID: f.id(4), Label: f.label(4), Rows: 10, Share: 10.0 / 12345}},
		OutlierFence: 2, OutlierRows: 1, WrongLabelRows: new(int64(1)),
	}
	for i := range f.classes {
		found.Labels = append(found.Labels, result.LabelCount{Label: f.label(i), Rows: int64(12345 / f.classes), Share: 1 / float64(f.classes)})
	}
	for i := range f.prototypes {
		mix := []result.LabelCount{{Label: f.label(i + 1), Rows: 63, Share: 0.63}, {Label: f.label(i), Rows: 37, Share: 0.37}}
		found.Prototypes = append(found.Prototypes, result.LabelMix{Row: int64(i), Labels: mix})
	}
	for i, score := range []float64{3, 1} {
		found.Outliers = append(found.Outliers, result.Outlier{Row: int64(i), ID: f.id(i), Label: f.label(i), OutlierScore: score})
		found.LabelSuspects = append(found.LabelSuspects,
			result.LabelSuspect{Row: int64(i + 2), ID: f.id(i + 2), Label: f.label(i + 2), SuggestedLabel: f.label(i), LabelDoubt: 0.3 * score})
	}
	a.Result.Findings = found
}

func (f fixture) addErrors(a *audit.Audit) {
	confusions, words := []result.Confusion{{Label: f.label(0), Predicted: f.label(1), Rows: 70}}, []string{f.text("word", 0), f.text("word", 1)}
	a.Result.Summary.Prototypes[0].Words = words
	a.Result.Errors = &result.Errors{
		Source: "probability", PositiveLabels: []string{f.label(1)}, Rows: 12345, Rate: 0.27, Confusions: confusions,
		Labels:     []result.LabelRate{{Label: f.label(0), Rows: 4115, Rate: 0.6}, {Label: f.label(1), Rows: 4115, Rate: 0.1}},
		Segments:   []result.SegmentRate{{Segment: f.text("segment", 0), Rows: 12000, Rate: 0.3}, {Rows: 345}},
		Prototypes: []result.PrototypeRate{{Row: 0, Rows: 50, Rate: 0.5}, {Row: 1, Rows: 60}},
		Slices: []result.Slice{{
			Rows: 100, Errors: 80, Rate: 0.8, Low: 0.7, High: 0.9, WrongLabelShare: new(0.6), Words: words, Concepts: []string{"more " + f.text("concept", 0)},
			Labels: a.Result.Findings.Labels[:1], Confusions: confusions, Examples: []result.Example{{Row: 6, ID: f.id(6), Label: f.label(6), Predicted: f.label(7)}},
		}},
	}
}

// addTests ranks the concepts from a different one in each family: the class's
// number for the global test, one more for the conditional, and row plus size for the local.
func (f fixture) addTests(a *audit.Audit) {
	r := a.Result
	r.Tests = &result.Tests{Alpha: 0.05, MaxSteps: 400, Repeats: 10, Sampler: "kde", FDR: "ebh"}
	r.Placebos = []result.Placebo{{Test: "global", Kind: "shuffled", Tests: 200, Rejections: 4}, {Test: "local", Kind: "bystander", Tests: 200, Rejections: 30}}
	family := func(v result.Importance, first int) {
		for i := range f.concepts {
			v.Concept, v.Rank, v.Effect = f.text("concept", (first+i)%f.concepts), i+1, 0.8*math.Pow(-0.5, float64(i))
			v.Status, v.EValue, v.RejectionRate, v.MeanStop = "not_shown", 0.3, 0, 400
			if i < 2 {
				v.Status, v.EValue, v.RejectionRate, v.MeanStop = "important", 1000, 1, 12
			}
			if f.residual {
				v.EffectLow, v.EffectHigh, v.OtherEffect = new(v.Effect-0.1), new(v.Effect+0.1), new(0.5)
				if v.Level, v.AmountPercentile = "", new(0.5+33*float64(i)); i == 1 {
					v.Level, v.AmountPercentile = f.text("level", 1), nil
				}
			}
			switch {
			case i > 1:
			case v.Row == nil:
				a.Wealth = append(a.Wealth, audit.Wealth{Importance: len(r.Importance), Curves: []audit.Curve{{Bets: []int{0, 12, 30}, Log10: []float32{0, 1.4, 3}}}})
			default: // the second is a constant score
				a.Contrasts = append(a.Contrasts, audit.Contrast{Importance: len(r.Importance), Low: float64(i), High: 1, With: []int{0, 2, 8}, Without: []int{5, 4, 1}})
			}
			r.Importance = append(r.Importance, v)
		}
	}
	for offset, test := range []string{"global", "conditional"} {
		for class := range f.classes {
			family(result.Importance{Test: test, Class: f.label(class)}, class+offset)
		}
	}
	for row := range 2 {
		a.Explained = append(a.Explained, audit.Explained{Row: int64(row), Label: f.label(row), Score: 1})
		for size := range 2 {
			family(result.Importance{Test: "local", Class: f.label(row), Row: new(int64(row)), ID: f.id(row), SubsetSize: &size}, row+size)
		}
	}
}

func (f fixture) addChanges(a *audit.Audit) {
	moved := []result.DriftRow{{Row: 1, ID: f.id(1), Label: f.label(1)}}
	unmatched := []result.UnmatchedPrototype{{Row: 1, ID: f.id(1), Label: f.label(1)}}
	changed := []result.VerdictChange{{
		Family:  result.Family{Test: "local", Class: f.label(0), ID: f.id(0)},
		Concept: f.text("concept", 0), Rank: 1, BaselineRank: 4, EValue: 1000, BaselineEValue: 0.3,
	}}
	a.Result.Drift = &result.Drift{Detected: true, EValue: 120, MMD2: 0.004, Alpha: 0.01, Bets: 3, Came: moved, Went: moved}
	a.Result.Changes = &result.Changes{
		Baseline: result.BaselineFound, BaselineData: &result.Data{Rows: 12000},
		Prototypes: &result.PrototypeChanges{New: unmatched, Gone: unmatched},
		Concepts:   &result.ConceptChanges{RankAgreement: new(0.75), Gained: changed, Lost: changed},
	}
	a.DriftWealth = []float64{0.5, 9, 120} // as an audit from before there were several bettors has
	d, c, counts := a.Result.Drift, a.Result.Changes, result.CountChange{Rows: 50, BaselineRows: new(int64(0)), NewRows: 40, Moved: true}
	d.Bettors, d.NewRows = []result.Bettor{{Name: "new_kinds", EValue: 1e100, Fired: true}, {Name: "pile"}}, new(int64(40))
	d.Piles = []result.GrownPile{{Row: 1, ID: f.id(1), Label: f.label(1), Share: 0.2}}
	c.Headline, c.LabelShift = f.text("The data has drifted", 0), new(0.25)
	c.Labels = []result.LabelChange{{Label: f.label(1), CountChange: counts}, {}}
	c.Segments = []result.SegmentChange{{Segment: f.text("segment", 0), CountChange: counts}}
	c.Scores = []result.ScoreChange{{Class: f.label(0), Mean: 0.5, BaselineMean: 0.25}}
	a.BaselinePreviews = map[int64]audit.Preview{1: {Text: f.text("The baseline's row", 1)}}
}

// addShown gives each row the next two as neighbours. Row 2 has every finding, and the rows from 190 are left out.
func (f fixture) addShown(a *audit.Audit) {
	a.Shown = &audit.Shown{Candidates: 190, Concepts: []string{f.text("concept", 0), f.text("concept", 1)}}
	a.Shown.Review = &audit.Review{
		audit.Suspects: {Rows: 1, Entries: []audit.Entry{{Row: 2, Other: -1}}},
		audit.Outliers: {Rows: 1, Entries: []audit.Entry{{Row: 0, Other: -1}}},
		audit.Copies:   {Rows: 9, Entries: []audit.Entry{{Row: 20, Other: 4, First: 4, Copies: 10}, {Row: 21, Other: 4, First: 4, Copies: 10}}},
	}
	for row := range 190 {
		shown := audit.ShownRow{
			Row: int64(row), ID: f.id(row), Label: f.label(row), Near: []int64{int64(row + 1), int64(row + 2)},
			Preview:  audit.Preview{Text: f.text("The words of row", row)},
			Findings: &audit.RowFindings{OutlierScore: 1, Suggested: f.label(row), CopyOf: -1},
			Amounts:  []audit.Amount{{Concept: 1, Percentile: 99.5}, {Concept: 0, Percentile: 3}},
		}
		if row == 2 {
			shown.Findings = &audit.RowFindings{OutlierScore: 3, LabelDoubt: 0.9, Suggested: f.label(0), CopyOf: 1, IsNew: true}
		}
		a.Shown.Rows = append(a.Shown.Rows, shown)
	}
}

func (f fixture) run() *result.Run {
	settings, _ := json.Marshal(map[string]any{"data": map[string]string{"path": "s3://data/{date}/" + f.text("input", 0)}})
	return &result.Run{
		Finished: time.Date(2026, 3, 6, 1, 2, 3, 0, time.UTC), Date: "2026-03-05", Version: "v1",
		Baseline: "s3://audits/" + f.text("baseline", 0), Spec: settings,
	}
}

func (f fixture) render(tb testing.TB, a *audit.Audit) []byte {
	tb.Helper()
	html, err := report.Render(a, f.run())
	if err != nil {
		tb.Fatal(err)
	}
	return html
}

func render(tb testing.TB, a *audit.Audit) []byte {
	tb.Helper()
	return small.render(tb, a)
}
