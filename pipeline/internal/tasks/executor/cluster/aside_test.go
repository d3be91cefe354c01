package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/result"
)

// A witness is a Supervisor that remembers all that it was told of the run's health.
type witness struct {
	trusting
	slow, aside sync.Map // by worker
}

func (w *witness) Health(slow []result.SlowTask, aside []result.SetAside) {
	for _, task := range slow {
		w.slow.Store(task.Worker, task.Task)
	}
	for _, worker := range aside {
		w.aside.Store(worker.Worker, worker.Reason)
	}
}

func (r *rig) witness() *witness {
	w := new(witness)
	r.config.Supervisor = w
	return w
}

func workersIn(m *sync.Map) (names []string) {
	for name := range m.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}

func failing(calls *atomic.Int32, err error) executor.Handler {
	return func(context.Context, executor.Task) ([]byte, error) {
		calls.Add(1)
		return nil, err
	}
}

var errRefused = &executor.Fatal{Code: "unfit", Message: "wrong secret", Blame: executor.BlameWorker}

func TestASickWorkerIsSetAside(t *testing.T) {
	for most, err := range map[int32]error{1: errRefused, maxStrikes: errors.New("its disk is broken")} {
		t.Run(err.Error(), func(t *testing.T) {
			r := newRig(t)
			told := r.witness()
			var calls atomic.Int32
			r.worker("sick", 1, failing(&calls, err))
			r.worker("a", 1, signing("a"))
			r.worker("b", 1, signing("b"))
			p := r.dial()
			for range 3 {
				if got := tally(owners(t, p, 6)); got["a"] != 3 || got["b"] != 3 {
					t.Errorf("the shares are %v", got)
				}
			}
			must(t, start(t.Context(), p, homed(20))())
			if reason, _ := told.aside.Load("sick"); calls.Load() != most || !strings.Contains(fmt.Sprint(reason), err.Error()) {
				t.Errorf("it got %d tasks, want %d, and was set aside because %v", calls.Load(), most, reason)
			}
		})
	}
}

func TestARunEndsWhenNoWorkerIsFit(t *testing.T) {
	r := newRig(t)
	r.worker("a", 2, failing(new(atomic.Int32), errRefused))
	r.worker("b", 1, failing(new(atomic.Int32), errRefused))
	err := start(t.Context(), r.dial(), numbered(10))()
	if wantError(t, err, "no worker is fit", "wrong secret"); !errors.As(err, new(*executor.Fatal)) {
		t.Errorf("%v has lost its type", err)
	}
}

func TestASickWorkerDoesNotEndTheWaitForALostOnesReplacement(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int32
	r.worker("sick", 1, failing(&calls, errRefused))
	sound, p := r.worker("sound", 1, signing("sound")), r.dial()
	owners(t, p, 4)
	sound.stop()
	time.Sleep(quickPace.lease) // by when the fault is old enough to try again
	wait := start(t.Context(), p, numbered(1))
	r.await("its second chance", func() bool { return calls.Load() == 2 })
	time.Sleep(2 * quickPace.lease)
	r.worker("new", 1, echo)
	must(t, wait())
}

func TestAWorkerThatLacksOneCallsInputServesTheNext(t *testing.T) {
	r := newRig(t)
	r.worker("far", 1, func(ctx context.Context, task executor.Task) ([]byte, error) {
		if task.Kind != "round" {
			return nil, &executor.Fatal{Message: "no such file", Blame: executor.BlameWorkerInCall}
		}
		return signing("far")(ctx, task)
	})
	r.worker("near", 1, signing("near"))
	p := r.dial()
	must(t, start(t.Context(), p, numbered(8))())
	if got := tally(owners(t, p, 4)); got["far"] != 2 {
		t.Errorf("the shares are %v", got)
	}
}

func TestAnOutageSetsNobodyAside(t *testing.T) {
	r := newRig(t)
	r.config.pace.backoff = 200 * time.Millisecond
	told := r.witness()
	var calls atomic.Int32
	for _, name := range []string{"a", "b", "c"} {
		r.worker(name, 1, func(ctx context.Context, task executor.Task) ([]byte, error) {
			if calls.Add(1) <= 9 {
				return nil, errors.New("storage is away")
			}
			return signing(name)(ctx, task)
		})
	}
	if owners(t, r.dial(), 6); len(workersIn(&told.aside)) > 0 {
		t.Errorf("set aside: %v", workersIn(&told.aside))
	}
}

func TestStalledTasksGoElsewhere(t *testing.T) {
	for name, call := range map[string]func(*testing.T, *producer){
		"a lone task": func(t *testing.T, p *producer) { must(t, start(t.Context(), p, homed(1))()) },
		"a round":     func(t *testing.T, p *producer) { owners(t, p, 4) },
	} {
		t.Run(name, func(t *testing.T) {
			r, g := newRig(t), newGate()
			r.config.pace.patience = 100 * time.Millisecond
			told := r.witness()
			r.worker("trickling", 1, g.handle)
			p, ended := r.dial(), make(chan struct{})
			go func() {
				defer close(ended)
				call(t, p)
			}()
			r.awaitLog("making no progress")
			r.worker("sound", 1, signing("sound"))
			<-ended
			<-g.cancelled
			want := []string{"trickling"}
			if slow, aside := workersIn(&told.slow), workersIn(&told.aside); !slices.Equal(slow, want) || !slices.Equal(aside, want) {
				t.Errorf("slow: %v; set aside: %v", slow, aside)
			}
			if got := tally(owners(t, p, 4)); got["sound"] != 4 {
				t.Errorf("the next round's shares are %v", got)
			}
		})
	}
}

func TestATaskThatGetsOnIsNotRaced(t *testing.T) {
	r := newRig(t)
	r.config.pace.patience = 200 * time.Millisecond
	var calls atomic.Int32
	for _, name := range []string{"a", "b"} {
		r.worker(name, 1, func(ctx context.Context, _ executor.Task) ([]byte, error) {
			calls.Add(1)
			for range 150 {
				executor.Pulse(ctx)
				time.Sleep(20 * time.Millisecond)
			}
			return nil, nil
		})
	}
	if must(t, start(t.Context(), r.dial(), numbered(1))()); calls.Load() != 1 {
		t.Errorf("it ran %d times", calls.Load())
	}
}

func TestSeveralStalledWorkersDoNotHoldATask(t *testing.T) {
	m := newSimulation(equalWorkers(3, 1), costs(time.Hour, time.Hour, time.Second))
	m.stalls = map[int]bool{0: true, 1: true}
	if took := m.run(numbered(1)); took > time.Minute {
		t.Errorf("it took %v", took)
	}
}

func TestAWorkerThatKeepsDyingIsNotGivenSuspects(t *testing.T) {
	p, cluster := newPlacement(), &snapshot{available: equalWorkers(2, 1)}
	p.standings["1"] = &standing{succeeded: true}
	suspect := func() []*job { return []*job{{parts: []int{0, 1}, setbacks: setbacks{losses: suspectLosses}}} }
	r := newRound(p, homes(2), listParts, time.Second)
	r.unsent = nil
	for _, planner := range []planner{r, newSchedule(p, nil, time.Second, nil)} {
		if sent := planner.plan(time.Now(), cluster, suspect()); len(sent) != 1 || sent[0].to.Epoch != "1" {
			t.Errorf("a %T sent %+v", planner, sent)
		}
	}
}
