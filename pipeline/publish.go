package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/task"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/internal/report"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// verdictBytes is what a verdict takes on its way into result.json, the tables and the report.
const verdictBytes = 1600

// reduceCost is that of the last stage, in which the producer compares and publishes.
func reduceCost(size dataset.Size, verdicts int) task.Cost {
	sample, tables := ingest.SampleBytes(size), int64(verdicts)*verdictBytes
	cost := task.Cost{Stage: "reduce", Producer: 2*sample + tables}
	if tables > sample {
		cost.Remedy = "name fewer classes in importance.only"
	}
	cost.Seconds = func(m task.Machines) float64 {
		return 0.05 + float64(verdicts)*2e-5 + 12*m.Scratch.Latency + m.Move(m.Scratch, sample+tables/3, 1)
	}
	return cost
}

// publish writes the audit to out, in place of any earlier one.
func (p *producer) publish(ctx context.Context, a *audit.Audit) error {
	files, err := a.Files()
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := report.Render(&page, a); err != nil {
		return err
	}
	files[audit.ReportKey] = page.Bytes()
	if files[audit.RunKey], err = p.describeRun(); err != nil {
		return err
	}

	out, err := storage.New(p.lease.Out())
	if err != nil {
		return err
	}
	if err := p.lease.Check(ctx); err != nil {
		return err
	}
	if err := a.Table.Copy(ctx, out); err != nil {
		return err
	}
	if err := p.lease.Check(ctx); err != nil { // again, as a large table takes a while
		return err
	}
	if err := audit.Write(ctx, out, files); err != nil {
		return err
	}
	if err := tidy(ctx, out); err != nil {
		p.opts.Log.Warn("cannot remove the earlier audit's files; `producer clean` does", "error", err)
	}
	return nil
}

// describeRun completes p.run and returns it as run.json.
func (p *producer) describeRun() (_ []byte, err error) {
	run, schema := p.run, p.data.Table.Schema()
	if run.Spec, err = json.Marshal(p.spec.Absolute()); err != nil {
		return nil, err
	}
	run.Input = result.Input{
		Identity: p.data.Table.Identity(), Files: schema.Files, Bytes: schema.Bytes,
		Vector: schema.Vector, ID: schema.ID, Label: schema.Label, Preview: schema.Preview,
	}
	paths := []string{p.self.CPUPath}
	run.Workers = []result.Worker{}
	for _, w := range p.runner.Executor.Workers() {
		run.Workers, paths = append(run.Workers, result.Worker(w)), append(paths, w.CPUPath)
	}
	run.CPUPaths = slices.Compact(slices.Sorted(slices.Values(paths)))
	run.Stages, run.Finished = p.runner.Stages(), time.Now().UTC()
	return run.Marshal()
}
