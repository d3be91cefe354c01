package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue/queuetest"
	"github.com/embaudit/embaudit/pipeline/result"
)

func init() { logging.Disable() }

var quickPace = pace{
	poll:     20 * time.Millisecond,
	beat:     100 * time.Millisecond,
	lease:    1500 * time.Millisecond,
	run:      4 * time.Second,
	backoff:  5 * time.Millisecond,
	connect:  10 * time.Second,
	patience: time.Hour, // so that a busy machine moves no data
}

// A rig is a Redis server, with workers and producers in this process.
type rig struct {
	testing.TB
	redis  *testserver.Redis
	admin  *redis.Client
	config Config
	log    journal
}

func newRig(tb testing.TB) *rig {
	if t, ok := tb.(*testing.T); ok {
		t.Parallel()
	}
	r := &rig{TB: tb, redis: testserver.StartRedis(tb, testserver.Options{User: "auditor", Password: "s3/cr@t"})}
	r.admin = r.redis.Client()
	r.config = Config{
		URL: r.redis.URL(), Version: 1, RunID: "run", WorkerWait: time.Minute, Supervisor: trusting{}, pace: quickPace,
		Log: slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	tb.Cleanup(func() {
		if strings.Contains(r.log.String(), "s3/cr") || strings.Contains(r.log.String(), "s3%2F") {
			tb.Error("the log holds the password")
		}
		if tb.Failed() {
			tb.Log(r.log.String())
		}
	})
	return r
}

// trusting is a Supervisor that accepts all that it is told.
type trusting struct{}

func (trusting) Employ(context.Context, executor.Worker) error { return nil }
func (trusting) Review(_ context.Context, fault error) error   { return fault }
func (trusting) Health([]result.SlowTask, []result.SetAside)   {}

// A node is a worker that reaches Redis through a proxy. With the proxy cut, it
// is as dead or frozen as a producer can tell.
type node struct {
	*Worker
	*testserver.Proxy
	stop func() // drains
}

func (r *rig) worker(name string, threads int, h executor.Handler) *node {
	return r.drainingWorker(name, threads, 0, h)
}

func (r *rig) drainingWorker(name string, threads int, drain time.Duration, h executor.Handler) *node {
	n := &node{Proxy: testserver.StartProxy(r, r.redis.Addr)}
	c := r.config
	c.URL = r.redis.URLVia(n.Addr)
	n.Worker = NewWorker(c, executor.Worker{Name: name, CPUPath: "generic", Threads: threads}, h)
	ctx, cancel := context.WithCancel(r.Context())
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := n.Serve(ctx, drain); err != nil {
			r.Error(err)
		}
	})
	n.stop = func() { cancel(); wg.Wait() }
	r.Cleanup(n.stop)
	r.await(name+" to be ready", n.Ready)
	return n
}

func (r *rig) dial() *producer {
	e, err := Dial(r.Context(), r.config)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = e.Close() })
	return e.(*producer)
}

func (r *rig) await(what string, ok func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (r *rig) awaitLog(text string) {
	r.Helper()
	r.await(strconv.Quote(text), func() bool { return strings.Contains(r.log.String(), text) })
}

// runKeys lists the keys that belong to runs, or that list their tasks.
func (r *rig) runKeys() []string {
	return slices.DeleteFunc(queuetest.Keys(r, r.admin), func(key string) bool { return strings.HasPrefix(key, "embaudit:default:slot") })
}

// queued counts the tasks that wait in the first worker's queue.
func (r *rig) queued() int {
	ids, err := queue.Pending(r.Context(), r.admin, firstQueue)
	must(r, err)
	return len(ids)
}

var firstQueue = newKeys(DefaultNamespace).queue(1, 0)

type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func numbered(n int) []executor.Task {
	tasks := make([]executor.Task, n)
	for i := range tasks {
		tasks[i] = executor.Task{Kind: "test", Name: fmt.Sprint("task ", i), Payload: []byte(strconv.Itoa(i))}
	}
	return tasks
}

// homed gives task i the home of a round's part i.
func homed(n int) []executor.Task {
	tasks := numbered(n)
	for i, home := range homes(n) {
		tasks[i].Home = home
	}
	return tasks
}

// start calls Run in the background. wait also checks the count of done calls.
func start(ctx context.Context, e executor.Executor, tasks []executor.Task) (wait func() error) {
	result := make(chan error, 1)
	go func() {
		done := 0
		err := e.Run(ctx, tasks, func() { done++ })
		if err == nil && done != len(tasks) {
			err = fmt.Errorf("done was called %d times for %d tasks", done, len(tasks))
		}
		result <- err
	}()
	return func() error { return <-result }
}

// abandon lets a run that the test's end cancels return before its producer closes.
func (r *rig) abandon(wait func() error) { r.Cleanup(func() { _ = wait() }) }

func echo(_ context.Context, t executor.Task) ([]byte, error) { return t.Payload, nil }

// signing is an echo that adds the worker's name.
func signing(name string) executor.Handler {
	return func(_ context.Context, t executor.Task) ([]byte, error) {
		return fmt.Appendf(nil, "%s %s", name, t.Payload), nil
	}
}

// A gate is a handler that holds tasks until it opens or they are cancelled.
type gate struct {
	entered, cancelled chan string
	open               chan struct{}
}

func newGate() *gate {
	return &gate{make(chan string, 1000), make(chan string, 1000), make(chan struct{})}
}

func (g *gate) handle(ctx context.Context, t executor.Task) ([]byte, error) {
	g.entered <- t.Name
	select {
	case <-g.open:
		return t.Payload, nil
	case <-ctx.Done():
		g.cancelled <- t.Name
		return nil, ctx.Err()
	}
}

func listParts(owned []int) executor.Task {
	payload, _ := json.Marshal(owned)
	return executor.Task{Kind: "round", Name: "round", Payload: payload}
}

// owners runs a round on signing workers and returns who answered for each
// part. It fails unless each part is covered exactly once.
func owners(tb testing.TB, e executor.Executor, parts int) []string {
	tb.Helper()
	replies, err := e.Round(tb.Context(), homes(parts), listParts)
	must(tb, err)
	names := make([]string, parts)
	for _, reply := range replies {
		name, list, _ := strings.Cut(string(reply), " ")
		var owned []int
		must(tb, json.Unmarshal([]byte(list), &owned))
		for _, part := range owned {
			if names[part] != "" {
				tb.Fatalf("part %d was covered twice", part)
			}
			names[part] = name
		}
	}
	if part := slices.Index(names, ""); part >= 0 {
		tb.Fatalf("part %d was not covered", part)
	}
	return names
}

func tally(names []string) map[string]int {
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	return counts
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(tb testing.TB, err error, phrases ...string) {
	tb.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			tb.Fatalf("got error %v, want one with %q", err, phrase)
		}
	}
}

func homes(n int) (list []executor.Home) {
	for i := range n {
		list = append(list, executor.Home(fmt.Sprint("part/", i)))
	}
	return list
}
