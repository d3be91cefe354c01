package dataset

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// A LabelList numbers some labels.
type LabelList struct {
	Names []string
	// Values has their numbers, ascending, if any other number counts as the next of those.
	Values []float64
}

// A LabelIndex finds labels in a list.
type LabelIndex struct {
	byName map[string]int32
	values []float64
}

// Index returns that of the list.
func (l LabelList) Index() LabelIndex { return LabelIndex{IndexOf[int32](l.Names), l.Values} }

// IndexLabels returns the index of some stored labels, which is shared.
func IndexLabels(ctx context.Context, env *task.Env, labels task.Ref[LabelList]) (LabelIndex, error) {
	return cache.Value(env.Cache, env.Scratch.Location(string(labels)+".index"), 0, func() (LabelIndex, error) {
		list, err := labels.Get(ctx, env.Scratch)
		return list.Index(), err
	})
}

// Of returns the index of a label, or -1.
func (x LabelIndex) Of(label string) int32 {
	if index, ok := x.byName[label]; ok {
		return index
	}
	if x.values != nil && !math.IsNaN(Number(label)) {
		index, _ := slices.BinarySearch(x.values, Number(label))
		return int32(min(index, len(x.values)-1))
	}
	return -1
}

// Number returns the value of a label, or NaN.
func Number(label string) float64 {
	value, err := strconv.ParseFloat(strings.Replace(label, ",", ".", 1), 64)
	if err != nil || math.IsInf(value, 0) {
		return math.NaN()
	}
	return value
}

// Labels returns the index of each row's label in a shard, or -1.
func (d *Dataset) Labels(ctx context.Context, env *task.Env, index int, known LabelIndex) ([]int32, error) {
	labels := slices.Repeat([]int32{-1}, d.Shards[index].Rows)
	if len(known.byName) == 0 {
		return labels, nil
	}
	_, names, err := d.Names(ctx, env, index)
	for i, name := range names {
		labels[i] = known.Of(name)
	}
	return labels, err
}
