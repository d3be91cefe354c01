package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/embaudit/embaudit/internal/version"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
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
	if opts.MetricsFile != "" && !errors.Is(err, lock.ErrBusy) { // the live producer will write its own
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
	if done := finishedAs(ctx, s, opts.Once); done != nil {
		opts.Log.Info("this run has finished already", "once", opts.Once, "out", done.Run.Out)
		return done, nil
	}
	date, err := inputDate(ctx, s, started)
	if err != nil {
		return nil, err
	}
	in, err := openInput(ctx, withInputOf(s, date), opts.Redis == "" && !opts.KeepScratch)
	if err != nil {
		return nil, err
	}
	costs := in.costs(in.estimate(ctx, resources, opts.Redis == ""))
	if err := costs.OfProducer(opts.Redis == "").Check(resources, "--memory"); err != nil {
		return nil, err
	}
	in.describe(opts.Log)

	lease, ctx, err := lock.Begin(ctx, runOut(s), s.WorkDir(), started)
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
			Once: opts.Once,
		},
	}
	outcome, err := p.produce(ctx, s)
	if task.IsFull(err) {
		err = fmt.Errorf("%w\nMake room and run it again, or set work to a larger volume: `producer plan` says how much scratch takes, and `producer clean` deletes it", err)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err := lease.End(ctx, err, opts.KeepScratch); err != nil {
		opts.Log.Warn("cannot tidy up; `producer clean` removes what is left", "error", err)
	}
	return outcome, err
}

// finishedAs returns the latest audit if it ran under the name once. In any doubt it is safe to run again.
func finishedAs(ctx context.Context, s *spec.Spec, once string) *Outcome {
	if once == "" {
		return nil
	}
	// A run that was killed as it published may have left its run.json beside an earlier result.
	if status, err := Status(ctx, s); err != nil || status.State != string(lock.Finished) {
		return nil
	}
	if done, err := Load(ctx, s, LoadOptions{}); err == nil && done.Run.Once == once {
		return done
	}
	return nil
}

// A producer is one attempt at an audit, while it holds the lease.
type producer struct {
	*input
	opts      Options
	lease     *lock.Run
	resources task.Resources
	self      executor.Worker
	run       *result.Run

	local  *task.Worker // does the tasks when there is no queue
	runner *task.Runner
}

// prepare checks that the run may write where it is to, and takes up the scratch
// for its input. It is given the spec with any {date} still in its paths.
func (p *producer) prepare(ctx context.Context, s *spec.Spec) error {
	if s.Date == "" && p.run.Date != p.lease.Date() {
		return errors.New("another attempt changed this run's date while its input was being opened; run it again")
	}
	if err := checkOut(ctx, p.lease, p.files()); err != nil {
		return err
	}
	if exclusive, err := p.lease.IsExclusive(ctx); err != nil {
		return err
	} else if !exclusive {
		p.opts.Log.Warn("the S3 server ignores conditional writes, so two producers that start together could both run; start only one at a time", "out", p.lease.Out())
	}
	data := s.Absolute().Data
	return p.lease.Adopt(ctx, fmt.Sprintf("%q", []string{data.Path, data.Metadata, s.Date}), p.data.Table.Identity())
}

func (p *producer) produce(ctx context.Context, s *spec.Spec) (*Outcome, error) {
	if err := p.prepare(ctx, s); err != nil {
		return nil, err
	}
	p.local = task.NewWorker(p.resources)
	defer p.local.Close()
	tasks := executor.NewPool(p.self, p.local.Handle)
	if p.opts.Redis != "" {
		config := p.opts.cluster(p.lease.ID())
		config.Supervisor = p
		var err error
		if tasks, err = cluster.Dial(ctx, config); err != nil {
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

	if err := p.recallCPUPaths(ctx); err != nil {
		return nil, err
	}
	for repairs := (task.Repairs{Scratch: p.runner.Scratch}); ; {
		a, err := p.audit(ctx)
		if err == nil {
			return &Outcome{a.Result, p.run}, p.publish(ctx, a)
		}
		if err := p.mend(ctx, err, &repairs); err != nil {
			return nil, err
		}
	}
}

// mend returns nil if it has done something about a fault, so that another pass over the stages may succeed.
func (p *producer) mend(ctx context.Context, fault error, repairs *task.Repairs) error {
	switch {
	case task.IsDamage(fault):
		p.opts.Log.Warn("building the scratch again, where it is damaged", "cause", fault)
		if err := p.lease.Check(ctx); err != nil {
			return err
		}
		return repairs.Make(ctx, fault)
	case task.IsFull(fault):
		if dropped, err := p.lease.DropSpare(ctx); dropped {
			p.opts.Log.Warn("the disk is full, so the scratch of an earlier input has been deleted")
			return err
		}
	}
	return fault
}

func (p *producer) progress(stage string, done, total int64) {
	p.lease.Progress(stage, done, total)
	if p.opts.Progress != nil {
		p.opts.Progress(stage, done, total)
	}
}
