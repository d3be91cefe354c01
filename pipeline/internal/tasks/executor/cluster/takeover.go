package cluster

import (
	"cmp"
	"slices"
	"time"
)

// takeOver finds work for the threads that fill left idle.
func (s *schedule) takeOver(now time.Time) {
	var idle []*lane
	for _, l := range s.order {
		if len(l.attempts) < l.Threads && (!l.failing || now.Sub(l.progress) > 10*s.patience) {
			idle = append(idle, l)
		}
	}
	if len(idle) == 0 {
		return
	}
	usual := s.usualTime()
	slices.SortStableFunc(idle, func(a, b *lane) int { return cmp.Compare(s.taskTime(a, usual), s.taskTime(b, usual)) })
	for _, l := range idle {
		for len(l.attempts) < l.Threads {
			if l.backlog.Len() > 0 {
				s.assign(now, l.backlog.Front().Value.(*job), l)
			} else if !s.takeWaiting(now, l, usual) && !s.race(now, l, usual) {
				return // what is not worth it for this worker is not for a slower one
			}
		}
	}
}

// usualTime is the median worker's mean time for a task, or 0 before any has ended.
func (s *schedule) usualTime() time.Duration {
	var means []time.Duration
	for _, l := range s.order {
		if l.timed > 0 {
			means = append(means, s.taskTime(l, 0))
		}
	}
	if len(means) == 0 {
		return 0
	}
	slices.Sort(means)
	return means[(len(means)-1)/2]
}

func (s *schedule) taskTime(l *lane, usual time.Duration) time.Duration {
	if l.timed > 0 {
		return l.spent / time.Duration(l.timed)
	}
	return time.Duration(float64(usual) / s.speed(l.Epoch))
}

// takeWaiting moves to an idle worker the waiting job that gains most by it,
// with the others of its home. It reports whether it found one.
func (s *schedule) takeWaiting(now time.Time, to *lane, usual time.Duration) bool {
	// Equal workers end a stage a task or two apart by chance. Moving data to
	// mend that would move it again in the next stage.
	price := s.patience + min(3*usual, 10*s.patience)

	var from *lane
	var best time.Duration
	for _, l := range s.order {
		if l == to || l.backlog.Len() == 0 && l.movable(now) == nil {
			continue
		}
		each := s.taskTime(l, usual)
		wait := l.wait(now, each)
		gain := wait + each - s.taskTime(to, usual)
		if l.backlog.Len() > 0 || l.movable(now).held {
			gain -= price
		} else if len(l.attempts) <= l.Threads && wait < s.patience/4 {
			continue // it is about to start
		}
		if gain > best {
			from, best = l, gain
		}
	}
	if from == nil {
		return false
	}

	var j *job
	held := true
	if from.backlog.Len() > 0 {
		j = from.backlog.Back().Value.(*job)
	} else if a := from.movable(now); s.withdraw(a) {
		// Where other audits fill the queues, each move puts it at the back of one.
		// Staying ever longer lets it reach the front.
		j, held = a.job, a.held
		j.stays, j.moves = now.Add(s.patience<<j.moves), j.moves+1
	} else {
		a.dequeued = true
		return true
	}
	s.assign(now, j, to).held = held
	for _, sibling := range s.byHome[j.task.Home] {
		if sibling.list == &from.backlog {
			sibling.moveTo(&to.backlog)
		}
	}
	return true
}

// movable returns the newest attempt that may still be in the worker's queue, and may leave it.
func (l *lane) movable(now time.Time) *attempt {
	for _, a := range slices.Backward(l.attempts) {
		if a.id != "" && a.started.IsZero() && !a.dequeued && len(a.attempts) == 1 && !now.Before(a.stays) {
			return a
		}
	}
	return nil
}

// wait estimates when the worker will start its last job, if a task takes each.
func (l *lane) wait(now time.Time, each time.Duration) time.Duration {
	silent := now.Sub(l.progress)
	ahead := l.backlog.Len() + len(l.attempts) - max(l.Threads, l.running) - 1
	if ahead < 0 {
		return silent // a thread should be free, but another audit may have it
	}
	// A task that is overdue is expected to take as long again.
	return (each - silent).Abs() + each*time.Duration(ahead)/time.Duration(l.Threads)
}

// race has an idle worker race the oldest attempt that has stalled, or has run
// far longer than its like. It reports whether there was one.
func (s *schedule) race(now time.Time, to *lane, usual time.Duration) bool {
	var oldest *attempt
	before := now.Add(-2*s.patience - 3*max(usual, s.taskTime(to, usual)))
	manyDone := s.done > s.left // the first to end may be the small ones, such as a remainder
	for _, l := range s.order {
		for _, a := range l.attempts {
			late := manyDone && l != to && a.races == 0 && !a.started.IsZero() && a.started.Before(before)
			if (late || a.needsRacer(to.status, now, s.patience, usual)) && (oldest == nil || a.started.Before(oldest.started)) {
				oldest = a
			}
		}
	}
	if oldest != nil {
		oldest.race()
		s.assign(now, oldest.job, to)
	}
	return oldest != nil
}

// recordSpeeds notes the workers that were slow beyond doubt, so that rounds do
// not give them back the data that was taken from them.
func (s *schedule) recordSpeeds() {
	usual := s.usualTime()
	for _, l := range s.order {
		switch each := s.taskTime(l, usual); {
		case l.timed == 0 || usual == 0:
		case each < 2*usual:
			delete(s.slow, l.Epoch)
		case l.timed < 3 && !l.outrun: // its tasks may have been the large ones
		case time.Duration(l.timed)*(each-usual) > 2*s.patience:
			s.slow[l.Epoch] = float64(usual) / float64(each)
		}
	}
}
