package task_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task/tasktest"
)

type number int

func (n number) String() string { return strconv.Itoa(int(n)) }

var (
	running, mostRunning atomic.Int32

	zeros = task.Define("zeros", func(_ context.Context, _ *task.Env, n number) ([]byte, error) { return make([]byte, n), nil })
	nap   = task.Define("nap", func(context.Context, *task.Env, number) (bool, error) {
		mostRunning.Store(max(mostRunning.Load(), running.Add(1)))
		time.Sleep(10 * time.Millisecond)
		running.Add(-1)
		return true, nil
	})
	nested = task.Define("nested", func(context.Context, *task.Env, number) (task.Ref[map[string]struct{ A, b int32 }], error) {
		return "", nil
	})
)

func TestSchemaFollowsRefs(t *testing.T) {
	if want := "output of nested: ref map[string]{A int32}\n"; !strings.Contains(task.Schema(), want) {
		t.Errorf("%T: the schema lacks %q:\n%s", nested, want, task.Schema())
	}
}

func TestALargeReplyGoesThroughScratch(t *testing.T) {
	r := tasktest.NewRunner(t, task.Cost{Stage: "a"})
	for size, stored := range map[number]int{1000: 0, 1 << 20: 1} {
		got := -1
		err := zeros.Round(t.Context(), r, []executor.Home{"x"}, func([]int) number { return size }, func(out []byte) { got = len(out) })
		if files, _ := os.ReadDir(r.Scratch.Location(task.Folder("reply"))); err != nil || got != int(size) || len(files) != stored {
			t.Errorf("a reply of %d bytes came as %d, through %d files: %v", size, got, len(files), err)
		}
		_ = r.Scratch.Clear(t.Context(), task.Folder("reply"))
	}
}

func TestTasksWaitForMemory(t *testing.T) {
	r := tasktest.NewStarvedRunner(t, 0, task.Cost{Stage: "a"})
	if _, err := nap.Run(t.Context(), r, []number{1, 2, 3, 4, 5, 6}); err != nil || mostRunning.Load() != 1 {
		t.Errorf("%d tasks ran at once, where there is room for one: %v", mostRunning.Load(), err)
	}
}

func TestASmallWorkerRefusesAtItsFirstTask(t *testing.T) {
	r := tasktest.NewRunner(t, task.Cost{Stage: "small"})
	r.Costs, r.Remote = append(r.Costs, task.Cost{Stage: "large", Task: 1 << 30, Remedy: "lower it"}), true
	_, err := zeros.Run(t.Context(), r, []number{1})
	if !task.IsShortage(err) || !strings.Contains(err.Error(), "a worker's --memory is 72 MiB") || !strings.Contains(err.Error(), "large stage; raise it, or lower it") {
		t.Errorf("got %v", err)
	}
}

func TestTheMemoryThatARefusalNamesIsTheLeastThatWorks(t *testing.T) {
	for bytes := int64(30 << 20); bytes < 1<<40; bytes += bytes/7 + 12345 {
		need := task.Need{Stage: "a", Bytes: bytes}
		named := regexp.MustCompile(`needs (\d+)MiB`).FindStringSubmatch(fmt.Sprint(need.Check(task.Resources{Memory: task.MinMemory}, "--memory")))
		mib, _ := strconv.ParseInt(named[1], 10, 64)
		if need.Check(task.Resources{Memory: mib << 20}, "") != nil || need.Check(task.Resources{Memory: (mib - 1) << 20}, "") == nil {
			t.Fatalf("for %d bytes it names %d MiB", bytes, mib)
		}
	}
}

func TestPiecesAreCheckedAlone(t *testing.T) {
	scratch := tasktest.NewRunner(t, task.Cost{Stage: "a"}).Scratch
	texts := []string{"", "caf\xe9", strings.Repeat("x", 300)}
	pieces, err := (&task.Env{Scratch: scratch}).PutPieces(t.Context(), "k", task.AppendTexts(nil, texts...), nil, task.Bytes([]float64{1.5, -2}))
	if err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(scratch.Location(pieces[0].Key))
	if last, err := pieces[2].Get(t.Context(), scratch); err != nil || !slices.Equal(task.Values[float64](last), []float64{1.5, -2}) || pieces[1] != (task.Piece{}) {
		t.Errorf("got %v and %v from %+v", last, err, pieces)
	}
	data[len(data)-1] ^= 1
	for name, damage := range map[string]func() error{
		"changed": func() error { return os.WriteFile(scratch.Location(pieces[0].Key), data, 0o600) },
		"short":   func() error { return os.WriteFile(scratch.Location(pieces[0].Key), data[:len(data)-1], 0o600) },
		"missing": func() error {
			return errors.Join(os.WriteFile(scratch.Location(pieces[0].Key), nil, 0o600), os.Remove(scratch.Location(pieces[0].Key)))
		},
	} {
		if err := damage(); err != nil {
			t.Fatal(err)
		}
		if _, err := pieces[2].Get(t.Context(), scratch); !task.IsDamage(err) {
			t.Errorf("%s: got %v", name, err)
		}
		if first, err := pieces[0].Get(t.Context(), scratch); name == "changed" && (err != nil || !slices.Equal(task.Texts(first), texts)) {
			t.Errorf("the sound piece gave %q and %v", first, err)
		}
	}
}
