package cluster

import (
	"fmt"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/executor"
)

// A round is the planner of one call of Round. Its attempts are never taken
// over: another worker would first have to load all their parts.
type round struct {
	*placement
	parts  []executor.Home
	task   func(owned []int) executor.Task
	unsent []*job
}

func newRound(p *placement, parts []executor.Home, task func(owned []int) executor.Task) *round {
	r := &round{placement: p, task: task}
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

func (r *round) plan(_ time.Time, cluster *snapshot, retries []*job) (attempts []*attempt) {
	for _, j := range append(r.unsent, retries...) {
		owners, owned := r.divide(r.parts, cluster.available), make([][]int, len(cluster.available))
		for _, part := range j.parts {
			owned[owners[part]] = append(owned[owners[part]], part)
		}
		for i, parts := range owned {
			if len(parts) > 0 {
				share := &job{task: r.task(parts), parts: parts, setbacks: j.setbacks}
				attempts = append(attempts, share.attemptOn(cluster.available[i]))
			}
		}
	}
	r.unsent = nil
	return attempts
}

func (*round) observe(time.Time, *attempt, report) {}
