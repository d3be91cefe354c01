package pipeline

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/embaudit/embaudit/internal/version"
	"github.com/embaudit/embaudit/pipeline/internal/executor"
	"github.com/embaudit/embaudit/pipeline/internal/executor/cluster"
	"github.com/embaudit/embaudit/pipeline/internal/record"
	"github.com/embaudit/embaudit/pipeline/internal/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// An Outcome is a finished audit, as stored in result.json and run.json.
type Outcome struct {
	Result *result.Result
	Run    *result.Run
}

// Run does an audit and writes its results to the spec's out. It resumes one
// that was interrupted. A gate that fails is no error: see [result.Result.Passed].
func Run(ctx context.Context, s *spec.Spec, opts Options) (*Outcome, error) {
	opts.Log = orSilent(opts.Log)
	outcome, err := run(ctx, s, opts)
	if opts.MetricsFile != "" && !errors.Is(err, record.ErrBusy) { // the live producer will write its own
		described := cmp.Or(outcome, new(Outcome))
		if err := writeMetrics(opts.Log, opts.MetricsFile, s.Name, described.Result, described.Run, err); err != nil {
			opts.Log.Error("cannot write the metrics file", "error", err)
		}
	}
	return outcome, err
}

func run(ctx context.Context, s *spec.Spec, opts Options) (*Outcome, error) {
	started := time.Now().UTC()
	resources, cpuPath, err := opts.resolve()
	if err == nil && opts.Redis != "" {
		err = opts.cluster("").Check()
	}
	if err := cmp.Or(err, s.Validate(), checkDate(s)); err != nil {
		return nil, err
	}
	date, err := inputDate(ctx, s, started)
	if err != nil {
		return nil, err
	}
	in, err := openInput(ctx, withInputOf(s, date))
	if err != nil {
		return nil, err
	}
	if err := fits(in.costs(in.data.Size()), resources, opts.Redis == ""); err != nil {
		return nil, err
	}
	in.describe(opts.Log)

	lease, ctx, err := record.Begin(ctx, runOut(s), s.WorkDir(), started)
	if err != nil {
		return nil, err
	}
	if lease.Resumed() {
		opts.Log.Info("resuming an interrupted run", "out", lease.Out())
	}
	host, _ := os.Hostname()
	p := &producer{
		input: in, opts: opts, lease: lease, resources: resources,
		self: executor.Worker{Name: host, CPUPath: cpuPath, Threads: resources.Threads},
		run: &result.Run{
			Format: result.Format, Version: version.String(), Started: started, Resumed: lease.Resumed(), Out: lease.Out(), Date: cmp.Or(date, lease.Date()),
		},
	}
	outcome, err := p.produce(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err := lease.End(ctx, err, opts.KeepScratch); err != nil {
		opts.Log.Warn("cannot tidy up; `producer clean` removes what is left", "error", err)
	}
	return outcome, err
}

// A producer is one attempt at an audit, while it holds the lease.
type producer struct {
	*input
	opts      Options
	lease     *record.Run
	resources task.Resources
	self      executor.Worker
	run       *result.Run

	local  *task.Worker // does the tasks when there is no queue
	runner *task.Runner
}

func (p *producer) produce(ctx context.Context) (*Outcome, error) {
	if p.spec.Date == "" && p.run.Date != p.lease.Date() {
		return nil, errors.New("another attempt changed this run's date while its input was being opened; run it again")
	}
	p.local = task.NewWorker(p.resources)
	defer p.local.Close()
	tasks := executor.NewPool(p.self, p.local.Handle)
	if p.opts.Redis != "" {
		var err error
		if tasks, err = cluster.Dial(ctx, p.opts.cluster(p.lease.ID())); err != nil {
			return nil, err
		}
	}
	defer func() { // before the scratch goes, so that no task writes to it afterwards
		if err := tasks.Close(); err != nil {
			p.opts.Log.Warn("cannot tidy up the queue; `producer clean --redis` removes what is left", "error", err)
		}
	}()
	p.runner = &task.Runner{
		Scratch: p.lease.Scratch().Unsynced(), Executor: tasks, Local: p.local, Remote: p.opts.Redis != "",
		Log: p.opts.Log, Progress: p.progress,
	}

	a, err := p.audit(ctx)
	if task.IsDamage(err) {
		p.opts.Log.Warn("building the scratch again", "cause", err)
		if err := p.lease.Discard(ctx); err != nil {
			return nil, err
		}
		a, err = p.audit(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &Outcome{a.Result, p.run}, p.publish(ctx, a)
}

func (p *producer) progress(stage string, done, total int64) {
	p.lease.Progress(stage, done, total)
	if p.opts.Progress != nil {
		p.opts.Progress(stage, done, total)
	}
}
