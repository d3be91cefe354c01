package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"path"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/preview"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/report"
	"github.com/embaudit/embaudit/pipeline/internal/steps/findings"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/table"
)

const (
	// verdictBytes is what a verdict takes on its way into result.json, the tables and the report.
	verdictBytes = 1600
	// listedRows is about how many rows are gathered for the report.
	listedRows = 64
	// The texts of about so many rows, and so many labels and segments, are encoded so many times over.
	shownRows, listedNames, encodings = 2500, 2000, 6
	// reviewedBytes is what a row for review takes beside its id and label.
	reviewedBytes = 2 << 10
	// publishRequests is about how many it takes to hold the lock, and to check, stage and move the files in out.
	publishRequests = 100
)

// reduceCost is that of the last stage, in which the producer compares and publishes.
func reduceCost(t *table.Table, size dataset.Size, verdicts int, reviewed bool) task.Cost {
	sample, tables := ingest.SampleBytes(size), int64(verdicts)*verdictBytes
	texts := encodings * (min(size.Rows, shownRows)*(size.Text+size.Roles) + size.Census(listedNames))
	if reviewed { // the lists, the rows that those repeat, and neighbours
		texts += min(size.Rows, 12*int64(findings.ReviewRows(size))) * (reviewedBytes + encodings*size.Text/2 + size.Roles)
	}
	writing := 2*sample + tables + texts + 3*size.Census(dataset.MaxNames)
	cost := size.Gather(listedRows).Plus(task.Cost{Producer: max(writing, sample+texts/encodings+preview.Bytes(t))}).As("reduce", "")
	if _, pages := t.LargePages(); pages > writing {
		cost.Remedy = ingest.SmallerPages
	} else if tables > sample {
		cost.Remedy = "name fewer classes in importance.only"
	}
	cost.Records, cost.Requests, cost.MovedByEach = 64*int64(verdicts), cost.Requests+publishRequests, sample+tables/3
	return cost
}

// publish writes the audit to out, in place of any earlier one.
func (p *producer) publish(ctx context.Context, a *audit.Audit) error {
	files, err := a.Files()
	if err != nil {
		return err
	}
	if files[audit.RunKey], err = p.describeRun(a); err != nil {
		return err
	}
	if files[audit.ReportKey], err = report.Render(a, p.run); err != nil {
		return err
	}

	return store(ctx, p.lease, p.opts.Log, files, a.Table.Copy)
}

// store writes an audit's files, and has copyTable write its per-row table. The
// folders in audit/ are named after their contents, so writing them harms no earlier
// audit. The other files then replace that one's together, result.json last.
func store(ctx context.Context, lease *lock.Run, log *slog.Logger, files map[string][]byte, copyTable func(context.Context, *storage.Store) error) error {
	out, err := storage.New(lease.Out())
	if err != nil {
		return err
	}
	if err := checkOut(ctx, lease, nil); err != nil { // hours may have passed since the run began
		return err
	}
	inFolders := maps.Clone(files)
	maps.DeleteFunc(inFolders, func(key string, _ []byte) bool { return path.Dir(key) == "." })
	maps.DeleteFunc(files, func(key string, _ []byte) bool { return path.Dir(key) != "." })
	if err = audit.Write(ctx, out, inFolders); err == nil {
		err = copyTable(ctx, out)
	}
	if err == nil {
		err = lease.Replace(ctx, files, audit.ResultKey)
	}
	if ctx.Err() != nil {
		return err
	}

	// What result.json does not name is the earlier audit's or, after a failure, this one's.
	held, release, untidy := lease.WhileHeld(ctx)
	defer release()
	if stored, unknown := result.Parse(files[audit.ResultKey]); cmp.Or(untidy, err, unknown) == nil {
		untidy = tidyAround(held, out, stored)
	} else if untidy == nil {
		untidy = tidy(held, out)
	}
	if untidy != nil && err == nil {
		log.Warn("cannot remove the earlier audit's files; `producer clean` does", "error", untidy)
	}
	return err
}

// describeRun completes p.run and returns it as run.json.
func (p *producer) describeRun(a *audit.Audit) (_ []byte, err error) {
	run, schema := p.run, p.data.Table.Schema()
	if run.Spec, err = json.Marshal(p.spec.Absolute()); err != nil {
		return nil, err
	}
	run.Input = result.Input{
		Identity: p.data.Table.Identity(), Files: schema.Files, Bytes: schema.Bytes,
		Vector: schema.Vector, ID: schema.ID, Label: schema.Label, Preview: schema.Preview,
	}
	run.Workers = []result.Worker{}
	for _, w := range p.runner.Executor.Workers() {
		run.Workers = append(run.Workers, result.Worker(w))
	}
	run.Stages, run.Finished = p.runner.Stages(), time.Now().UTC()
	return a.MarshalRun(run)
}
