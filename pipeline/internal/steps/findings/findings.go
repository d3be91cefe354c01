package findings

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// A run is a plan being carried out.
type run struct {
	*task.Runner
	*Plan
	rows   *ingest.Outcome
	design design
	labels task.Ref[[]string]
}

// Sources are what other steps add to the per-row table.
type Sources struct {
	// Placement is nil without a summary.
	Placement *summary.Placement
	// IsNew has a piece for each shard of the input, with a byte for each row: 1 if it
	// is new. A shard without new rows may have the zero Piece. Nil makes the column null.
	IsNew []task.Piece
	// Listed are rows that the report shows, beside those of the sample and the summary.
	Listed []int64
}

// Run adds the findings and the per-row table to the audit.
func (p *Plan) Run(ctx context.Context, runner *task.Runner, in *ingest.Outcome, from Sources, a *audit.Audit) error {
	f, warnings := p.census.describe(in.Data.Rows)
	a.Result.Findings, a.Result.Warnings = f, append(a.Result.Warnings, warnings...)
	a.Census = p.census.stored()
	if in.Data.Dims == 0 {
		return nil
	}
	r := &run{Runner: runner, Plan: p, rows: in, design: newDesign(in.Size, p.census.Labels)}
	r.labels = task.RefTo[[]string]("checked", r.design.labels)

	r.Begin("sample")
	drawn, err := r.drawSample(ctx)
	if err != nil {
		return err
	}
	r.Begin("reference")
	var fit fitted
	if err := fitTask.Collect(ctx, runner, []fitting{{in.Dataset.Key, drawn, r.design.references}}, func(_ int, out fitted) { fit = out }); err != nil {
		return err
	}

	r.Begin("findings")
	about := legend{Rows: in.Data.Rows, Segment: p.segment, Labels: r.design.labels, Prototypes: a.Prototypes.Numbers, Fence: fit.Fence, Reach: fit.Reach}
	held := slices.Concat(a.Sample.Numbers, a.Prototypes.Numbers, a.Criticisms.Numbers)
	about.Wanted = slices.Compact(slices.Sorted(slices.Values(slices.Concat(held, from.Listed))))
	about.Mixes = from.Placement != nil && f.Labels != nil && mixes(len(about.Prototypes), f.DistinctLabels, about.Rows) <= maxMixes
	files, err := r.judgeAll(ctx, judge{Sample: drawn, Labels: r.labels, Model: fit.Model, Bytes: r.design.modelBytes(in.Size)}, from.Placement, about)
	if err != nil {
		return err
	}
	r.Begin("copies")
	if err := r.findCopies(ctx, files); err != nil {
		return err
	}
	r.Begin("table")
	all, err := r.writeTable(ctx, files, from.IsNew, &a.Table)
	if err != nil {
		return err
	}
	f.Table, a.New = a.Table.Folder(), all.New.stored()
	a.Result.Warnings = append(a.Result.Warnings, all.describe(f, &about)...)
	a.Judged, err = r.judged(ctx, &all, held)
	return err
}

// judgeAll is the pass over all rows. It returns the files of the table, with their records.
func (r *run) judgeAll(ctx context.Context, j judge, placement *summary.Placement, about legend) ([]file, error) {
	d, key := r.rows.Dataset, task.RefTo[legend]("legend", about)
	var files []file
	var firsts []int64
	for _, shards := range d.Stretches(rowsInFile(r.rows.Size)) {
		first := d.Shards[shards.From]
		files, firsts = append(files, file{Dataset: d.Key, Shards: shards, Legend: key}), append(firsts, first.FirstRow+first.Shift)
	}
	j.FileRows = task.RefTo[[]int64]("files", firsts)
	if err := key.Put(ctx, r.Scratch, about); err != nil {
		return nil, err
	}
	if err := j.FileRows.Put(ctx, r.Scratch, firsts); err != nil {
		return nil, err
	}
	if placement != nil {
		d = placement.Dataset
	}
	inputs := make([]judging, len(d.Parts))
	for i, part := range d.Parts {
		inputs[i] = judging{part, j, placement.For(part.Shards)}
	}
	return files, judgeTask.Collect(ctx, r.Runner, inputs, func(_ int, parcels []parcel) {
		for _, p := range parcels {
			files[p.File].Records = append(files[p.File].Records, p.Records)
		}
	})
}

func rowsInFile(size dataset.Size) int64 { return min(fileRows, fileText/max(size.Text, 1)) }

func (r *run) writeTable(ctx context.Context, files []file, isNew []task.Piece, table *audit.Table) (all notable, err error) {
	for i := 0; isNew != nil && i < len(files); i++ {
		files[i].IsNew = isNew[files[i].Shards.From:files[i].Shards.To]
	}
	outputs, err := tableTask.Run(ctx, r.Runner, files)
	if err != nil {
		return all, err
	}
	table.From = r.Scratch
	var pieces []task.Piece
	err = task.ReadAll(ctx, r.Scratch, outputs, task.LargeOutputs, func(_ int, out written) {
		all.merge(out.Notable)
		pieces, table.Files = append(pieces, out.File), append(table.Files, audit.TableFile{Key: out.File.Key, Sum: out.File.Sum})
	})
	if err != nil {
		return all, err
	}
	parts := r.rows.Dataset.Homes()
	return all, verifyTask.Round(ctx, r.Runner, parts, func(owned []int) (in verifying) {
		for _, part := range owned { // any worker can read any file, so the parts only share them out
			for i := part; i < len(pieces); i += len(parts) {
				in.Files = append(in.Files, pieces[i])
			}
		}
		return in
	}, func(bool) {})
}
