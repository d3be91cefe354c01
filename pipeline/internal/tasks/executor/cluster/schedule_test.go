package cluster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

func equalWorkers(count, threads int) (workers []status) {
	for i := range count {
		workers = append(workers, status{Epoch: strconv.Itoa(i), Slot: i, Worker: executor.Worker{Threads: threads}})
	}
	return workers
}

// A simulation runs schedules on a clock of its own.
type simulation struct {
	*placement
	workers []status
	cost    func(worker int) time.Duration // of a task
	stalls  map[int]bool                   // the workers whose tasks show no progress

	has        map[executor.Home][]int // the workers that have made or downloaded it
	downloaded map[executor.Home]bool
	done       []int // tasks, by worker
}

func newSimulation(workers []status, cost func(worker int) time.Duration) *simulation {
	return &simulation{newPlacement(), workers, cost, map[int]bool{}, map[executor.Home][]int{}, map[executor.Home]bool{}, make([]int, len(workers))}
}

func (m *simulation) touch(home executor.Home, worker int) {
	if !slices.Contains(m.has[home], worker) {
		if m.has[home] = append(m.has[home], worker); len(m.has[home]) > 1 {
			m.downloaded[home] = true
		}
	}
}

// run returns how long the tasks take.
func (m *simulation) run(tasks []executor.Task) time.Duration {
	type execution struct {
		*attempt
		end time.Time
	}
	begun := time.Unix(1, 0)
	now, cluster := begun, &snapshot{available: m.workers, settled: true}
	queues, running := make([][]*attempt, len(m.workers)), make([][]execution, len(m.workers))
	var s *schedule
	end := func(a *attempt, r report) {
		queues[a.to.Slot] = slices.DeleteFunc(queues[a.to.Slot], func(b *attempt) bool { return a == b })
		running[a.to.Slot] = slices.DeleteFunc(running[a.to.Slot], func(x execution) bool { return a == x.attempt })
		a.forget(a)
		s.observe(now, a, r)
	}
	s = newSchedule(m.placement, tasks, defaultPace.patience, func(a *attempt) bool { end(a, report{Event: returned}); return true })
	for !s.finished() {
		for _, a := range s.plan(now, cluster, nil) {
			a.id, a.advanced, queues[a.to.Slot] = "sent", now, append(queues[a.to.Slot], a)
		}
		next := execution{end: now.Add(defaultPace.poll)}
		for i, w := range m.workers {
			for ; len(queues[i]) > 0 && len(running[i]) < w.Threads; queues[i] = queues[i][1:] {
				a := queues[i][0]
				a.started, running[i] = now, append(running[i], execution{a, now.Add(m.cost(i))})
				m.touch(a.task.Home, i)
				s.observe(now, a, report{Event: started})
			}
			for _, x := range running[i] {
				if !m.stalls[i] {
					x.advanced = now
				}
				if x.end.Before(next.end) {
					next = x
				}
			}
		}
		if now = next.end; next.attempt != nil {
			m.done[next.to.Slot]++
			end(next.attempt, report{Event: succeeded, Took: now.Sub(next.started)})
			for len(next.attempts) > 0 {
				end(next.attempts[0], report{Event: overtaken})
			}
		}
	}
	s.recordSpeeds()
	return now.Sub(begun)
}

func (m *simulation) round(parts []executor.Home) []int {
	shares := make([]int, len(m.workers))
	for part, i := range m.divide(parts, m.workers) {
		m.touch(parts[part], i)
		shares[i]++
	}
	return shares
}

func costs(each ...time.Duration) func(int) time.Duration {
	return func(worker int) time.Duration { return each[worker] }
}

func TestSharesFollowSpeedAndStay(t *testing.T) {
	m := newSimulation(equalWorkers(3, 1), costs(100*time.Millisecond, 100*time.Millisecond, 400*time.Millisecond))
	m.run(homed(90))
	want := []int{40, 40, 10}
	if !slices.Equal(m.done, want) {
		t.Errorf("the workers did %v tasks, want %v", m.done, want)
	}
	m.run(homed(90))
	if got := m.round(homes(90)); !slices.Equal(got, want) || len(m.downloaded) > 0 {
		t.Errorf("a round's shares are %v after %d downloads, want %v after none", got, len(m.downloaded), want)
	}
}

func TestFewTasksGoToAsManyWorkers(t *testing.T) {
	m := newSimulation(equalWorkers(4, 8), func(int) time.Duration { return time.Second })
	if m.run(homed(4)); !slices.Equal(m.done, []int{1, 1, 1, 1}) {
		t.Errorf("the workers did %v tasks", m.done)
	}
}

// Each task's time varies by 40%, and each worker's speed by 15% from pass to pass.
func TestEqualWorkersKeepTheirShards(t *testing.T) {
	worst := 0.0
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		shards, usual := 30+rng.IntN(71), 20e6*math.Pow(15, rng.Float64()) // up to 300 ms
		var luck [4]float64
		m := newSimulation(equalWorkers(4, 1), func(i int) time.Duration {
			return time.Duration(usual * math.Exp(luck[i]+0.4*rng.NormFloat64()))
		})
		for pass := range 10 {
			for i := range luck {
				luck[i] = 0.15 * rng.NormFloat64()
			}
			if m.run(homed(shards)); pass%4 == 3 {
				m.round(homes(shards))
			}
		}
		worst = max(worst, float64(len(m.downloaded))/float64(shards))
	}
	if t.Logf("at worst %.0f%% of the shards were downloaded", 100*worst); worst > 0.25 {
		t.Fail()
	}
}

func TestSlowWorkerIsRelieved(t *testing.T) {
	for _, slow := range []time.Duration{time.Second, time.Hour} {
		const usual = 100 * time.Millisecond
		m := newSimulation(equalWorkers(4, 1), costs(usual, usual, usual, slow))
		m.round(homes(100)) // equal shares
		if took := m.run(homed(100)); took > 5*time.Second {
			t.Errorf("with a worker that takes %v a task, the stage took %v", slow, took)
		}
		before := len(m.downloaded)
		if shares := m.round(homes(100)); shares[3] > 5 || len(m.downloaded) > before+5 {
			t.Errorf("a round's shares are then %v, after %d more downloads", shares, len(m.downloaded)-before)
		}
	}
}

// As when a file has a large row group and a small last one.
func TestLargeTaskIsNotTakenForASlowWorker(t *testing.T) {
	starts := 0
	m := newSimulation(equalWorkers(2, 1), func(worker int) time.Duration {
		starts++
		return costs(time.Minute, time.Second)(worker)
	})
	m.run(numbered(2))
	if shares := m.round(homes(10)); starts != 2 || !slices.Equal(shares, []int{5, 5}) {
		t.Errorf("2 tasks started %d times, and a round's shares are then %v", starts, shares)
	}
}

// Another audit's tasks fill both queues, so a task that is moved goes to the back of one.
func TestATaskIsNotMovedForEver(t *testing.T) {
	const queueTime = 20 * time.Second
	now, cluster := time.Unix(1, 0), &snapshot{available: equalWorkers(2, 1), settled: true}
	var s *schedule
	s = newSchedule(newPlacement(), numbered(1), time.Second, func(a *attempt) bool {
		a.forget(a)
		s.observe(now, a, report{Event: returned})
		return true
	})
	moves := -1
	for sent := now; now.Sub(sent) < queueTime; now = now.Add(defaultPace.poll) {
		for _, a := range s.plan(now, cluster, nil) {
			a.id, a.advanced, sent = "sent", now, now
			if moves++; moves > 10 {
				t.Fatal("the task never gets to the front of a queue")
			}
		}
	}
	if moves == 0 {
		t.Error("the task was never offered to the other worker")
	}
}

// The tiles of the exact means: the first shards have the most tasks.
func TestUnequalCountsAreEvenedOut(t *testing.T) {
	const shards, each = 60, 200 * time.Millisecond
	var tasks []executor.Task
	for column := range shards {
		tasks = append(tasks, homed(column+1)...)
	}
	for _, held := range []bool{false, true} {
		m := newSimulation(equalWorkers(4, 2), func(int) time.Duration { return each })
		if held {
			m.round(homes(shards)) // the first worker has 43% of the tasks
		}
		if took, best := m.run(tasks), time.Duration(len(tasks))*each/8; took > best*105/100 {
			t.Errorf("the stage took %v, and could have taken %v; the workers did %v tasks", took, best, m.done)
		}
	}
}

func TestSuspectsRunAlone(t *testing.T) {
	now, cluster := time.Now(), &snapshot{available: equalWorkers(2, 1)}
	s := newSchedule(newPlacement(), numbered(10), time.Second, nil)
	sent := s.plan(now, cluster, nil)
	end := func(a *attempt, e event) *job {
		a.forget(a)
		s.observe(now, a, report{Event: e})
		return a.job
	}
	suspects := []*job{end(sent[0], returned), end(sent[1], returned)}
	suspects[0].losses, suspects[1].losses = suspectLosses, suspectLosses
	if len(s.plan(now, cluster, suspects)) > 0 {
		t.Fatal("a task was sent while suspects wait for the others to end")
	}
	end(sent[2], succeeded)
	end(sent[3], succeeded)
	for _, suspect := range suspects {
		alone := s.plan(now, cluster, nil)
		if len(alone) != 1 || alone[0].job != suspect || len(s.plan(now, cluster, nil)) > 0 {
			t.Fatalf("sent %v, want a suspect alone", alone)
		}
		end(alone[0], succeeded)
	}
	if n := len(s.plan(now, cluster, nil)); n != 4 {
		t.Errorf("%d tasks were sent after the suspects, want 4", n)
	}
}

// BenchmarkSchedule plans after every task's end, which is the worst case. The
// time includes the simulation's own.
func BenchmarkSchedule(b *testing.B) {
	for _, holders := range []int{200, 1} {
		b.Run(fmt.Sprint(holders, " of 200 workers hold the data"), func(b *testing.B) {
			tasks, rng := homed(25_000), rand.New(rand.NewPCG(1, 1))
			for b.Loop() {
				m := newSimulation(equalWorkers(200, 8), func(int) time.Duration { return time.Duration((0.5 + rng.Float64()) * 1e9) })
				for i, task := range tasks {
					m.hold(task.Home, strconv.Itoa(i%holders))
				}
				b.ReportMetric(m.run(tasks).Seconds()/(25_000.0/1600), "stage/ideal")
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(tasks)), "µs/task")
		})
	}
}
