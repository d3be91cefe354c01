package findings

import (
	"cmp"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/doubt"
	"github.com/embaudit/embaudit/pipeline/result"
)

const checkOrder = "Check that the labels and the vectors are in the same row order, that data.label is the right column, and that the encoder suits the task."

// health says whether the labels fit the vectors. If it has a fault or cannot tell, no label is judged.
func (f fitted) health() (h result.Health) {
	a, verdict := f.Agreement, f.Agreement.Verdict()
	if f.Kind == quantity && verdict == doubt.Unrelated && a.Sorted > 0.1 { // a weak trend still shows a wild value
		verdict = doubt.Fit
	}
	if verdict == doubt.TooFew {
		return cannotTell("Too few rows have labels to tell whether the vectors predict them.")
	}
	h.LabelAgreement, h.ChanceAgreement = new(result.Shortest(a.Observed)), new(result.Shortest(a.Chance))
	switch verdict {
	case doubt.Unrelated:
		h.Faults = append(h.Faults, result.Faultf("labels_do_not_fit",
			"The vectors do not predict the labels: they agree in %.0f%% of cases, and chance gives %.0f%%. Most likely the two are out of step. %s", 100*a.Observed, 100*a.Chance, checkOrder))
	case doubt.MostWrong:
		h.Faults = append(h.Faults, result.Faultf("labels_do_not_fit",
			"About %.0f%% of the labels are not those that the vectors clearly predict. Most likely a part of the table is out of step. %s", 100*a.Wrong, checkOrder))
	default:
		return h
	}
	h.CannotTell = cannotTell("The labels do not fit the vectors, so any of them may be wrong.").CannotTell
	return h
}

func cannotTell(why string) result.Health {
	return result.Health{CannotTell: []result.Unknown{{Check: "labels", Message: why}}}
}

// describe adds the overlaps to the findings, and the estimate if they count the wrong labels among so many.
func (f fitted) describe(found *result.Findings, names []string, rows map[string]int64, checked int64) {
	groups := make([]result.Overlap, len(f.Groups))
	for label, group := range f.Groups {
		groups[group].Labels, groups[group].Rows = append(groups[group].Labels, names[label]), groups[group].Rows+rows[names[label]]
	}
	all := slices.DeleteFunc(groups, func(o result.Overlap) bool { return len(o.Labels) < 2 })
	for _, s := range f.Strays {
		all = append(all, result.Overlap{Labels: []string{names[s.Home], names[s.Written]}, Rows: int64(math.Round(s.Rows)), OneWay: true})
	}
	slices.SortStableFunc(all, func(a, b result.Overlap) int { return cmp.Compare(b.Rows, a.Rows) })
	found.LabelKind, found.OverlappingLabels = f.Kind, all[:min(len(all), listedRows)]
	if sure := found.WrongLabelRows; sure != nil && f.Kind != quantity {
		found.EstimatedWrongLabels = new(max(*sure, int64(math.Round(f.Agreement.Wrong*float64(checked)))))
	}
}
