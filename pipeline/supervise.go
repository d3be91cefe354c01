package pipeline

import (
	"context"
	"path"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

// The producer is its cluster's Supervisor.

// cpuPaths is the folder of scratch with an empty object for each CPU path that has had a part in it.
var cpuPaths = task.Folder("cpu")

// recallCPUPaths starts the run's list with the paths of earlier attempts, and the producer's own.
func (p *producer) recallCPUPaths(ctx context.Context) error {
	objects, err := p.lease.Scratch().List(ctx, cpuPaths)
	if err != nil {
		return err
	}
	for _, o := range objects {
		p.run.CPUPaths = append(p.run.CPUPaths, path.Base(o.Key))
	}
	if len(objects) > 1 && slices.Contains(p.run.CPUPaths, p.self.CPUPath) {
		p.warnOfCPUPaths()
	}
	return p.Employ(ctx, p.self)
}

// Employ notes a process's CPU path, before it can store anything.
func (p *producer) Employ(ctx context.Context, w executor.Worker) error {
	place, known := slices.BinarySearch(p.run.CPUPaths, w.CPUPath)
	if known {
		return nil
	}
	if p.run.CPUPaths = slices.Insert(p.run.CPUPaths, place, w.CPUPath); len(p.run.CPUPaths) > 1 {
		p.warnOfCPUPaths()
	}
	return p.lease.Scratch().Unsynced().Put(ctx, path.Join(cpuPaths, w.CPUPath))
}

func (p *producer) warnOfCPUPaths() {
	p.opts.Log.Warn("this audit mixes CPU paths, so another run may differ from it by rounding; EMBAUDIT_SIMD chooses one for all processes", "cpu_paths", p.run.CPUPaths)
}

// Review checks a worker's word that scratch is damaged.
func (p *producer) Review(ctx context.Context, fault error) error {
	return task.Review(ctx, p.runner.Scratch, fault)
}

// Health passes what holds the run up on to `producer status` and run.json.
func (p *producer) Health(slow []result.SlowTask, aside []result.SetAside) {
	p.run.SetAside = aside
	p.lease.Health(slow, aside)
}
