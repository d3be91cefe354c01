package monitor

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

func TestPages(t *testing.T) {
	m := New(3, func() cache.Stats { return cache.Stats{ShardLoads: 7, ShardDownloads: 5, ShardsHeld: 2} })
	ready := false
	pages := m.Pages(func() bool { return ready })
	get := func(path string) *httptest.ResponseRecorder {
		response := httptest.NewRecorder()
		pages.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		return response
	}
	if health, readiness := get("/healthz").Code, get("/readyz").Code; health != 200 || readiness != 503 {
		t.Errorf("without a lease: health %d, readiness %d", health, readiness)
	}
	if ready = true; get("/readyz").Code != 200 {
		t.Error("not ready with a lease")
	}

	handle := m.Count(func(ctx context.Context, task executor.Task) ([]byte, error) {
		if task.Kind == "bad" {
			panic("out of range")
		}
		return nil, ctx.Err()
	})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = handle(t.Context(), executor.Task{Kind: "tile"})
	_, _ = handle(cancelled, executor.Task{Kind: "tile"})
	_, _ = handle(t.Context(), executor.Task{Kind: "bad"})
	page := get("/metrics").Body.String()
	for _, want := range []string{
		`tasks_total{kind="tile",outcome="done"} 1`, `tasks_total{kind="tile",outcome="stopped"} 1`,
		`tasks_total{kind="bad",outcome="failed"} 1`, `task_seconds_count{kind="tile"} 1`,
		"tasks_running 0", "threads 3", "ready 1", "shard_loads_total 7", "shard_downloads_total 5", "shards_held 2",
	} {
		if !strings.Contains(page, "\nembaudit_worker_"+want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}

	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "reference", "metrics.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`# TYPE (embaudit_\w+)`).FindAllStringSubmatch(page, -1) {
		if !strings.Contains(string(manual), "`"+match[1]) {
			t.Errorf("docs/reference/metrics.md lacks %s", match[1])
		}
	}
}
