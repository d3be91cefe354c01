package testserver

import (
	"testing"

	"github.com/redis/go-redis/v9"
)

func TestRedisFaults(t *testing.T) {
	server := StartRedis(t, Options{TLS: true, User: "auditor", Password: "p@ss/word"})
	proxy := StartProxy(t, server.Addr)
	opts, err := redis.ParseURL(server.URLVia(proxy.Addr))
	must(t, err)
	opts.TLSConfig, opts.DialerRetries = server.tls, 1
	client := redis.NewClient(opts)
	defer client.Close()
	keys := func() (int64, error) { return client.DBSize(t.Context()).Result() }
	must(t, client.Set(t.Context(), "key", 1, 0).Err())

	proxy.Cut()
	if _, err := keys(); err == nil {
		t.Error("the server answers through a cut proxy")
	}
	proxy.Restore()
	server.Stop()
	server.Start()
	if n, err := keys(); n != 1 || err != nil {
		t.Errorf("after a restart: %d keys, %v; want 1", n, err)
	}
	server.RestartEmpty()
	if n, err := keys(); n != 0 || err != nil {
		t.Errorf("after an empty restart: %d keys, %v; want 0", n, err)
	}
}
