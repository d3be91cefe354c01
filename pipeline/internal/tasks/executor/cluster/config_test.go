package cluster

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

func TestBadSettingsAreRecognisedAndNotEchoed(t *testing.T) {
	for _, c := range []Config{
		{URL: ""},
		{URL: "127.0.0.1:6379"},
		{URL: "user:hunter2@127.0.0.1"},
		{URL: "http://user:hunter2@127.0.0.1"},
		{URL: "redis://user:hunter2@127.0.0.1:port"},
		{URL: "redis://user:hunter2%@127.0.0.1"},
		{URL: "redis://user:1/hunter2@127.0.0.1"},
		{URL: "redis://user:1#hunter2@127.0.0.1"},
		{URL: "redis://user:1?hunter2@127.0.0.1"},
		{URL: "redis://user:hunter2@127.0.0.1/db"},
		{URL: "redis://127.0.0.1?password=hunter2"},
		{URL: "redis://127.0.0.1", Namespace: "a:b"},
	} {
		if err := c.Check(); !errors.Is(err, ErrConfig) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q in namespace %q: %v", c.URL, c.Namespace, err)
		}
	}
	for _, url := range []string{"redis://127.0.0.1", "rediss://u:p%2F@127.0.0.1:6380/2", "unix://u:p@/run/redis.sock?db=1"} {
		must(t, Config{URL: url, Namespace: "team-a.nightly"}.Check())
	}
}

func TestRefusalsComeAtOnce(t *testing.T) {
	t.Parallel()
	server := testserver.StartRedis(t, testserver.Options{TLS: true, User: "auditor", Password: "right"})
	for url, want := range map[string]string{
		server.URL(): "certificate",
		"rediss://auditor:hunter2@" + server.Addr + "?skip_verify=true": "WRONGPASS",
		"rediss://" + server.Addr + "?skip_verify=true":                 "NOAUTH",
	} {
		// A worker would wait for ever for a Redis that is only away.
		serveErr := NewWorker(Config{URL: url}, executor.Worker{}, echo).Serve(t.Context(), 0)
		_, dialErr := Dial(t.Context(), Config{URL: url})
		for _, err := range []error{serveErr, dialErr} {
			wantError(t, err, server.Addr, want)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the password is in %q", err)
			}
		}
	}
}

func TestDialSaysWhereRedisIsMissing(t *testing.T) {
	t.Parallel()
	addr := testserver.FreeAddr(t)
	_, err := Dial(t.Context(), Config{URL: "redis://" + addr, WorkerWait: time.Second})
	wantError(t, err, "cannot use Redis at "+addr, "refused")
}
