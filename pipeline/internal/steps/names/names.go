// Package names is the step that says in words what sets each kind of row apart: a slice, the rows
// of a prototype, or the new rows. It reads the texts of a few thousand rows, whatever the table's size.
package names

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/words"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/preview"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

// Length is the most words, or concepts, in a name.
const Length = 3

// A Kind is a sample of the rows of one kind, and where its name goes.
type Kind struct {
	Rows            []int64
	Words, Concepts *[]string
	// Suggests is how many of those are candidates, where the audit chooses its concepts.
	Suggests int
}

// Kinds are all that get a name, and the rows that they are set apart from.
type Kinds struct {
	List  []Kind
	Usual []int64
	// Common has the commonest words of the usual rows, after [Kinds.Run].
	Common []string
}

// Add adds a kind. A name that nothing shows may go to nil.
func (k *Kinds) Add(rows []int64, words, concepts *[]string, suggests int) {
	if len(rows) > 0 {
		k.List = append(k.List, Kind{rows, cmp.Or(words, new([]string)), cmp.Or(concepts, new([]string)), suggests})
	}
}

// Rows returns those of all kinds and the usual ones, ascending.
func (k *Kinds) Rows() []int64 {
	rows := slices.Clone(k.Usual)
	for _, kind := range k.List {
		rows = append(rows, kind.Rows...)
	}
	return slices.Compact(slices.Sorted(slices.Values(rows)))
}

// ByPrototype returns the rows of a sample that are nearest to each prototype.
func ByPrototype(ctx context.Context, prototypes, sample *shard.Rows) ([][]int64, error) {
	rows := make([][]int64, prototypes.Len())
	if len(rows) == 0 {
		return nil, nil
	}
	nearest := make([]int32, sample.Len())
	err := gram.Nearest(ctx, dataset.Vectors(prototypes), dataset.Vectors(sample), nearest, make([]float32, len(nearest)))
	for i, k := range nearest {
		rows[k] = append(rows[k], sample.Numbers[i])
	}
	return rows, err
}

// rowBytes is about the memory of a row's text, and of its share of the terms that are counted.
const rowBytes = 2 << 10

// Costs states what the stage takes.
func Costs(t *table.Table, size dataset.Size) task.Costs {
	if t.Schema().Preview == "" {
		return nil
	}
	rows := min(size.Rows, 8192)
	return task.Costs{{Stage: "names", Producer: rowBytes*rows + preview.TextBytes(t), Work: task.Work{Records: 200 * rows}}}
}

// Run gives each kind its words, if the table's previews are texts. Where the input has changed since
// ingest, or its previews are damaged, there are none, and the step that reads the report's previews says why.
func (k *Kinds) Run(ctx context.Context, r *task.Runner, t *table.Table, common int) error {
	if t.Schema().Preview == "" || len(k.List)+common == 0 {
		return nil
	}
	r.Begin("names")
	texts := map[int64]string{}
	err := preview.EachText(ctx, t, k.Rows(), func(row int64, text string) { texts[row] = words.Ends(text) })
	if _, damaged := errors.AsType[*table.Error](err); damaged || errors.Is(err, table.ErrChanged) || len(texts) == 0 && err == nil {
		return nil
	}
	textsOf := func(rows []int64) (all []string) {
		for _, row := range rows {
			all = append(all, texts[row])
		}
		return all
	}
	var kinds [][]string
	for _, kind := range k.List {
		kinds = append(kinds, textsOf(kind.Rows))
	}
	for i, name := range words.Name(kinds, textsOf(k.Usual), Length) {
		*k.List[i].Words = name
	}
	if common > 0 {
		k.Common = words.Commonest(textsOf(k.Usual), common)
	}
	return err
}
