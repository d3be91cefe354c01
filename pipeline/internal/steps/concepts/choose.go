package concepts

import (
	"context"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/engine/words"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/preview"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// chosenConcepts is the most that importance.auto_concepts gives, beside those that gates name.
const chosenConcepts = 32

// Choices returns how many concepts the plan chooses itself. A nil plan chooses none.
func (p *Plan) Choices() int {
	if p == nil || !p.AutoConcepts {
		return 0
	}
	return chosenConcepts
}

// conceptCount is the most that are tested.
func (p *Plan) conceptCount() int {
	if p.AutoConcepts {
		return len(p.concepts.Columns) + chosenConcepts + len(p.gatedNames)
	}
	return len(p.concepts.Names)
}

// choose narrows the concepts to those that the kinds suggest: by the vectors that each has more of, or else by their words.
func (r *run) choose(more [][]int) error {
	b := r.concepts
	candidates := slices.Clone(r.gatedNames)
	for k, kind := range r.Kinds.List {
		if b.Vectors == nil {
			candidates = append(candidates, (*kind.Words)[:min(len(*kind.Words), kind.Suggests)]...)
			continue
		}
		for _, j := range more[k] {
			candidates = append(candidates, b.Names[j])
		}
	}
	if b.Vectors == nil {
		candidates = append(candidates, r.Kinds.Common...)
	}
	var vectors []int
	var terms []string
	for _, name := range candidates {
		switch j := slices.Index(b.Names, name); {
		case len(vectors)+len(terms) == min(chosenConcepts+len(r.gatedNames), 64) || slices.Contains(vectors, j) || slices.Contains(terms, name):
		case j < 0:
			terms = append(terms, name)
		case j < len(b.Vectors):
			vectors = append(vectors, j)
		}
	}
	if len(vectors)+len(terms) == 0 {
		return task.Refuse("importance.auto_concepts", "found no concept to test. That takes texts in data.preview, or vectors in importance.concepts that set some slice or prototype apart")
	}
	r.concepts, r.terms = b.With(vectors, terms), terms
	for i, size := range r.SubsetSizes {
		r.SubsetSizes[i] = min(size, len(r.concepts.Names)-1)
	}
	return nil
}

// mark notes which of the chosen words each of the rows has.
func (r *run) mark(ctx context.Context, rows []int64) error {
	if r.terms == nil {
		return nil
	}
	r.concepts.Marks = make(map[int64]uint64, len(rows))
	return preview.EachText(ctx, r.table, rows, func(row int64, text string) {
		terms := words.Terms(text)
		for bit, term := range r.terms {
			if _, ok := slices.BinarySearch(terms, strings.ToLower(term)); ok {
				r.concepts.Marks[row] |= 1 << bit
			}
		}
	})
}
