package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

// An Outcome is the input as a dataset, with what the pass over it found.
type Outcome struct {
	Dataset   *dataset.Dataset
	Size      dataset.Size
	Data      result.Data
	InputRows int64                // the skipped ones too
	Sample    shard.Rows           // see audit.Audit
	Sketches  *audit.DriftSketches // of [Outcome.Sketch]
	Warnings  []result.Warning
}

// WithoutLabels returns the same rows, of which those with these labels have none.
func (o Outcome) WithoutLabels(ctx context.Context, r *task.Runner, none []string) (_ *Outcome, err error) {
	o.Sample.Labels, o.Data.Unlabelled = slices.Clone(o.Sample.Labels), none
	dataset.Unlabel(o.Sample.Labels, none)
	o.Dataset, err = o.Dataset.WithoutLabels(ctx, r.Scratch, none)
	return &o, err
}

// A pass is one attempt to ingest an input.
type pass struct {
	*task.Runner
	*Plan
	source    task.Ref[source]
	forOthers bool // the workers cannot read the input, so the producer does

	inputs  []ingesting
	shards  []dataset.Shard
	end     table.Offset
	skipped []*table.Error
	shares  []share
	shifts  []int64 // by split: what its row numbers lack
}

// Run reads those splits of the input that no earlier run has read. It belongs
// to the stage "ingest", which must have begun.
func (p *Plan) Run(ctx context.Context, r *task.Runner) (*Outcome, error) {
	ps := &pass{Runner: r, Plan: p}
	if err := r.Recount(func(restart func()) (int64, error) {
		err := ps.readAll(ctx, restart)
		return ps.end.Row, err
	}); err != nil {
		return nil, err
	}
	if len(ps.shards) == 0 {
		return nil, table.AllBad(ps.skipped[0])
	}
	dims := p.Table.Schema().Dims
	d, err := dataset.Save(ctx, r.Scratch, dataset.Manifest{Dims: dims, Centre: p.Centre, Categorical: p.Table.Categorical(), Shards: ps.shards})
	if err != nil {
		return nil, err
	}
	out := &Outcome{
		Dataset: d, Size: p.sizeOf(d), InputRows: ps.end.Row, Warnings: Caveats(p.Table),
		Data: result.Data{Rows: d.Rows, Dims: dims, SkippedRows: ps.end.Row - d.Rows, Normalized: p.Normalize, Model: p.spec.Data.Model},
	}
	for _, w := range p.spec.Data.Warnings {
		out.Warnings = append(out.Warnings, result.Warning(w))
	}
	if len(ps.skipped) > 0 {
		var rows []int64
		for _, bad := range ps.skipped {
			rows = append(rows, bad.Row)
			r.Log.Warn("skipping a bad row", "cause", bad.Error())
		}
		out.Warnings = append(out.Warnings, result.Warningf("skipped_rows",
			"Bad rows were skipped: %d of %d, beginning with the rows %v. The others keep their numbers.", out.Data.SkippedRows, out.InputRows, rows))
	}
	if p.sampled {
		err = r.Uncounted(func() (err error) {
			out.Sample, err = ps.mergeSample(ctx)
			return err
		})
	}
	return out, err
}

// readAll runs the tasks and merges their outputs. Tasks end in any order, so
// when one meets a fault, the splits before it are read to the end: their first
// fault is the input's, and their rows give it its number.
func (ps *pass) readAll(ctx context.Context, restart func()) error {
	if err := ps.storeSource(ctx); err != nil {
		return err
	}
	var uncut []table.Split
	var first *stop
	ps.inputs = ps.planTasks(ps.splits())
	if whole := ps.inputs[0]; ps.inPlace != "" { // an earlier run's whole shards serve as well, and so does all that followed from them
		whole.InPlace = ""
		if _, err := ps.Scratch.Stat(ctx, string(splitTask.Output(whole))); err == nil {
			ps.inPlace = ""
			ps.inputs = ps.planTasks(ps.splits())
		}
	}
	for count := len(ps.inputs); ; {
		restart()
		var outputs []task.Ref[ingested]
		err := ps.whereReadable(func() (err error) {
			for i := range ps.inputs {
				ps.inputs[i].Reading.ForOthers = ps.forOthers
			}
			outputs, err = splitTask.Run(ctx, ps.Runner, ps.inputs[:count])
			return err
		})
		if s, ok := stopped.In(err); ok {
			first, count = &s, s.Index
			continue
		}
		if err != nil {
			return err
		}
		if first == nil || first.Error != nil {
			return ps.merge(ctx, outputs, first)
		}
		uncut = append(uncut, ps.inputs[first.Index].Reading.Split)
		ps.inputs = ps.planTasks(ps.splits(uncut...))
		first, count = nil, len(ps.inputs)
	}
}

// whereReadable calls run, and again with the producer doing the tasks if a worker cannot read the input.
func (ps *pass) whereReadable(run func() error) error {
	if !ps.forOthers {
		err := run()
		if _, ok := unreachable.In(err); !ok || !ps.Runner.Remote {
			return err
		}
		ps.Log.Warn("a worker cannot read the input, so the producer reads it alone, which is slower", "cause", err)
		ps.forOthers = true
	}
	return ps.Locally(run)
}

func (ps *pass) storeSource(ctx context.Context) error {
	description, err := ps.Table.MarshalBinary()
	if err != nil {
		return err
	}
	ps.source = task.RefTo[source]("source", []any{description, ps.recipe})
	return ps.source.Put(ctx, ps.Scratch, source{ps.Table, ps.recipe, ps.Plan.Remote()})
}

func (ps *pass) planTasks(splits []table.Split) []ingesting {
	options := ps.options
	options.Metadata = "" // the table's identity covers it, wherever it lies
	identity := task.Key(ps.name, []any{ps.Table.Identity(), options, ps.recipe})
	inputs, rows := make([]ingesting, len(splits)), rowsIn(splits)
	for i, s := range splits {
		inputs[i] = ingesting{Reading: reading{Input: identity, Split: s, Source: ps.source, Index: i, Name: ps.name}, InPlace: ps.inPlace, Streamed: ps.Streamed, Rounded: ps.Rounded}
		if ps.sampled {
			inputs[i].SampleRows = shareRows(s.Rows, rows)
		}
	}
	return inputs
}

// merge numbers the rows. If a task stopped, the outputs are those before it.
func (ps *pass) merge(ctx context.Context, outputs []task.Ref[ingested], fault *stop) error {
	var damaged error
	err := task.ReadAll(ctx, ps.Scratch, outputs, task.SmallOutputs, func(i int, out ingested) {
		place := ps.Table.Place(ps.inputs[i].Reading.Split, ps.end)
		for _, s := range out.Shards {
			s.Shift, s.Home = place.Shift, ps.inputs[i].Home()
			ps.shards = append(ps.shards, s)
		}
		for _, bad := range out.Skipped[:min(len(out.Skipped), skippedShown-len(ps.skipped))] {
			ps.skipped = append(ps.skipped, place.Renumber(bad))
		}
		ps.shares, ps.shifts = append(ps.shares, out.Sample), append(ps.shifts, place.Shift)
		end, err := place.End(out.End)
		ps.end, damaged = end, cmp.Or(damaged, err)
	})
	if err := errors.Join(err, damaged); err != nil || fault == nil {
		return err
	}
	return ps.Table.Place(ps.inputs[fault.Index].Reading.Split, ps.end).Renumber(fault.Error)
}
