package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/result"
)

// ErrConfig marks an error in the Redis URL or the namespace.
var ErrConfig = errors.New("bad Redis settings")

// Defaults for the zero values of a Config.
const (
	DefaultNamespace  = "default"
	DefaultWorkerWait = 5 * time.Minute
)

// A Config says how to join a cluster.
type Config struct {
	URL       string // redis://, rediss:// or unix://, with any user and password
	Namespace string // keeps apart the clusters that share a Redis
	Version   int    // of the tasks' payloads; workers serve only their own
	Log       *slog.Logger

	// For producers alone.
	RunID      string        // the same for a run and its reruns
	WorkerWait time.Duration // how long to go without workers, or without Redis
	Supervisor Supervisor    // required by Dial

	pace pace
}

// A Supervisor is the part of a producer that knows what the tasks are for. It
// is called only during Run and Round, and never concurrently.
type Supervisor interface {
	// Employ is called before a worker gets its first task.
	Employ(ctx context.Context, w executor.Worker) error
	// Review returns the true cause of a fatal error that a worker reports.
	Review(ctx context.Context, fault error) error
	// Health is told, a few times a second, what holds the run up.
	Health(slow []result.SlowTask, aside []result.SetAside)
}

// Check reports whether the URL and the namespace are well formed.
func (c Config) Check() error {
	_, err := c.options()
	return err
}

// pace holds the protocol's intervals, which tests shorten.
type pace struct {
	poll     time.Duration // between a producer's looks at the workers
	beat     time.Duration // between a worker's renewals
	lease    time.Duration // of a slot: a worker silent for so long is lost
	run      time.Duration // of a run's key
	backoff  time.Duration // after a task's first failure; it doubles
	connect  time.Duration // for a producer's first contact with Redis
	patience time.Duration // the least time that moving a task's data must save
}

var defaultPace = pace{
	poll:     250 * time.Millisecond,
	beat:     time.Second,
	lease:    5 * time.Second,
	run:      30 * time.Second,
	backoff:  time.Second,
	connect:  15 * time.Second,
	patience: time.Second,
}

func (c Config) withDefaults() Config {
	c.Namespace = cmp.Or(c.Namespace, DefaultNamespace)
	c.WorkerWait = cmp.Or(c.WorkerWait, DefaultWorkerWait)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.pace = cmp.Or(c.pace, defaultPace)
	return c
}

var validNamespace = regexp.MustCompile(`^[\w.-]{0,64}$`)

func (c Config) options() (*redis.Options, error) {
	if !validNamespace.MatchString(c.Namespace) {
		return nil, fmt.Errorf("%w: namespace %q must be at most 64 letters, digits, dots, dashes and underscores", ErrConfig, c.Namespace)
	}
	// The parsers' errors quote the URL, and a password's unescaped / ? or #
	// makes its start pass for the host. Neither may reach a log.
	u, err := url.Parse(c.URL)
	if err != nil || u.Opaque != "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") || (u.Host == "" && u.Scheme != "unix") {
		return nil, fmt.Errorf("%w: the URL must look like redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS, with the password percent-encoded", ErrConfig)
	}
	opts, err := redis.ParseURL(c.URL)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	opts.ContextTimeoutEnabled = true
	// Every loop here retries by itself, and should learn of an outage soon.
	opts.MaxRetries = cmp.Or(opts.MaxRetries, 1)
	opts.DialerRetries = 1
	opts.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return opts, nil
}

// connect returns a client once begin has succeeded on it. A Redis that is
// failing over answers pings, so begin should be the caller's first writes. It
// gives up when ctx ends, or at once when waiting cannot help.
func (c Config) connect(ctx context.Context, begin func(*redis.Client) error) (*redis.Client, error) {
	opts, err := c.options()
	if err != nil {
		return nil, err
	}
	client := redis.NewClient(opts)
	link := link{log: c.Log, addr: opts.Addr}
	for {
		err := client.Ping(ctx).Err()
		if err == nil {
			err = begin(client)
		}
		if err == nil {
			link.observe(nil)
			return client, nil
		}
		deadline, limited := ctx.Deadline() // a socket may notice it before ctx does
		if !isRefusal(err) && ctx.Err() == nil && (!limited || time.Now().Before(deadline)) {
			link.observe(err)
			if sleep(ctx, c.pace.poll) {
				continue
			}
		}
		_ = client.Close()
		if !isRefusal(err) {
			err = cmp.Or(link.err, err) // says more than that time ran out
		}
		return nil, fmt.Errorf("cannot use Redis at %s: %w", opts.Addr, err)
	}
}

// isRefusal reports whether err comes of wrong credentials or the like.
func isRefusal(err error) bool {
	_, answered := errors.AsType[redis.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || answered && !isTemporary(err)
}

// isTemporary reports whether err is the answer of a Redis that is starting, failing over or busy.
func isTemporary(err error) bool {
	return redis.IsLoadingError(err) || redis.IsReadOnlyError(err) || redis.IsMasterDownError(err) || redis.IsNoReplicasError(err) ||
		redis.IsMaxClientsError(err) || redis.HasErrorPrefix(err, "BUSY ")
}

// A link follows whether Redis answers, and logs each change.
type link struct {
	log   *slog.Logger
	addr  string
	err   error     // the latest, or nil while Redis answers
	since time.Time // of the first error
}

func (l *link) observe(err error) {
	switch {
	case err != nil && l.err == nil:
		l.since = time.Now()
		l.log.Warn("Redis is away; retrying", "redis", l.addr, "error", err)
	case err == nil && l.err != nil:
		l.log.Info("Redis is back", "redis", l.addr, "after", time.Since(l.since).Round(time.Millisecond).String())
	}
	l.err = err
}

// sleep waits for d and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
