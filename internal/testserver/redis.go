package testserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/embaudit/embaudit/internal/testenv"
)

// Redis is a running redis-server. Its keys survive Stop and Start.
type Redis struct {
	*Process
	Addr   string
	CAFile string // set with Options.TLS

	opts Options
	tls  *tls.Config
	data string
}

// StartRedis starts redis-server, or skips the test if it is not installed.
func StartRedis(t testing.TB, opts Options) *Redis {
	t.Helper()
	program := testenv.Program(t, "redis-server")
	dir := t.TempDir()
	r := &Redis{Addr: FreeAddr(t), opts: opts, data: filepath.Join(dir, "appendonlydir")}
	host, port, _ := net.SplitHostPort(r.Addr)
	argv := []string{program, "--bind", host, "--dir", dir, "--save", "", "--appendonly", "yes", "--appendfsync", "no"}
	if opts.TLS {
		var key string
		r.CAFile, key, r.tls = Certificate(t, dir)
		argv = append(argv, "--port", "0", "--tls-port", port, "--tls-cert-file", r.CAFile, "--tls-key-file", key, "--tls-auth-clients", "no")
	} else {
		argv = append(argv, "--port", port)
	}
	if opts.User != "" {
		argv = append(argv, "--user", "default", "off")
	}
	if opts.Password != "" {
		argv = append(argv, "--user", cmp.Or(opts.User, "default"), "on", ">"+opts.Password, "~*", "&*", "+@all")
	}
	r.Process = Run(t, argv, nil, r.ping)
	return r
}

func (r *Redis) ping() error {
	conn, err := net.Dial("tcp", r.Addr) // go-redis would log each refusal
	if err != nil {
		return err
	}
	_ = conn.Close()
	client := r.newClient()
	defer client.Close()
	return client.Ping(context.Background()).Err()
}

// URL returns the server's address with its user and password.
func (r *Redis) URL() string { return r.URLVia(r.Addr) }

// URLVia returns the URL that reaches the server through the [Proxy] at addr.
func (r *Redis) URLVia(addr string) string {
	u := url.URL{Scheme: "redis", Host: addr}
	if r.opts.TLS {
		u.Scheme = "rediss"
	}
	if r.opts.Password != "" {
		u.User = url.UserPassword(r.opts.User, r.opts.Password)
	}
	return u.String()
}

// Client returns a client that is closed when the test ends.
func (r *Redis) Client() *redis.Client {
	client := r.newClient()
	r.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *Redis) newClient() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: r.Addr, Username: r.opts.User, Password: r.opts.Password, TLSConfig: r.tls})
}

// RestartEmpty kills the server and starts it again without its keys.
func (r *Redis) RestartEmpty() {
	r.t.Helper()
	r.Stop()
	must(r.t, os.RemoveAll(r.data))
	r.Start()
}
