package cluster

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

// A schedule is the planner of one call of Run. Each worker has a backlog of the
// jobs whose homes it holds. When that is empty it takes jobs that nobody holds,
// so a faster worker comes to hold more, and after those it takes over others'.
type schedule struct {
	*placement
	patience time.Duration       // the least gain that is worth a download
	withdraw func(*attempt) bool // takes an attempt out of its queue, if it is still there

	cluster    *snapshot
	lanes      map[string]*lane // of the available workers, by epoch
	order      []*lane          // the same, the slow ones last
	unheld     list.List        // of *job
	suspects   []*job
	byHome     map[executor.Home][]*job
	done, left int        // jobs that have succeeded, and the others
	sent       int        // attempts that have not ended
	alone      *attempt   // of a suspect
	planned    []*attempt // in this call of plan
}

// A lane is one worker's part in a schedule.
type lane struct {
	status
	backlog  list.List  // of *job, not sent yet
	attempts []*attempt // sent and not ended, in order
	running  int        // of those
	progress time.Time  // when it last started or ended an attempt, or ceased to be idle
	failing  bool       // its last attempt failed
	outrun   bool       // another worker did one of its tasks sooner, despite a late start

	timed int // attempts, which took
	spent time.Duration
}

// A place is where a job waits to be sent.
type place struct {
	list    *list.List
	element *list.Element
}

// moveTo puts the job at the end of a list, or in none.
func (j *job) moveTo(l *list.List) {
	if j.list != nil {
		j.list.Remove(j.element)
	}
	if j.list = l; l != nil {
		j.element = l.PushBack(j)
	}
}

func newSchedule(p *placement, tasks []executor.Task, patience time.Duration, withdraw func(*attempt) bool) *schedule {
	s := &schedule{placement: p, patience: patience, withdraw: withdraw, byHome: map[executor.Home][]*job{}, left: len(tasks)}
	for _, task := range tasks {
		j := &job{task: task}
		j.moveTo(&s.unheld)
		if task.Home != "" {
			s.byHome[task.Home] = append(s.byHome[task.Home], j)
		}
	}
	return s
}

func (s *schedule) finished() bool { return s.left == 0 }

func (s *schedule) plan(now time.Time, cluster *snapshot, retries []*job) []*attempt {
	s.planned = nil
	s.update(cluster)
	for _, j := range retries {
		s.retry(j)
	}
	switch {
	case len(s.suspects) == 0 && s.alone == nil:
		s.fill(now, 1)
		// One task queued for each one running keeps a worker busy, and lets the
		// audits that share it take turns.
		s.fill(now, 2)
		if cluster.settled {
			s.takeOver(now)
		}
	case s.sent > 0:
		for _, l := range s.order {
			if len(l.attempts) == 0 {
				s.race(now, l, s.usualTime())
			}
		}
	default:
		// A task that has twice been on a dying worker may be the killer or a
		// bystander. Running it alone tells which.
		s.alone, s.suspects = s.assign(now, s.suspects[0], s.lanes[s.standings.trusted(cluster.available)[0].Epoch]), s.suspects[1:]
	}
	return s.planned
}

// update follows the workers that come and go.
func (s *schedule) update(cluster *snapshot) {
	if cluster == s.cluster {
		return
	}
	first, before := s.cluster == nil, s.order
	lanes := map[string]*lane{}
	s.order = nil
	for _, w := range cluster.available {
		l := cmp.Or(s.lanes[w.Epoch], &lane{})
		l.status, lanes[w.Epoch], s.order = w, l, append(s.order, l)
	}
	slices.SortStableFunc(s.order, func(a, b *lane) int { return cmp.Compare(s.speed(b.Epoch), s.speed(a.Epoch)) })
	s.cluster, s.lanes = cluster, lanes

	for _, l := range before {
		for lanes[l.Epoch] == nil && l.backlog.Len() > 0 {
			l.backlog.Front().Value.(*job).moveTo(&s.unheld)
		}
	}
	for e := s.unheld.Front(); first && e != nil; {
		j := e.Value.(*job)
		e = e.Next()
		if holder, ok := holderOf(s.placement, j.task.Home, lanes); ok {
			j.moveTo(&holder.backlog)
		}
	}
}

// retry puts a job first in line. After a failure it goes to a worker that is
// not failing, if there is one, since the fault may be the worker's.
func (s *schedule) retry(j *job) {
	if j.suspect() {
		s.suspects = append(s.suspects, j)
		return
	}
	to, _ := holderOf(s.placement, j.task.Home, s.lanes)
	if j.failures > 0 && (to == nil || to.failing) {
		for _, l := range s.order {
			if !l.failing && (to == nil || to.failing || l.load() < to.load()) {
				to = l
			}
		}
	}
	line := &s.unheld
	if to != nil {
		line = &to.backlog
	}
	j.moveTo(line)
	line.MoveToFront(j.element)
}

func (l *lane) load() float64 { return float64(l.backlog.Len()+len(l.attempts)) / float64(l.Threads) }

// fill gives the workers a job each in turn, until they have depth for each thread.
func (s *schedule) fill(now time.Time, depth int) {
	for before := -1; before < len(s.planned); {
		before = len(s.planned)
		for _, l := range s.order {
			if len(l.attempts) >= depth*l.Threads {
				continue
			}
			for l.backlog.Len() == 0 && s.unheld.Len() > 0 {
				j := s.unheld.Front().Value.(*job)
				holder, _ := holderOf(s.placement, j.task.Home, s.lanes) // an earlier job may have given it one
				j.moveTo(&cmp.Or(holder, l).backlog)
			}
			if l.backlog.Len() > 0 {
				s.assign(now, l.backlog.Front().Value.(*job), l)
			}
		}
	}
}

// assign plans an attempt. The job's home goes with it, unless it races
// one that is under way.
func (s *schedule) assign(now time.Time, j *job, l *lane) *attempt {
	j.moveTo(nil)
	a := j.attemptOn(l.status)
	if len(j.attempts) == 1 {
		_, a.held = holderOf(s.placement, j.task.Home, s.lanes)
		s.hold(j.task.Home, l.Epoch)
	}
	if len(l.attempts) == 0 {
		l.progress = now
	}
	a.lane, l.attempts = l, append(l.attempts, a)
	s.sent++
	s.planned = append(s.planned, a)
	return a
}

func (s *schedule) observe(now time.Time, a *attempt, r report) {
	l := a.lane
	switch r.Event {
	case started:
		l.running++
		l.progress = now
		return
	case succeeded:
		l.timed, l.spent, l.progress, l.failing = l.timed+1, l.spent+r.Took, now, false
		if s.done, s.left = s.done+1, s.left-1; a.races > 0 {
			s.hold(a.task.Home, l.Epoch)
		}
	case failed:
		l.progress, l.failing = now, true
	case overtaken:
		if a.overdue && !a.started.IsZero() { // it would have taken at least this long
			l.timed, l.spent, l.outrun = l.timed+1, l.spent+now.Sub(a.started), true
		}
	}
	l.attempts = slices.DeleteFunc(l.attempts, func(other *attempt) bool { return other == a })
	if !a.started.IsZero() {
		l.running--
	}
	if s.sent--; s.alone != nil && len(s.alone.attempts) == 0 {
		s.alone = nil
	}
}
