package mistakes

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var judgeTask = dataset.Define("errors", judgeRows)

// These stand in a shard's block beside the predictions, and not in the table.
const (
	lossColumn     columns.Of[float32] = "loss" // as in a verdict
	wrongColumn    columns.Of[bool]    = "wrong"
	groupColumn    columns.Of[int64]   = "group"    // a hash
	originalColumn columns.Of[bool]    = "original" // it nearly repeats no earlier row
)

// searched reports whether a group is on the search's side.
func searched(group int64) bool { return group&1 == 0 }

// Sides tell which rows the search for slices could see. The zero value knows of none.
type Sides struct{ Blocks []task.Piece }

// In returns those of some shards, as a task's input needs them.
func (s Sides) In(shards dataset.Stretch) Sides {
	return Sides{columns.Set{Shards: s.Blocks}.Slice(shards.From, shards.To).Shards}
}

// Searched says of each of the ith shard's rows whether it is on the search's side.
func (s Sides) Searched(ctx context.Context, env *task.Env, i, rows int) ([]bool, error) {
	block, err := columns.Set{Shards: s.Blocks}.Read(ctx, env, i)
	sides := make([]bool, rows)
	for k, group := range groupColumn.In(block, rows) {
		sides[k] = block != nil && searched(group)
	}
	return sides, err
}

// rowsPerGroup is the most errors, and the most other rows, that one group gives the search.
const rowsPerGroup = 32

type judging struct {
	dataset.Part
	Texts      texts
	Rule       rule
	Classes    task.Ref[*conceptvectors.Bank] // under byClasses
	ClassBytes int64
	NearCopies neighbours.NearCopies
	Prototypes columns.Set
	Stream     sample.Stream
	Sampled    [2]int // of the right rows, and of the errors
}

// A searchRow is what the search knows of a row, beside its vector.
type searchRow struct {
	Row            int64
	Label, Segment string
}

func rowsIn(items []sample.Item[searchRow]) (rows []int64) {
	for _, item := range items {
		rows = append(rows, item.Value.Row)
	}
	return rows
}

// judged is what one part's rows add up to, or all rows.
type judged struct {
	Blocks  []task.Piece
	Tallies tallies
	Samples [2][]sample.Item[searchRow]
}

func (r *run) judgeAll(ctx context.Context, chosen rule) (*judged, error) {
	in := judging{Texts: r.texts, Rule: chosen, Stream: r.stream, Sampled: sampleSizes(r.Rows.Size)}
	if chosen.Source == byClasses {
		in.Classes, in.ClassBytes = task.RefTo[*conceptvectors.Bank]("classes", []any{r.classes.Identity, r.classes.Names, r.classes.Columns}), r.classes.Size()
		if err := in.Classes.Put(ctx, r.Scratch, r.classes); err != nil {
			return nil, err
		}
	}
	var inputs []judging
	for _, in.Part = range r.Rows.Dataset.Parts {
		in.NearCopies, in.Prototypes = r.NearCopies.In(in.Shards), r.Prototypes.Slice(in.Shards.From, in.Shards.To)
		inputs = append(inputs, in)
	}
	all, samples := new(judged), in.newSamples()
	err := judgeTask.Collect(ctx, r.Runner, inputs, func(_ int, part judged) {
		all.Blocks = append(all.Blocks, part.Blocks...)
		all.Tallies.merge(part.Tallies)
		for k, items := range part.Samples {
			offerAll(samples[k], items)
		}
	})
	all.Samples = [2][]sample.Item[searchRow]{samples[0].Items(), samples[1].Items()}
	return all, err
}

func (in judging) newSamples() [2]*sample.Sample[searchRow] {
	return [2]*sample.Sample[searchRow]{sample.New[searchRow](in.Sampled[0]), sample.New[searchRow](in.Sampled[1])}
}

func offerAll[T any](to *sample.Sample[T], items []sample.Item[T]) {
	for _, item := range items {
		to.Offer(item)
	}
}

func judgeRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in judging) (out judged, err error) {
	var blocks []columns.Block
	samples := in.newSamples()
	for index := range in.Shards.All() {
		block, err := in.judgeShard(ctx, env, d, index, &out.Tallies, samples)
		if err != nil {
			return out, err
		}
		blocks = append(blocks, block)
	}
	out.Samples = [2][]sample.Item[searchRow]{samples[0].Items(), samples[1].Items()}
	out.Blocks, err = columns.Store(ctx, env, blocks...)
	return out, err
}

func (in judging) judgeShard(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, counts *tallies, samples [2]*sample.Sample[searchRow]) (columns.Block, error) {
	answers, answersErr := in.Texts.answers(ctx, env, d, index)
	segments, segmentsErr := d.Text(ctx, env, index, in.Texts.Segment)
	groups, groupsErr := d.Text(ctx, env, index, in.Texts.Group)
	numbers, numbersErr := d.Numbers(ctx, env, index)
	firsts, firstsErr := in.NearCopies.Firsts(ctx, env, index-in.Shards.From, numbers)
	placed, err := in.Prototypes.Read(ctx, env, index-in.Shards.From)
	if err = cmp.Or(answersErr, segmentsErr, groupsErr, numbersErr, firstsErr, err); err == nil && in.Classes != "" {
		var classes *conceptvectors.Bank
		if classes, err = in.Classes.Cached(ctx, env, in.ClassBytes); err == nil {
			err = classify(ctx, env, d, index, classes, answers)
		}
	}
	if err != nil {
		return nil, err
	}

	n := len(answers)
	predicted, losses, wrong, hashes, original := make([]string, n), make([]float32, n), make([]bool, n), make([]int64, n), make([]bool, n)
	prototypes := summary.Prototype.In(placed, n)
	for i, a := range answers {
		v, key := in.Rule.judge(a), uint64(firsts[i])
		if group := at(groups, i); group != "" {
			key = xxh3.HashString(group)
		}
		predicted[i], losses[i], wrong[i], hashes[i], original[i] = v.predicted, float32(v.loss), v.wrong, int64(in.Stream.Priority(key)), firsts[i] == numbers[i]
		if math.IsNaN(v.loss) {
			continue
		}
		counts.add(a.Label, v, in.Rule.Source != byLoss)
		if segments != nil {
			counts.Segments.add(segments[i], v.wrong)
		}
		if placed != nil {
			counts.Prototypes.add(strconv.FormatInt(prototypes[i], 10), v.wrong)
		}
		if kind := b2i(v.wrong); original[i] && searched(hashes[i]) {
			counts.Searched[kind]++
			samples[kind].Offer(sample.Item[searchRow]{
				Priority: in.Stream.Priority(uint64(hashes[i]) + in.Stream.Priority(^uint64(numbers[i]))%rowsPerGroup), Position: d.Position(index, i),
				Value: searchRow{numbers[i], strings.Clone(a.Label), strings.Clone(at(segments, i))},
			})
		}
	}
	b := columns.Block{}
	predictedColumn.Set(b, predicted)
	lossColumn.Set(b, losses)
	wrongColumn.Set(b, wrong)
	groupColumn.Set(b, hashes)
	originalColumn.Set(b, original)
	return b, nil
}

func b2i(b bool) int {
	if b {
		return 1
	}
	return 0
}
