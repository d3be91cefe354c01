package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue/queuetest"
)

func TestLostWorkersTasksMoveAndStop(t *testing.T) {
	r, g := newRig(t), newGate()
	doomed := r.worker("doomed", 2, g.handle)
	p := r.dial()
	wait := start(t.Context(), p, numbered(20))
	<-g.entered
	<-g.entered
	doomed.Cut()
	r.worker("heir", 1, echo)
	must(t, wait())
	r.awaitLog("worker lost")
	<-g.cancelled
	<-g.cancelled
	if doomed.Ready() {
		t.Error("a worker without a lease is ready")
	}
	must(t, p.Close())

	// It wakes with reports for a run that has ended.
	doomed.Restore()
	r.await("the late reports", func() bool { return len(doomed.executions()) == 0 })
	if keys := r.runKeys(); len(keys) > 0 {
		t.Errorf("keys left: %v", keys)
	}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int32
	r.worker("w", 1, func(context.Context, executor.Task) ([]byte, error) {
		if calls.Add(1) < maxFailures {
			return nil, errors.New("storage is away")
		}
		return nil, nil
	})
	must(t, start(t.Context(), r.dial(), numbered(1))())
}

func TestTaskThatKillsWorkersIsNamed(t *testing.T) {
	r := newRig(t)
	var nodes [maxLosses + 1]*node
	var killerRuns atomic.Int32
	for i := range nodes {
		nodes[i] = r.worker(fmt.Sprint("w", i), 2, func(ctx context.Context, task executor.Task) ([]byte, error) {
			if task.Name == "task 1" {
				killerRuns.Add(1)
				nodes[i].Cut()
				<-ctx.Done()
			}
			return nil, ctx.Err()
		})
	}
	wantError(t, start(t.Context(), r.dial(), numbered(3))(), `task "task 1"`, "died 4 times")
	if n := killerRuns.Load(); n != maxLosses {
		t.Errorf("it ran %d times, want %d", n, maxLosses)
	}
}

func TestFailedTaskGoesToAnotherWorker(t *testing.T) {
	r := newRig(t)
	r.worker("broken", 1, func(context.Context, executor.Task) ([]byte, error) { return nil, errors.New("no credentials") })
	r.worker("sound", 1, echo)
	must(t, start(t.Context(), r.dial(), homed(20))())
	r.awaitLog("no credentials")
}

func TestTaskDequeuedByNobodyIsSentAgain(t *testing.T) {
	r, g := newRig(t), newGate()
	r.worker("w", 1, g.handle)
	wait := start(t.Context(), r.dial(), numbered(2))
	<-g.entered
	r.await("a queued task", func() bool { return queuetest.Lose(t, r.admin, firstQueue) })
	close(g.open)
	must(t, wait())
	r.awaitLog("in no queue and on no worker")
}

func TestLongTasksAndLongQueuesAreNotLosses(t *testing.T) {
	r, g := newRig(t), newGate()
	r.worker("w", 1, g.handle)
	wait := start(t.Context(), r.dial(), numbered(2))
	<-g.entered
	time.Sleep(2 * quickPace.lease)
	close(g.open)
	must(t, wait())
	if log := r.log.String(); strings.Contains(log, "level=WARN") || len(g.entered) != 1 {
		t.Errorf("%d more tasks ran, want 1 and no warning", len(g.entered))
	}
}

func TestRedisFaultsCostOnlyTime(t *testing.T) {
	t.Parallel()
	faults := map[string]func(*rig){
		"restarted empty": func(r *rig) {
			r.redis.RestartEmpty()
			r.awaitLog("lost this run's keys")
		},
		"away past every lease": func(r *rig) {
			r.redis.Stop()
			r.awaitLog("task stopped")
			r.redis.Start()
		},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			r, g := newRig(t), newGate()
			for _, name := range []string{"a", "b", "c"} {
				r.worker(name, 1, func(ctx context.Context, task executor.Task) ([]byte, error) {
					if task.Kind == "round" {
						return signing(name)(ctx, task)
					}
					return g.handle(ctx, task)
				})
			}
			p := r.dial()
			before := owners(t, p, 9)
			wait := start(t.Context(), p, numbered(30))
			<-g.entered
			fault(r)
			close(g.open)
			must(t, wait())
			if after := owners(t, p, 9); !slices.Equal(before, after) {
				t.Errorf("parts moved from %v to %v", before, after)
			}
			if strings.Contains(r.log.String(), "worker lost") {
				t.Error("a live worker was taken for lost")
			}
			must(t, p.Close())
			if keys := r.runKeys(); len(keys) > 0 {
				t.Errorf("keys left: %v", keys)
			}
		})
	}
}

func TestPartsWaitForTheirOwnerAfterAnOutage(t *testing.T) {
	r := newRig(t)
	r.config.pace.lease *= 4
	r.worker("prompt", 1, signing("prompt"))
	late := r.worker("late", 1, signing("late"))
	p := r.dial()
	before := owners(t, p, 4)
	late.Cut()
	r.redis.RestartEmpty()
	r.await("the producer to notice", func() bool { return p.snapshot.Load().wipes > 0 })
	time.AfterFunc(5*quickPace.beat, late.Restore)
	if after := owners(t, p, 4); !slices.Equal(before, after) {
		t.Errorf("parts moved from %v to %v", before, after)
	}
}

func TestProducerGivesUp(t *testing.T) {
	t.Parallel()
	t.Run("without workers", func(t *testing.T) {
		r := newRig(t)
		r.config.Namespace = "other"
		r.worker("elsewhere", 1, echo)
		r.config.Namespace, r.config.WorkerWait = "ours", time.Second
		wantError(t, start(t.Context(), r.dial(), numbered(1))(), `no worker in namespace "ours" for 1s`)
		r.awaitLog("no worker is alive")
	})
	t.Run("without Redis", func(t *testing.T) {
		r := newRig(t)
		r.config.WorkerWait = time.Second
		p := r.dial()
		r.redis.Stop()
		wantError(t, start(t.Context(), p, numbered(1))(), "gave up on Redis at "+r.redis.Addr)
		wantError(t, p.Close(), "cannot remove")
	})
}

func TestIncompatibleWorkersRefuse(t *testing.T) {
	r := newRig(t)
	r.config.Version = 2
	r.worker("newer", 1, func(context.Context, executor.Task) ([]byte, error) {
		t.Error("a worker ran a task of another version")
		return nil, nil
	})
	r.config.Version, r.config.WorkerWait = 1, time.Second
	p := r.dial()
	wantError(t, start(t.Context(), p, numbered(1))(), "worker newer is incompatible", "version 2", "producer's 1")

	// Beside a compatible worker, as in a rolling upgrade, it does no harm.
	r.worker("same", 1, signing("same"))
	must(t, start(t.Context(), p, numbered(20))())
	owners(t, p, 4)
	r.awaitLog("refusing the tasks of a producer")
}

// deadProducer leaves a task running and another queued, and cuts their
// producer off for good.
func deadProducer(r *rig, g *gate) {
	r.worker("w", 1, g.handle)
	proxy := testserver.StartProxy(r, r.redis.Addr)
	r.config.URL = r.redis.URLVia(proxy.Addr)
	wait := start(r.Context(), r.dial(), numbered(10))
	r.Cleanup(func() { _ = wait() }) // an executor takes one call at a time, Close included
	r.config.URL = r.redis.URL()
	<-g.entered
	proxy.Cut()
}

func TestDeadProducersTasksEnd(t *testing.T) {
	t.Parallel()
	endings := map[string]func(*rig){
		"by expiry": func(*rig) {},
		"by Purge":  func(r *rig) { must(r, Purge(r.Context(), r.config)) },
		"by rerun":  func(r *rig) { must(r, r.dial().Close()) },
	}
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			r, g := newRig(t), newGate()
			if name != "by expiry" {
				r.config.pace.run = time.Hour
			}
			deadProducer(r, g)
			end(r)
			<-g.cancelled
			r.await("the run's keys to go", func() bool { return len(r.runKeys()) == 0 })
			if len(g.entered) > 0 {
				t.Errorf("%s started after its producer's end", <-g.entered)
			}
		})
	}
}

func TestSupersededProducerStopsAndHarmsNothing(t *testing.T) {
	r, g := newRig(t), newGate()
	r.worker("w", 1, g.handle)
	old := r.dial()
	waitOld := start(t.Context(), old, numbered(5))
	<-g.entered
	waitNew := start(t.Context(), r.dial(), numbered(5))
	if err := waitOld(); !errors.Is(err, errSuperseded) {
		t.Errorf("the old producer: %v", err)
	}
	must(t, old.Close())
	close(g.open)
	must(t, waitNew())
}
