package e2e

import (
	"encoding/json"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue/queuetest"
)

// A tap follows the tasks on their way through Redis. It can hold a worker at
// the very start of a task, which keeps that task's stage from ending. So a
// fault strikes mid-stage however fast or slow the machine is.
type tap struct {
	*queuetest.Tap
	tb testing.TB

	mu          sync.Mutex
	tasks       map[string]sentTask // by attempt
	starts      map[string]int      // by attempt
	breakpoints []*breakpoint
}

type sentTask struct{ kind, name, payload string }

// A breakpoint holds the worker that makes the nth start of a matching task.
type breakpoint struct {
	matches  func(sentTask) bool // called with the tap locked
	nth      int
	attempt  string // once hit
	kind     string // likewise
	worker   chan string
	released chan struct{}
	release  func()
}

func startTap(tb testing.TB, target string) *tap {
	t := &tap{tb: tb, tasks: map[string]sentTask{}, starts: map[string]int{}}
	t.Tap = queuetest.StartTap(tb, target, t)
	return t
}

func (t *tap) breakAt(kind string, nth int) *breakpoint {
	return t.set(at(kind, "", nth))
}

// breakAtPick waits for the greedy round of a pick, counted from 1.
func (t *tap) breakAtPick(pick int) *breakpoint {
	return t.set(atPick(pick))
}

func atPick(pick int) *breakpoint { return at("gain", " pick "+strconv.Itoa(pick), 1) }

func at(kind, nameEnd string, nth int) *breakpoint {
	return &breakpoint{nth: nth, matches: func(task sentTask) bool { return task.kind == kind && strings.HasSuffix(task.name, nameEnd) }}
}

func (t *tap) set(b *breakpoint) *breakpoint {
	b.worker, b.released = make(chan string, 1), make(chan struct{})
	b.release = sync.OnceFunc(func() { close(b.released) })
	t.tb.Cleanup(b.release)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.breakpoints = append(t.breakpoints, b)
	return b
}

func (t *tap) Sending(m queue.Message) {
	name, _ := strconv.Unquote(m.Headers["name"])
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tasks[m.ID] = sentTask{strings.TrimPrefix(m.Type, "embaudit:"), name, string(m.Payload)}
}

// Calling looks for a worker's report, which ends with a JSON head and a body.
func (t *tap) Calling(args []string) {
	var head struct {
		Attempt, Event string
		Worker         struct{ Name string }
	}
	if len(args) > 2 && json.Unmarshal([]byte(args[len(args)-2]), &head) == nil && head.Event == "started" {
		for _, b := range t.started(head.Attempt, head.Worker.Name) {
			<-b.released
		}
	}
}

// started counts a start, and returns the breakpoints that hold it. A report that
// waits so long that its worker repeats it is held again.
func (t *tap) started(attempt, worker string) (holding []*breakpoint) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.starts[attempt]++
	for _, b := range t.breakpoints {
		if t.starts[attempt] == 1 && b.nth > 0 && b.matches(t.tasks[attempt]) {
			if b.nth--; b.nth == 0 {
				b.attempt, b.kind = attempt, t.tasks[attempt].kind
				b.worker <- worker
			}
		}
		if b.attempt == attempt {
			holding = append(holding, b)
		}
	}
	return holding
}

// startsByTask counts the starts of each task that was sent, over all its attempts.
func (t *tap) startsByTask() map[sentTask]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := map[sentTask]int{}
	for attempt, task := range t.tasks {
		counts[task] += t.starts[attempt]
	}
	return counts
}
