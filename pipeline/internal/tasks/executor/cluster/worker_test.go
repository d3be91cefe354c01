package cluster

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue/queuetest"
)

func TestPartsMoveOnlyWhenWorkersComeAndGo(t *testing.T) {
	r := newRig(t)
	a := r.worker("a", 1, signing("a"))
	r.worker("b", 2, signing("b"))
	p := r.dial()
	now := owners(t, p, 12)
	expect := func(counts map[string]int, mover string) {
		t.Helper()
		before := now
		now = owners(t, p, 12)
		if !maps.Equal(tally(now), counts) {
			t.Errorf("shares are %v, want %v", tally(now), counts)
		}
		for part := range now {
			if before[part] != now[part] && before[part] != mover && now[part] != mover {
				t.Errorf("part %d moved from %s to %s", part, before[part], now[part])
			}
		}
	}
	for range 20 {
		expect(map[string]int{"a": 4, "b": 8}, "")
	}
	c := r.worker("c", 1, signing("c"))
	r.await("c to be seen", func() bool { return p.snapshot.Load().has(c.epoch) })
	expect(map[string]int{"a": 3, "b": 6, "c": 3}, "c")
	a.Cut()
	expect(map[string]int{"b": 8, "c": 4}, "a")
	c.stop()
	expect(map[string]int{"b": 12}, "c")
}

func TestTasksAndRoundsFollowTheirData(t *testing.T) {
	r := newRig(t)
	var ranOn sync.Map // by the task's name
	for _, name := range []string{"a", "b", "c"} {
		r.worker(name, 1, func(ctx context.Context, task executor.Task) ([]byte, error) {
			ranOn.Store(task.Name, name)
			return signing(name)(ctx, task)
		})
	}
	p := r.dial()
	want, tasks := owners(t, p, 30), homed(30)
	for i := range tasks {
		tasks[i].Home += "/child"
	}
	must(t, start(t.Context(), p, tasks)())
	for i, task := range tasks {
		if got, _ := ranOn.Load(task.Name); got != want[i] {
			t.Errorf("%s ran on %v, but %s holds its data", task.Name, got, want[i])
		}
	}
}

func TestStuckWorkersTasksAreTakenOver(t *testing.T) {
	r, g := newRig(t), newGate()
	r.config.pace.patience = 50 * time.Millisecond
	r.worker("stuck", 1, func(ctx context.Context, task executor.Task) ([]byte, error) {
		if task.Kind == "round" {
			return signing("stuck")(ctx, task)
		}
		return g.handle(ctx, task)
	})
	r.worker("quick", 1, signing("quick"))
	p := r.dial()
	if got := tally(owners(t, p, 8)); got["stuck"] != 4 {
		t.Fatalf("shares are %v, want 4 each", got)
	}
	must(t, start(t.Context(), p, homed(8))())
	if first, stopped := <-g.entered, <-g.cancelled; first != stopped || len(g.entered) > 0 {
		t.Errorf("the stuck worker started %q and %d more, and stopped %q", first, len(g.entered), stopped)
	}
	if got := tally(owners(t, p, 8)); got["quick"] != 8 {
		t.Errorf("afterwards shares are %v, want all with the worker that did the tasks", got)
	}
	must(t, p.Close())
	if keys := r.runKeys(); len(keys) > 0 {
		t.Errorf("keys left: %v", keys)
	}
}

func TestWakingWorkerFindsItsSlotTaken(t *testing.T) {
	r := newRig(t)
	sleeper := r.worker("sleeper", 1, signing("sleeper"))
	p := r.dial()
	sleeper.Cut()
	r.await("the lease to expire", func() bool { return !p.snapshot.Load().has(sleeper.epoch) })
	heir := r.worker("heir", 1, signing("heir"))
	sleeper.Restore()
	r.await("both to be seen", func() bool { return len(p.snapshot.Load().workers) == 2 })
	if h, s := heir.slot.Load(), sleeper.slot.Load(); h != 0 || s != 1 {
		t.Errorf("the heir has slot %d and the sleeper %d, want 0 and 1", h, s)
	}
	if got := tally(owners(t, p, 4)); got["sleeper"] != 2 {
		t.Errorf("shares are %v, want 2 each", got)
	}
}

func TestTaskForAnotherEpochIsHandedBack(t *testing.T) {
	r := newRig(t)
	r.worker("w", 1, signing("w"))
	p := r.dial()
	e := envelope{Task: listParts(nil), run: p.RunID, token: p.token, serial: "0", epoch: "an earlier holder"}
	_, err := queue.Send(t.Context(), r.admin, firstQueue, e.message())
	must(t, err)
	stream := p.keys.reports(p.RunID, p.token)
	r.await("a report", func() bool { return r.admin.XLen(t.Context(), stream).Val() > 0 })
	first, err := parseReport(r.admin.XRange(t.Context(), stream, "-", "+").Val()[0].Values)
	if err != nil || first.Event != returned {
		t.Errorf("reported %q, %v; want %q", first.Event, err, returned)
	}
}

func TestDrainFinishesRunningTasksAndTakesNoMore(t *testing.T) {
	r, g := newRig(t), newGate()
	leaver := r.drainingWorker("leaver", 1, time.Minute, g.handle)
	p := r.dial()
	wait := start(t.Context(), p, numbered(5))
	<-g.entered
	go leaver.stop()
	r.await("the drain to be seen", func() bool { return p.snapshot.Load().workers[leaver.epoch].Draining })
	if leaver.Ready() {
		t.Error("a draining worker is ready")
	}
	close(g.open)
	leaver.stop()
	r.worker("heir", 1, echo)
	must(t, wait())
	if len(g.entered) > 0 || len(g.cancelled) > 0 || len(p.Workers()) != 2 {
		t.Errorf("while draining, %d tasks started and %d were cancelled; workers: %v", len(g.entered), len(g.cancelled), p.Workers())
	}
}

func TestYieldingFreesTheThreadWithinBounds(t *testing.T) {
	r, g := newRig(t), newGate()
	w := r.drainingWorker("w", 1, time.Minute, func(ctx context.Context, task executor.Task) ([]byte, error) {
		executor.Yield(ctx)
		return g.handle(ctx, task)
	})
	waitFirst := start(t.Context(), r.dial(), numbered(2))
	<-g.entered
	<-g.entered
	r.config.RunID = "second"
	r.abandon(start(t.Context(), r.dial(), numbered(2)))
	r.await("the second audit's tasks to stay queued", func() bool { return r.queued() == 2 })

	go w.stop()
	r.awaitLog("draining")
	close(g.open)
	must(t, waitFirst())
	if len(g.cancelled) > 0 {
		t.Errorf("the drain did not wait for %s", <-g.cancelled)
	}
}

func TestTasksHandedBackAreNeverCapped(t *testing.T) {
	r, g := newRig(t), newGate()
	wait := start(t.Context(), r.dial(), numbered(1))
	for range max(maxFailures, maxLosses) + 1 {
		w := r.worker("brief", 1, g.handle)
		<-g.entered
		w.stop()
	}
	r.worker("last", 1, echo)
	must(t, wait())
}

func TestAuditsTakeTurns(t *testing.T) {
	r, g := newRig(t), newGate()
	var mu sync.Mutex
	var order []string
	r.worker("w", 1, func(ctx context.Context, task executor.Task) ([]byte, error) {
		mu.Lock()
		order = append(order, task.Kind)
		mu.Unlock()
		time.Sleep(5 * time.Millisecond)
		return g.handle(ctx, task)
	})
	waitBig := start(t.Context(), r.dial(), numbered(200))
	<-g.entered
	r.config.RunID = "small"
	small, tasks := r.dial(), numbered(10)
	for i := range tasks {
		tasks[i].Kind = "small"
	}
	waitSmall := start(t.Context(), small, tasks)
	r.await("both windows, and no more", func() bool { return r.queued() == 3 })
	close(g.open)
	must(t, waitSmall())
	must(t, small.Close())
	must(t, waitBig())
	if slices.Contains(order[100:], "small") {
		t.Errorf("the small audit waited for half of the big one: %v", order)
	}
}

// This also shows if a new asynq dequeues in a way that package queue misses.
func TestIdleWorkerIsQuietYetPrompt(t *testing.T) {
	r := newRig(t)
	r.config.pace.beat, r.config.pace.lease = time.Hour, 2*time.Hour // only a sender can wake it
	r.worker("w", 2, signing("w"))
	p := r.dial()
	owners(t, p, 1)
	before := queuetest.Looks(t, r.admin)
	time.Sleep(300 * time.Millisecond)
	if n := queuetest.Looks(t, r.admin) - before; n > 6 {
		t.Errorf("an idle worker tried to dequeue %d times", n)
	}
	owners(t, p, 1)
}

// BenchmarkRound measures all that a round costs beyond its handlers.
func BenchmarkRound(b *testing.B) {
	for _, workers := range []int{1, 3, 10} {
		b.Run(strconv.Itoa(workers)+" workers", func(b *testing.B) {
			r := newRig(b)
			r.config.pace, r.config.Log = defaultPace, nil
			for i := range workers {
				r.worker(strconv.Itoa(i), 1, func(context.Context, executor.Task) ([]byte, error) { return make([]byte, 4<<10), nil })
			}
			p, task := r.dial(), executor.Task{Kind: "round", Payload: make([]byte, 100<<10)}
			for b.Loop() {
				_, err := p.Round(b.Context(), homes(1024), func([]int) executor.Task { return task })
				must(b, err)
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/round")
		})
	}
}

func BenchmarkRun(b *testing.B) {
	r := newRig(b)
	r.config.pace, r.config.Log = defaultPace, nil
	r.worker("a", 1, echo)
	r.worker("b", 1, echo)
	p, tasks := r.dial(), numbered(1000)
	for b.Loop() {
		must(b, p.Run(b.Context(), tasks, func() {}))
	}
	b.ReportMetric(float64(b.N*len(tasks))/b.Elapsed().Seconds(), "tasks/s")
}
