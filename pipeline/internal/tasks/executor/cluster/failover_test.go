package cluster

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

func TestAStartWaitsOutAFailover(t *testing.T) {
	host, port, _ := net.SplitHostPort(testserver.FreeAddr(t))
	follow, lead := []any{"REPLICAOF", host, port}, []any{"REPLICAOF", "NO", "ONE"}
	for answer, c := range map[string]struct {
		begin [][]any
		end   []any
	}{
		"READONLY":   {[][]any{follow}, lead},
		"MASTERDOWN": {[][]any{{"CONFIG", "SET", "replica-serve-stale-data", "no"}, follow}, lead},
		"NOREPLICAS": {[][]any{{"CONFIG", "SET", "min-replicas-to-write", 1}}, []any{"CONFIG", "SET", "min-replicas-to-write", 0}},
	} {
		t.Run(answer, func(t *testing.T) {
			r := newRig(t)
			for _, command := range c.begin {
				must(t, r.admin.Do(t.Context(), command...).Err())
			}
			brief := r.config
			brief.WorkerWait, brief.Log = time.Second, nil
			_, err := Dial(t.Context(), brief)
			wantError(t, err, "cannot use Redis", answer)

			both, ctx := errgroup.WithContext(t.Context())
			t.Cleanup(func() { must(t, both.Wait()) })
			worker := NewWorker(r.config, executor.Worker{Name: "w"}, echo)
			both.Go(func() error { return worker.Serve(ctx, 0) })
			done := make(chan struct{})
			both.Go(func() error {
				defer close(done)
				e, err := Dial(ctx, r.config)
				if err != nil {
					return err
				}
				defer e.Close()
				return e.Run(ctx, numbered(3), func() {})
			})
			r.await("both to be turned down", func() bool { return strings.Count(r.log.String(), answer) >= 2 || ctx.Err() != nil })
			if worker.Ready() {
				t.Error("the worker is ready without a lease")
			}
			must(t, r.admin.Do(t.Context(), c.end...).Err())
			<-done
		})
	}
}

// A lateContext ends some time after its deadline, as on a busy machine.
type lateContext struct {
	context.Context
	deadline time.Time
}

func (c lateContext) Deadline() (time.Time, bool) { return c.deadline, true }

func TestRunningOutOfTimeDoesNotHideWhatRedisSaid(t *testing.T) {
	r := newRig(t)
	must(t, r.admin.ConfigSet(t.Context(), "min-replicas-to-write", "1").Err())
	ends, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
	defer cancel()
	ctx := lateContext{ends, time.Now().Add(time.Second)}
	_, err := r.config.connect(ctx, func(client *redis.Client) error { return client.Set(ctx, "key", 1, 0).Err() })
	wantError(t, err, "NOREPLICAS")
}
