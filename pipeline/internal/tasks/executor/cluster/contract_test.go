package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

// onBoth runs a test of the Executor contract on the pool and on a cluster,
// each with one worker of two threads.
func onBoth(t *testing.T, test func(t *testing.T, with func(executor.Handler) executor.Executor)) {
	t.Parallel()
	t.Run("pool", func(t *testing.T) {
		test(t, func(h executor.Handler) executor.Executor {
			return executor.NewPool(executor.Worker{Name: "w", CPUPath: "generic", Threads: 2}, h)
		})
	})
	t.Run("cluster", func(t *testing.T) {
		r := newRig(t)
		test(t, func(h executor.Handler) executor.Executor {
			r.worker("w", 2, h)
			return r.dial()
		})
	})
}

func TestRunDoesEveryTaskWithinItsThreads(t *testing.T) {
	onBoth(t, func(t *testing.T, with func(executor.Handler) executor.Executor) {
		var ran [100]atomic.Int32
		var busy atomic.Int32
		pair := make(chan struct{})
		e := with(func(_ context.Context, task executor.Task) ([]byte, error) {
			defer busy.Add(-1)
			if n := busy.Add(1); n > 2 {
				t.Errorf("%d tasks at once on 2 threads", n)
			}
			i, err := strconv.Atoi(string(task.Payload))
			if first := ran[i].Add(1) == 1; first && i < 2 { // these meet, so both threads work
				select {
				case pair <- struct{}{}:
				case <-pair:
				}
			}
			time.Sleep(time.Millisecond)
			return nil, err
		})
		if got := e.Workers(); len(got) != 0 {
			t.Errorf("workers before any task: %v", got)
		}
		must(t, start(t.Context(), e, nil)())
		must(t, start(t.Context(), e, numbered(len(ran)))())
		for i := range ran {
			if ran[i].Load() == 0 {
				t.Errorf("task %d never ran", i)
			}
		}
		if got, want := e.Workers(), []executor.Worker{{Name: "w", CPUPath: "generic", Threads: 2}}; !slices.Equal(got, want) {
			t.Errorf("workers: %v, want %v", got, want)
		}
		must(t, e.Close())
	})
}

func TestYieldedTasksFreeTheirThreadsAndAreAwaited(t *testing.T) {
	onBoth(t, func(t *testing.T, with func(executor.Handler) executor.Executor) {
		g := newGate()
		e := with(func(ctx context.Context, task executor.Task) ([]byte, error) {
			executor.Yield(ctx)
			return g.handle(ctx, task)
		})
		wait := start(t.Context(), e, numbered(10))
		for range 4 {
			<-g.entered
		}
		time.Sleep(50 * time.Millisecond)
		if n := len(g.entered); n > 0 {
			t.Errorf("%d tasks at once on 2 threads, want 4", 4+n)
		}
		close(g.open)
		must(t, wait())
	})
}

func TestRoundCoversEachPartOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, with func(executor.Handler) executor.Executor) {
		e := with(signing("w"))
		for _, parts := range []int{0, 1, 7, 1024} {
			owners(t, e, parts)
		}
	})
}

func TestLargeBinaryMessagesArriveWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, with func(executor.Handler) executor.Executor) {
		sent := executor.Task{Kind: "a:b", Name: "label \"\xff\"\n", Payload: make([]byte, 100<<10)}
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent.Payload)
		e := with(func(_ context.Context, got executor.Task) ([]byte, error) {
			if got.Kind != sent.Kind || got.Name != sent.Name {
				t.Errorf("received kind %q and name %q", got.Kind, got.Name)
			}
			return bytes.Repeat(got.Payload, 50), nil
		})
		replies, err := e.Round(t.Context(), homes(1), func([]int) executor.Task { return sent })
		must(t, err)
		if !bytes.Equal(replies[0], bytes.Repeat(sent.Payload, 50)) {
			t.Error("the reply changed on the way")
		}
	})
}

func TestErrorsNameTheTask(t *testing.T) {
	onBoth(t, func(t *testing.T, with func(executor.Handler) executor.Executor) {
		var fatals atomic.Int32
		e := with(func(_ context.Context, task executor.Task) ([]byte, error) {
			switch task.Kind {
			case "error":
				return nil, errors.New("disk full")
			case "panic":
				panic("out of range")
			case "fatal":
				fatals.Add(1)
				return nil, fmt.Errorf("loading: %w", &executor.Fatal{Code: "damaged", Message: "shard 3 is damaged", Detail: []byte{0xff, 3}})
			}
			return nil, nil
		})
		for kind, text := range map[string]string{"error": "disk full", "panic": "out of range", "fatal": "shard 3 is damaged"} {
			tasks := numbered(10)
			tasks[7].Kind = kind
			runErr := start(t.Context(), e, tasks)()
			_, roundErr := e.Round(t.Context(), homes(3), func([]int) executor.Task { return tasks[7] })
			for _, err := range []error{runErr, roundErr} {
				wantError(t, err, `task "task 7"`, text)
				if f, ok := errors.AsType[*executor.Fatal](err); ok != (kind == "fatal") || ok && (f.Code != "damaged" || string(f.Detail) != "\xff\x03") {
					t.Errorf("%s: as a Fatal: %+v", kind, f)
				}
			}
		}
		if n := fatals.Load(); n != 2 {
			t.Errorf("the fatal task ran %d times in 2 calls", n)
		}
		must(t, start(t.Context(), e, numbered(10))()) // still usable
	})
}

func TestCancellingStopsRunningTasks(t *testing.T) {
	onBoth(t, func(t *testing.T, with func(executor.Handler) executor.Executor) {
		g := newGate()
		e := with(g.handle)
		ctx, cancel := context.WithCancelCause(t.Context())
		wait := start(ctx, e, numbered(50))
		<-g.entered
		<-g.entered
		cause := errors.New("cancelled by the user")
		cancel(cause)
		if err := wait(); !errors.Is(err, cause) {
			t.Errorf("Run: %v, want the cause", err)
		}
		<-g.cancelled
		<-g.cancelled
		if _, err := e.Round(ctx, homes(1), listParts); !errors.Is(err, cause) {
			t.Errorf("Round: %v, want the cause", err)
		}
	})
}

func TestFailedCallOutlivesItsHandlers(t *testing.T) {
	onBoth(t, func(t *testing.T, with func(executor.Handler) executor.Executor) {
		running := make(chan struct{})
		var stopped atomic.Bool
		e := with(func(ctx context.Context, task executor.Task) ([]byte, error) {
			if task.Name == "task 1" {
				<-running
				return nil, &executor.Fatal{Message: "no"}
			}
			close(running)
			<-ctx.Done()
			time.Sleep(50 * time.Millisecond) // finishing a write, say
			stopped.Store(true)
			return nil, ctx.Err()
		})
		wantError(t, start(t.Context(), e, numbered(2))(), "task 1")
		if !stopped.Load() {
			t.Error("Run returned while a handler still ran")
		}
	})
}
