package mistakes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/result"
)

const listedRates, listedConfusions = 2000, 20

// A total is some rows that could be judged.
type total struct {
	Rows, Errors int64
	Loss         float64
}

// meanLoss returns nil unless the source is a loss.
func (t total) meanLoss(source string) *float64 {
	if source != byLoss {
		return nil
	}
	return new(t.Loss / float64(t.Rows))
}

// rates count the rows and the errors under each name.
type rates struct{ Rows, Errors dataset.Counts }

func (r *rates) add(name string, wrong bool) {
	if r.Rows.Add(name, 1); wrong {
		r.Errors.Add(name, 1)
	}
}

func (r *rates) merge(more rates) {
	r.Rows.Merge(more.Rows)
	r.Errors.Merge(more.Errors)
}

// list returns the largest, worst first.
func (r rates) list() (all []result.LabelRate) {
	for _, name := range r.Rows.Largest(listedRates) {
		all = append(all, result.LabelRate{Label: name, Rows: r.Rows.Rows[name], Rate: float64(r.Errors.Rows[name]) / float64(r.Rows.Rows[name])})
	}
	slices.SortStableFunc(all, func(a, b result.LabelRate) int { return cmp.Compare(b.Rate, a.Rate) })
	return all
}

// tallies are the counts of all rows, or of a slice's.
type tallies struct {
	All                          total
	Labels, Segments, Prototypes rates
	Confusions                   dataset.Counts // by label and prediction
	Searched                     [2]int64       // the right rows and the errors that the search may draw
}

// add counts a row's label, and if confusable what it was mistaken for.
func (t *tallies) add(label string, v verdict, confusable bool) {
	t.All = total{t.All.Rows + 1, t.All.Errors + int64(b2i(v.wrong)), t.All.Loss + v.loss}
	if label != "" {
		t.Labels.add(label, v.wrong)
	}
	if v.wrong && confusable {
		t.Confusions.Add(strconv.Quote(label)+v.predicted, 1)
	}
}

func (t *tallies) merge(more tallies) {
	t.All = total{t.All.Rows + more.All.Rows, t.All.Errors + more.All.Errors, t.All.Loss + more.All.Loss}
	t.Labels.merge(more.Labels)
	t.Segments.merge(more.Segments)
	t.Prototypes.merge(more.Prototypes)
	t.Confusions.Merge(more.Confusions)
	t.Searched = [2]int64{t.Searched[0] + more.Searched[0], t.Searched[1] + more.Searched[1]}
}

func (t *tallies) confusions(most int) (all []result.Confusion) {
	for _, pair := range t.Confusions.Largest(most) {
		quoted, _ := strconv.QuotedPrefix(pair) // add wrote it
		label, _ := strconv.Unquote(quoted)
		all = append(all, result.Confusion{Label: label, Predicted: strings.TrimPrefix(pair, quoted), Rows: t.Confusions.Rows[pair]})
	}
	return all
}

// describe returns the errors, as yet without slices. Labels that are a quantity get no rates.
func (t *tallies) describe(r rule, quantity bool) *result.Errors {
	e := &result.Errors{
		Source: r.Source, PositiveLabels: r.Positive, Rows: t.All.Rows, Rate: float64(t.All.Errors) / float64(t.All.Rows), MeanLoss: t.All.meanLoss(r.Source),
		Confusions: t.confusions(listedConfusions), Slices: []result.Slice{},
	}
	if !quantity {
		e.Labels = t.Labels.list()
	}
	if r.Source == byLoss {
		e.LeastLoss = &r.LeastLoss
	}
	for _, each := range t.Segments.list() {
		e.Segments = append(e.Segments, result.SegmentRate{Segment: each.Label, Rows: each.Rows, Rate: each.Rate})
	}
	for _, each := range t.Prototypes.list() {
		row, _ := strconv.ParseInt(each.Label, 10, 64) // judgeShard wrote it
		e.Prototypes = append(e.Prototypes, result.PrototypeRate{Row: row, Rows: each.Rows, Rate: each.Rate})
	}
	return e
}
