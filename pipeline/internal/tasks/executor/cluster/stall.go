package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/embaudit/embaudit/pipeline/result"
)

// stalled reports whether an attempt has shown no progress for far longer than
// its like take, though its worker is alive. Its link to storage may trickle, or
// a mount may hang. Each racer that a job gets has four times as long as the last.
func (a *attempt) stalled(now time.Time, patience, usual time.Duration) bool {
	limit := 10*patience + 3*usual
	if a.started.IsZero() {
		limit *= 3 // another audit may have the worker's threads
	}
	return a.id != "" && now.Sub(a.advanced) > limit<<(2*min(a.races, 4))
}

// needsRacer reports whether a job's newest attempt has stalled, and w has none of them.
func (j *job) needsRacer(w status, now time.Time, patience, usual time.Duration) bool {
	return j.attempts[len(j.attempts)-1].stalled(now, patience, usual) &&
		!slices.ContainsFunc(j.attempts, func(a *attempt) bool { return a.to.Epoch == w.Epoch })
}

// race marks a job that gets another attempt beside those under way.
func (j *job) race() {
	j.races++
	j.attempts[len(j.attempts)-1].overdue = true
}

// outrun returns why the worker of an attempt that lost a race is sick, or nil
// if it may only have been unlucky.
func (d *dispatch) outrun(loser *attempt, winner report) error {
	idle := time.Since(loser.advanced)
	if !loser.overdue || idle < 10*max(d.pace.patience, winner.Took) {
		return nil
	}
	return fmt.Errorf("task %q made no progress there for %v, and took %v on another worker; check its link to storage",
		loser.task.Name, idle.Round(time.Second), winner.Took.Round(time.Millisecond))
}

// slowShown is the most slow tasks that are reported.
const slowShown = 10

// reportHealth tells the supervisor of slow tasks and of workers that are set aside.
func (d *dispatch) reportHealth() {
	var slow []result.SlowTask
	now, usual := time.Now(), d.planner.usualTime()
	for _, a := range d.sent {
		if !a.overdue && !a.stalled(now, d.pace.patience, usual) {
			continue
		}
		slow = append(slow, result.SlowTask{Task: a.task.Name, Worker: a.to.Name, Since: a.advanced.UTC()})
		if !a.overdue && !d.warnedOfSlow {
			d.warnedOfSlow = true
			d.Log.Warn("a task is making no progress; the first idle worker will take it over", "task", a.task.Name, "kind", a.task.Kind, "worker", a.to.Name)
		}
	}
	slices.SortFunc(slow, func(a, b result.SlowTask) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Task, b.Task)) })

	var aside []result.SetAside
	for _, s := range d.standings {
		if s.aside != nil {
			aside = append(aside, result.SetAside{Worker: s.name, Reason: s.aside.Error()})
		}
	}
	slices.SortFunc(aside, func(a, b result.SetAside) int { return cmp.Compare(a.Worker, b.Worker) })
	d.Supervisor.Health(slow[:min(len(slow), slowShown)], aside)
}
