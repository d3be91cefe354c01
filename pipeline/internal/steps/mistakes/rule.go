package mistakes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/steps/findings"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var surveyTask = dataset.Define("answers", surveyAnswers)

// The sources of errors, as in the result.
const byPrediction, byProbability, byClasses, byLoss = "prediction", "probability", "classes", "loss"

const (
	surveyedRows = 8192
	worstShare   = 0.1 // of the losses count as errors
	otherLabel   = "(other)"
)

// A rule says which rows are errors.
type rule struct {
	Source    string
	Sets      bool // labels are sets of tags
	LeastLoss float64
	// Positive has the labels that a high probability predicts, and Negative what a low one does.
	Positive []string
	Negative string
}

// An answer is what a row says of the model.
type answer struct{ Label, Prediction, Loss string }

// A verdict is the rule's on one row.
type verdict struct {
	predicted string
	loss      float64 // 0 or 1 unless the source is a loss; NaN if the row cannot be judged
	wrong     bool
}

func (r rule) judge(a answer) verdict {
	v := verdict{predicted: a.Prediction, loss: math.NaN()}
	switch p := dataset.Number(a.Prediction); {
	case r.Source == byLoss:
		v.loss = a.loss()
		v.wrong = v.loss >= r.LeastLoss
		return v
	case r.Source == byProbability && math.IsNaN(p):
		return verdict{loss: math.NaN()}
	case r.Source == byProbability:
		if v.predicted, v.wrong = r.Negative, p > 0.5 != slices.Contains(r.Positive, a.Label); p > 0.5 {
			v.predicted = strings.Join(r.Positive, " or ")
		}
	default:
		v.wrong = !sameLabel(a.Label, a.Prediction) && (!r.Sets || !findings.SameTags(a.Label, a.Prediction))
	}
	if a.Label == "" || a.Prediction == "" {
		return verdict{predicted: v.predicted, loss: math.NaN()}
	}
	if v.loss = 0; v.wrong {
		v.loss = 1
	}
	return v
}

// noLoss stands in an answer for a column of losses that the table lacks.
const noLoss = "\x00"

func (a answer) loss() float64 {
	if a.Loss == noLoss {
		return math.Abs(dataset.Number(a.Prediction) - dataset.Number(a.Label))
	}
	return dataset.Number(a.Loss)
}

// spelling returns one for all the ways in which programs write a label, such as 1, 1.0 and True.
func spelling(label string) string {
	if value := dataset.Number(label); math.Abs(value) < 1<<53 { // larger ones are ids, and would be rounded
		return fmt.Sprint(value)
	}
	label = strings.ToLower(label)
	return cmp.Or(map[string]string{"true": "1", "false": "0"}[label], label)
}

func sameLabel(a, b string) bool { return a == b || spelling(a) == spelling(b) }

// namesLabels reports whether the classes are the labels: all vectors or all columns, and at least half named as one.
func (p *Plan) namesLabels(labels map[string]int64) bool {
	spelt := map[string]bool{}
	for label := range labels {
		spelt[spelling(label)] = true
	}
	named := len(slices.DeleteFunc(slices.Clone(p.classes.Names), func(class string) bool { return !spelt[spelling(class)] }))
	return named >= 2 && 2*named >= len(p.classes.Names) && (p.classes.Vectors == nil || p.classes.Columns == nil)
}

// chooseRule goes by a sample of the answers. If those cannot be judged, it says why.
func (r *run) chooseRule(ctx context.Context) (_ rule, problem string, err error) {
	if r.texts.Prediction == dataset.NoText && r.texts.Loss == dataset.NoText {
		return rule{Source: byClasses}, "", nil
	}
	d, drawn := r.Rows.Dataset, sample.New[answer](surveyedRows)
	err = surveyTask.Round(ctx, r.Runner, d.Homes(), func(owned []int) surveying { return surveying{d.Key, r.texts, owned} }, func(items []sample.Item[answer]) {
		for _, item := range items {
			drawn.Offer(item)
		}
	})
	var answers []answer
	for _, item := range drawn.Items() {
		answers = append(answers, item.Value)
	}
	if err != nil || answers == nil {
		return rule{}, "No row has a loss, or both a label and a prediction.", err
	}
	if r.texts.Loss != dataset.NoText || r.Found.LabelKind == "quantity" {
		chosen, problem := lossRule(answers)
		return chosen, problem, nil
	}
	chosen, problem := labelRule(answers, r.Found.LabelKind == "set")
	return chosen, problem, nil
}

// lossRule takes the highest losses for errors, but never the least, which most rows may share.
func lossRule(answers []answer) (_ rule, problem string) {
	var losses []float64
	for _, a := range answers {
		if !math.IsNaN(a.loss()) {
			losses = append(losses, a.loss())
		}
	}
	if 2*len(losses) < len(answers) {
		return rule{}, "The losses, or the predictions of a quantity, are not numbers."
	}
	slices.Sort(losses)
	least := max(losses[int((1-worstShare)*float64(len(losses)))], math.Nextafter(losses[0], math.Inf(1)))
	return rule{Source: byLoss, LeastLoss: least}, ""
}

func labelRule(answers []answer, sets bool) (_ rule, problem string) {
	labels := map[string]bool{}
	for _, a := range answers {
		labels[spelling(a.Label)] = true
	}
	var known, shares int
	for _, a := range answers {
		if labels[spelling(a.Prediction)] {
			known++
		}
		if p := dataset.Number(a.Prediction); 0 <= p && p <= 1 {
			shares++
		}
	}
	fractions := slices.ContainsFunc(answers, func(a answer) bool {
		return !labels[spelling(a.Prediction)] && math.Mod(dataset.Number(a.Prediction), 1) > 0
	})
	switch {
	case shares == len(answers) && fractions && !sets:
		return probabilityRule(answers)
	case 2*known < len(answers) && !sets:
		a := answers[slices.IndexFunc(answers, func(a answer) bool { return !labels[spelling(a.Prediction)] })]
		return rule{}, fmt.Sprintf("Most predictions are no label: a row labelled %q has the prediction %q. Spell them as the labels, or give a data.loss.", a.Label, a.Prediction)
	}
	return rule{Source: byPrediction, Sets: sets}, ""
}

// probabilityRule works out which labels a probability is that of: of two labels the one that gets more of it,
// and otherwise those that get over a half on average.
func probabilityRule(answers []answer) (_ rule, problem string) {
	sums, rows := map[string]float64{}, map[string]float64{}
	for _, a := range answers {
		sums[a.Label] += dataset.Number(a.Prediction)
		rows[a.Label]++
	}
	labels := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(cmp.Compare(sums[b]/rows[b], sums[a]/rows[a]), cmp.Compare(a, b)) })
	positive := slices.IndexFunc(labels, func(label string) bool { return sums[label] <= rows[label]/2 })
	if len(labels) == 2 {
		// Of 0 and 1 it is that of 1, however bad the model.
		if spelling(labels[0]) == "0" && spelling(labels[1]) == "1" {
			slices.Reverse(labels)
		}
		return rule{Source: byProbability, Positive: labels[:1], Negative: labels[1]}, ""
	}
	if positive < 1 || 2*positive > len(labels) {
		return rule{}, "The predictions look like probabilities, but nothing shows of which label. Give the predicted label, or a data.loss."
	}
	return rule{Source: byProbability, Positive: slices.Sorted(slices.Values(labels[:positive])), Negative: otherLabel}, ""
}

type surveying struct {
	dataset.Key
	Texts texts
	Parts []int
}

func (surveying) String() string { return "of a worker's shards" }

func surveyAnswers(ctx context.Context, env *task.Env, d *dataset.Dataset, in surveying) ([]sample.Item[answer], error) {
	drawn, shards := sample.New[answer](surveyedRows), d.ShardsOf(in.Parts)
	err := task.InOrder(shards, dataset.NamesAtOnce, func(index int) ([]answer, error) { return in.Texts.answers(ctx, env, d, index) }, func(k int, answers []answer) {
		for i, a := range answers {
			if a.Loss != "" && (a.Loss != noLoss || a.Label != "" && a.Prediction != "") {
				position := d.Position(shards[k], i)
				drawn.Offer(sample.Item[answer]{Priority: sample.Evenly(position), Position: position, Value: answer{strings.Clone(a.Label), strings.Clone(a.Prediction), strings.Clone(a.Loss)}})
			}
		}
	})
	return drawn.Items(), err
}

// answers returns those of a shard's rows.
func (t texts) answers(ctx context.Context, env *task.Env, d *dataset.Dataset, index int) ([]answer, error) {
	_, labels, labelsErr := d.Names(ctx, env, index)
	predictions, predictionsErr := d.Text(ctx, env, index, t.Prediction)
	losses, err := d.Text(ctx, env, index, t.Loss)
	answers := make([]answer, d.Shards[index].Rows)
	for i := range answers {
		if answers[i] = (answer{at(labels, i), at(predictions, i), at(losses, i)}); t.Loss == dataset.NoText {
			answers[i].Loss = noLoss
		}
	}
	return answers, cmp.Or(labelsErr, predictionsErr, err)
}

// at returns a text of a column that may be nil.
func at(column []string, i int) string {
	if column == nil {
		return ""
	}
	return column[i]
}
