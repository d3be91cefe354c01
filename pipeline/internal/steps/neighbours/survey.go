package neighbours

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var surveyTask = dataset.Define("survey", surveySample)

const (
	// surveyBytes bounds the sample's vectors, as far as that leaves scaleRows of them.
	surveyBytes, scaleRows, regionRows = 16 << 20, 1024, 8192
	// checkRowCount rows measure the recall with a standard error of under 0.01.
	checkRowCount = 256
)

// A survey is what a sample of the rows says.
type survey struct {
	Scale   search.Scale
	Checks  task.Ref[*shard.Rows]
	Middle  task.Ref[middle]
	Regions task.Ref[gram.Matrix] // unless all pairs meet
}

// A middle is that of the rows, with their usual squared distance from it.
type middle struct {
	Vector []float32
	Dist2  float32
}

func middleOf(rows gram.Matrix) middle {
	vector, dist2 := dataset.Medians(rows.Data, rows.Dims), make([]float32, rows.Len())
	gram.Distances(vector, rows, dist2)
	slices.Sort(dist2)
	return middle{vector, dist2[len(dist2)/2]}
}

// surveyRows returns the size of the sample.
func (p *Plan) surveyRows(size dataset.Size) int {
	if p.summary.AllPairs(size.Rows) {
		return scaleRows
	}
	return min(max(surveyBytes/(4*size.Dims), scaleRows), regionRows)
}

func (r *run) takeSurvey(ctx context.Context) (s survey, err error) {
	drawn, err := r.data.Draw(ctx, r.Runner, dataset.Draw{Stream: sample.NewStream(r.seed, "survey"), Rows: r.surveyRows(r.size)})
	if err != nil {
		return s, err
	}
	in := surveying{Key: r.data.Key, Rows: task.RefTo[dataset.Gathered]("surveyed", []any{r.data.Key, r.seed, len(drawn[0])})}
	if !r.summary.AllPairs(r.data.Rows) {
		in.Cells = cellCount(r.data.Rows, r.data.Dims, compact.Pays(r.data.Dims))
	}
	rows, err := r.data.Fetch(ctx, r.Runner, sample.Positions(drawn[0]), false)
	if err = cmp.Or(err, in.Rows.Put(ctx, r.Scratch, rows)); err != nil {
		return s, err
	}
	err = surveyTask.Collect(ctx, r.Runner, []surveying{in}, func(_ int, out survey) { s = out })
	return s, err
}

type surveying struct {
	dataset.Key
	Rows  task.Ref[dataset.Gathered]
	Cells int
}

func (surveying) String() string { return "of the drawn rows" }

func surveySample(ctx context.Context, env *task.Env, d *dataset.Dataset, in surveying) (s survey, err error) {
	gathered, err := in.Rows.Get(ctx, env.Scratch)
	if err != nil {
		return s, err
	}
	rows, err := gathered.Load(ctx, env.Scratch)
	if err != nil {
		return s, err
	}
	s = survey{Scale: search.Measure(dataset.Vectors(rows), d.Centre, d.Rows), Checks: task.Ref[*shard.Rows](env.Beside("checks")), Middle: task.Ref[middle](env.Beside("middle"))}
	distinct, checks := withoutCopies(s.Scale, dataset.Vectors(rows)), new(shard.Rows)
	for _, i := range distinct[:min(len(distinct), checkRowCount)] {
		checks.Append(rows, int(i), int(i)+1)
	}
	if err := cmp.Or(s.Checks.Put(ctx, env.Scratch, checks), s.Middle.Put(ctx, env.Scratch, middleOf(dataset.Vectors(checks)))); err != nil || in.Cells == 0 {
		return s, err
	}
	regions, err := search.SetOf(dataset.Vectors(rows), s.Scale.Rounds(d.Dims)).Regions(ctx, distinct, in.Cells)
	s.Regions = task.Ref[gram.Matrix](env.Beside("regions"))
	return s, cmp.Or(err, s.Regions.Put(ctx, env.Scratch, regions))
}

// withoutCopies returns the indices of the rows that are no copy of an earlier one.
func withoutCopies(scale search.Scale, rows gram.Matrix) []int32 {
	indices, isCopy := make([]int64, rows.Len()), make([]bool, rows.Len())
	for i := range indices {
		indices[i] = int64(i)
	}
	search.Link(scale.Marks(rows, indices), func(row, _ uint64) { isCopy[row] = true })
	return slices.DeleteFunc(search.All(rows.Len()), func(i int32) bool { return isCopy[i] })
}
