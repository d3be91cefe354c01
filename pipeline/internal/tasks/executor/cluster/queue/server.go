package queue

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// A Server takes the messages of one queue.
type Server struct {
	Client      *redis.Client // must stay open until the server has stopped, or asynq panics
	Queue       string
	Concurrency int           // the most calls of Handle at once
	Poll        time.Duration // between looks at an empty queue, in case a wake-up was lost
	StopTimeout time.Duration // how long stopping waits for calls of Handle
	Log         *slog.Logger
	Handle      func(Message)
}

// Start serves the queue in the background, until stop is called.
func (s Server) Start() (stop func(), err error) {
	taking, stopTaking := context.WithCancel(context.Background())
	wake := make(chan struct{}, 1)
	wait := func() {
		select {
		case <-taking.Done():
		case <-wake:
		case <-time.After(s.Poll):
		}
	}
	server := asynq.NewServerFromRedisClient(&waitingClient{s.Client, key(s.Queue, "pending"), wait}, asynq.Config{
		Concurrency:       s.Concurrency,
		Queues:            map[string]int{s.Queue: 1},
		TaskCheckInterval: time.Millisecond, // waitingClient does the waiting
		ShutdownTimeout:   s.StopTimeout,
		Logger:            debugLog{s.Log},
		LogLevel:          asynq.WarnLevel,
	})
	err = server.Start(asynq.HandlerFunc(func(_ context.Context, t *asynq.Task) error {
		s.Handle(Message{Type: t.Type(), Headers: t.Headers(), Payload: t.Payload()})
		return nil // the sender decides on retries
	}))
	if err != nil {
		stopTaking()
		return nil, err
	}
	var wg sync.WaitGroup
	wg.Go(func() { s.listen(taking, wake) })
	return func() {
		stopTaking()
		server.Shutdown()
		wg.Wait()
	}, nil
}

// listen signals wake after each Send. It also does so after each subscribing,
// since a Send may have come just before.
func (s Server) listen(ctx context.Context, wake chan<- struct{}) {
	subscription := s.Client.Subscribe(ctx, s.Queue) // resubscribes by itself
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	for range subscription.ChannelWithSubscriptions() {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}

// A waitingClient turns asynq's polling into waiting. asynq would have to ask
// hundreds of times a second to keep rounds short, and after an error it asks
// again with no pause at all. This client holds back the answer that there is
// no task, or the error, until wait returns.
type waitingClient struct {
	*redis.Client
	pending string // the first key of asynq's dequeue script
	wait    func()
}

func (c *waitingClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	cmd := c.Client.EvalSha(ctx, sha, keys, args...)
	if err := cmd.Err(); err != nil && len(keys) > 0 && keys[0] == c.pending && !redis.HasErrorPrefix(err, "NOSCRIPT") {
		c.wait()
	}
	return cmd
}

// debugLog keeps asynq's messages at debug level. They tell of outages, which
// the worker reports once, and of messages that their sender has purged.
type debugLog struct{ log *slog.Logger }

func (l debugLog) Debug(args ...any) { l.log.Debug("asynq", "message", fmt.Sprint(args...)) }
func (l debugLog) Info(args ...any)  { l.Debug(args...) }
func (l debugLog) Warn(args ...any)  { l.Debug(args...) }
func (l debugLog) Error(args ...any) { l.Debug(args...) }
func (l debugLog) Fatal(args ...any) { l.Debug(args...) }
