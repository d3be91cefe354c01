package s3

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net"
	"time"
)

const (
	firstPause = 50 * time.Millisecond
	maxPause   = time.Second
	warnAfter  = 2 * time.Second
	// maxSilence is how long a connection may carry nothing before it counts as cut.
	maxSilence = 20 * time.Second
)

// do runs request until it succeeds, fails for good, or has failed for the
// whole of the connection's patience.
func (c *Client) do(ctx context.Context, op, location string, request func(s session, bucket, key string) error) error {
	bucket, key, err := Split(location)
	if err != nil {
		return err
	}
	conn, err := c.connection()
	if err == nil {
		err = conn.retry(ctx, bucket, func(s session) error { return request(s, bucket, key) })
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: location, Err: err}
	}
	return nil
}

func (c *connection) retry(ctx context.Context, bucket string, request func(session) error) error {
	var failingSince time.Time
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		keys, err := c.attempt(ctx, bucket, request)
		if err == nil {
			c.warned.Store(false)
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		transient, err := c.explain(err, bucket, keys)
		if !transient {
			return err
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		switch waited := time.Since(failingSince); {
		case waited >= c.patience:
			// The cause is not wrapped: a cut connection's io.EOF is no end of file.
			return fmt.Errorf("%w after %v (EMBAUDIT_S3_TIMEOUT): %s", ErrAway, c.patience, err.Error())
		case waited >= warnAfter && !c.warned.Swap(true):
			slog.WarnContext(ctx, "S3 is not answering; retrying", "for", c.patience.String(), "error", err)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// dialer makes connections that fail once silent for too long. net/http has no
// time-out for a body that stalls, and one on the whole request would cap its size.
func dialer(silence time.Duration) func(ctx context.Context, network, addr string) (net.Conn, error) {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: silence}).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, silence}, nil
	}
}

type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // also for the Read that awaits the response
	return c.Conn.Write(p)
}
