package findings

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/storage/shard"
)

// The kinds of label, as in the spec.
const automatic, class, set, quantity = "auto", "class", "set", "quantity"

// manyValues is the number of different numbers beyond which they may be a quantity.
const manyValues = 10

// A labelling says how the labels are checked.
type labelling struct {
	// Kind is automatic for numbers that are classes unless their neighbours show them to be a quantity.
	Kind string
	List dataset.LabelList // those that the search tells apart; none if no label can be checked
}

// minusOne returns the spellings of -1 among the labels, unless that is plainly a class.
func minusOne(ctx context.Context, counts dataset.Counts, sample *shard.Rows) (none []string, err error) {
	if counts.TooMany {
		counts = countLabels(sample)
	}
	var others []float64
	for _, label := range slices.Sorted(maps.Keys(counts.Rows)) {
		switch value := dataset.Number(label); {
		case value == -1:
			none = append(none, label)
		case value < 0:
			return nil, nil
		case label != "":
			others = append(others, value)
		}
	}
	if none == nil || slices.ContainsFunc(others, func(value float64) bool { return value != 0 && value != 1 }) || others == nil {
		return none, nil
	}
	// Beside 0 and 1, -1 is as often "negative" as "unlabelled". Only a class keeps to itself.
	if slices.Equal(others, []float64{1}) {
		return nil, nil
	}
	rows := dataset.Vectors(sample).Slice(0, min(sample.Len(), 1024))
	nearest, err := search.Nearest(ctx, rows, rows, 6)
	var own, met, same float64
	for i, list := range nearest {
		if !slices.Contains(none, sample.Labels[i]) {
			continue
		}
		own++
		for _, n := range list[1:] {
			if met++; slices.Contains(none, sample.Labels[n.Index]) {
				same++
			}
		}
	}
	if chance := own / float64(rows.Len()); same/met > chance+0.15*(1-chance) {
		return nil, err
	}
	return none, err
}

func countLabels(sample *shard.Rows) (c dataset.Counts) {
	for _, label := range sample.Labels {
		c.Add(label, 1)
	}
	return c
}

// newLabelling takes the kind that the spec gives. The sample stands in for labels that were too many to count.
func newLabelling(kind string, counts dataset.Counts, size dataset.Size, sample *shard.Rows) labelling {
	counted := !counts.TooMany
	if !counted {
		counts = countLabels(sample)
	}
	names := slices.DeleteFunc(counts.Largest(math.MaxInt16), func(label string) bool { return label == "" })
	numbers := slices.DeleteFunc(slices.Clone(names), func(label string) bool { return math.IsNaN(dataset.Number(label)) })
	var rows, numeric, alone int64
	for _, label := range names {
		if rows += counts.Rows[label]; counts.Rows[label] == 1 {
			alone++
		}
	}
	for _, label := range numbers {
		numeric += counts.Rows[label]
	}
	fractions := slices.ContainsFunc(numbers, func(label string) bool { return math.Mod(dataset.Number(label), 1) != 0 })
	switch mayBeQuantity := len(numbers) > manyValues && 10*numeric >= 9*rows; {
	case kind != automatic:
	case areSets(names):
		kind = set
	case !mayBeQuantity:
		kind = class
	case 2*alone > rows && (counted || fractions):
		kind = quantity
	}
	switch {
	case kind == quantity && len(numbers) >= 2:
		slices.SortStableFunc(numbers, func(a, b string) int { return cmp.Compare(dataset.Number(a), dataset.Number(b)) })
		return labelling{kind, dataset.LabelList{Names: numbers, Values: valuesOf(numbers)}}
	case kind == quantity || !counted:
		names = nil
	case kind != set: // a class with one row has nothing to be compared with
		names = slices.DeleteFunc(names, func(label string) bool { return counts.Rows[label] < 2 })
		names = names[:min(len(names), mostClasses, labelRoom(size)/2)]
	}
	if len(names) < 2 { // and one label alone has nothing to be mistaken for
		names = nil
	}
	return labelling{kind, dataset.LabelList{Names: names}}
}

func valuesOf(labels []string) []float64 {
	values := make([]float64, len(labels))
	for i, label := range labels {
		values[i] = dataset.Number(label)
	}
	return values
}
