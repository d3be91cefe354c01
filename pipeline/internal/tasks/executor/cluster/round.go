package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

// A round is the planner of one call of Round. An attempt is raced only
// if it stalls, since another worker first has to load all its parts.
type round struct {
	*placement
	parts    []executor.Home
	task     func(owned []int) executor.Task
	patience time.Duration
	unsent   []*job
	sent     []*attempt    // and not ended
	longest  time.Duration // of those that succeeded
}

func newRound(p *placement, parts []executor.Home, task func(owned []int) executor.Task, patience time.Duration) *round {
	r := &round{placement: p, task: task, patience: patience}
	whole, seen := &job{}, map[executor.Home]bool{"": true}
	for part, home := range parts {
		if seen[home] { // it needs a home of its own to keep its owner
			home = executor.Home(fmt.Sprintf("%s/#%d", home, part))
		}
		seen[home] = true
		r.parts, whole.parts = append(r.parts, home), append(whole.parts, part)
	}
	r.unsent = []*job{whole}
	return r
}

func (r *round) finished() bool { return len(r.unsent) == 0 }

func (r *round) usualTime() time.Duration { return r.longest }

func (r *round) plan(now time.Time, cluster *snapshot, retries []*job) (attempts []*attempt) {
	for _, j := range append(r.unsent, retries...) {
		workers := cluster.available
		if j.suspect() {
			workers = r.standings.trusted(workers)
		}
		owners, owned := r.divide(r.parts, workers), make([][]int, len(workers))
		for _, part := range j.parts {
			owned[owners[part]] = append(owned[owners[part]], part)
		}
		for i, parts := range owned {
			if len(parts) > 0 {
				share := &job{task: r.task(parts), parts: parts, setbacks: j.setbacks}
				attempts = append(attempts, share.attemptOn(workers[i]))
			}
		}
	}
	r.unsent, r.sent = nil, append(r.sent, attempts...)
	for _, a := range r.sent {
		if racer := r.race(now, a, cluster); racer != nil {
			r.sent, attempts = append(r.sent, racer), append(attempts, racer)
		}
	}
	return attempts
}

// race returns another attempt at a job that has stalled, if a worker is idle.
func (r *round) race(now time.Time, a *attempt, cluster *snapshot) *attempt {
	if !a.stalled(now, r.patience, r.longest) {
		return nil
	}
	for _, w := range cluster.available {
		busy := slices.ContainsFunc(r.sent, func(other *attempt) bool { return other.to.Epoch == w.Epoch })
		if !busy && a.needsRacer(w, now, r.patience, r.longest) {
			a.race()
			return a.attemptOn(w)
		}
	}
	return nil
}

func (r *round) observe(_ time.Time, a *attempt, news report) {
	if news.Event != started {
		r.sent = slices.DeleteFunc(r.sent, func(other *attempt) bool { return other == a })
	}
	if news.Event == succeeded {
		r.longest = max(r.longest, news.Took)
		for _, part := range a.parts { // a racer has them now
			r.hold(r.parts[part], a.to.Epoch)
		}
	}
}
