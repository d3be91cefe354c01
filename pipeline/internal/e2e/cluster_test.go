package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

type scenario struct {
	name string
	run  func(*site)
}

// TestCluster runs the real binaries against real servers. Each scenario that
// ends in site.finish must give the same result.json as a local run.
func TestCluster(t *testing.T) {
	testenv.Slow(t)
	// They mostly wait, so more run at once than t.Parallel would allow.
	var group errgroup.Group
	group.SetLimit(6)
	start := func(b *bucket, scenarios []scenario) {
		for _, scenario := range scenarios {
			group.Go(func() error {
				t.Run(scenario.name, func(t *testing.T) { scenario.run(b.newSite(t)) })
				return nil
			})
		}
	}
	start(newBucket(t, everyTest), []scenario{ // the longest first
		{"worker killed in every stage", killWorkerInEveryStage},
		{"every task twice", deliverTwice},
		{"one worker", oneWorker},
	})
	start(soakBucket(t), soakScenarios(t))
	start(newBucket(t, oneTest), []scenario{
		{"worker killed in every Nystrom stage", killWorkerInNystromStages},
		{"worker killed in every per_label stage", killWorkerInPerLabelStages},
		{"producer killed and rerun", killProducer},
		{"producer killed in ingest", killProducerInIngest},
		{"worker whose link trickles", tricklingWorker},
		{"slow worker", slowWorker},
		{"producer frozen at its last write", freezeAtTheLastWrite},
		{"worker without the mount", workerWithoutTheMount},
		{"producer frozen and replaced", freezeProducer},
		{"Redis away", cutRedis},
		{"S3 away", cutS3},
		{"worker frozen and woken", freezeWorker},
		{"Redis restarted empty", wipeRedis},
		{"damaged cache", damageCache},
		{"damaged shard", damageShard},
		{"each shard loaded once", countShardLoads},
		{"worker with a wrong secret", workerWithAWrongSecret},
		{"all workers refused", allWorkersRefused},
		{"worker that misses shards", workerWithAStaleView},
		{"mixed CPU paths", mixedCPUPaths},
		{"last write refused", refusedLastWrite},
		{"ingest refused", refusedIngest},
		{"store that ignores conditions", storeThatIgnoresConditions},
		{"bad rows", badRows},
		{"input that only the producer reaches", inputOnlyAtProducer},
		{"drift from a baseline", driftOnWorkers},
		{"errors on workers", errorsOnWorkers},
		{"polish and given rows", labellingOnWorkers},
		{"three workers", threeWorkers},
		{"two audits", twoAudits},
		{"two producers", twoProducers},
		{"drain", drainWorker},
		{"cancel", cancelRun},
		{"worker too small", smallWorker},
		{"no worker", noWorker},
		{"shared folder and secured Redis", sharedFolder},
	})
	_ = group.Wait()
}

func oneWorker(s *site) {
	p := s.producer("run")
	p.awaitLog("no worker is alive")
	s.addWorkers(1)
	if run := s.finish(p); len(run.Workers) != 1 || s.workers[run.Workers[0].Name] == nil {
		s.Errorf("run.json lists the workers %v", run.Workers)
	}
}

func threeWorkers(s *site) {
	s.summarise(siteRows, siteDims, siteRows/siteShards, "prototypes: 30, criticisms: 10") // a hold-out would add shards
	workers := s.addWorkers(3)
	last := s.tap.breakAtPick(sitePicks)
	p := s.producer("run")
	s.heldAt(last, p)
	for _, w := range workers { // the tiles had them load others too
		if held := w.metric("shards_held"); held != siteShards/3 {
			s.Errorf("in the last round a worker holds %d of %d shards", held, siteShards)
		}
	}
	last.release()
	if run := s.finish(p); len(run.Workers) != 3 {
		s.Errorf("run.json lists the workers %v", run.Workers)
	}
}

// countShardLoads leaves all greedy rounds to three workers with empty caches.
func countShardLoads(s *site) {
	first, last := s.tap.breakAtPick(1), s.tap.breakAtPick(sitePicks)
	s.addWorkers(1)
	p := s.producer("run")
	tiler := s.heldAt(first, p)
	workers := s.addWorkers(3)
	tiler.kill()
	first.release()
	s.heldAt(last, p)
	for _, w := range workers {
		rounds := w.metric(`tasks_total{kind="gain",outcome="done"}`)
		loads, downloads, held := w.metric("shard_loads_total"), w.metric("shard_downloads_total"), w.metric("shards_held")
		if share := siteShards / 3; rounds < sitePicks-1 || loads != share || downloads != share || held != share {
			s.Errorf("after %d rounds: %d loads, %d downloads and %d held, want %d of each", rounds, loads, downloads, held, share)
		}
	}
	last.release()
	s.finish(p)
}

func twoAudits(s *site) {
	other := *s
	other.prefix += "-other"
	other.want = s.bucket.runLocally(s.TB, "--set", "summary.gamma=0.1")
	if bytes.Equal(s.want, other.want) {
		s.Fatal("the two audits do not differ")
	}
	p, q := s.producer("run"), other.producer("run", "--set", "summary.gamma=0.1")
	p.awaitLog("no worker is alive")
	q.awaitLog("no worker is alive")
	workers := s.addWorkers(2)
	q.awaitExit(0)
	s.finish(p)
	other.finish(q)

	turns := 0
	tasks := workers[0].logged("task started")
	for i := 1; i < len(tasks); i++ {
		if tasks[i].Run != tasks[i-1].Run {
			turns++
		}
	}
	if turns < 10 {
		s.Errorf("a worker changed between the audits only %d times in %d tasks", turns, len(tasks))
	}
}

func twoProducers(s *site) {
	s.addWorkers(2)
	a := s.tap.breakAt("tile", 20)
	p := s.producer("run")
	s.heldAt(a, p)
	s.producer("run", "--set", "summary.prototypes=5").awaitExit(1, "another producer")
	a.release()
	s.finish(p)
}

func drainWorker(s *site) {
	cache := s.TempDir()
	s.addWorkers(1, "--cache-dir", cache, "--drain-timeout", patience.String())
	a := s.tap.breakAt("tile", 20)
	p := s.producer("run")
	w := s.heldAt(a, p)
	if status, _ := w.get("/readyz"); status != http.StatusOK {
		s.Errorf("/readyz answers %d at work", status)
	}
	w.signal(syscall.SIGTERM)
	w.awaitLog("draining")
	ready, _ := w.get("/readyz")
	if healthy, _ := w.get("/healthz"); ready != http.StatusServiceUnavailable || healthy != http.StatusOK {
		s.Errorf("while draining, /readyz answers %d and /healthz %d", ready, healthy)
	}
	a.release()
	w.awaitExit(0)
	if tiles := slices.DeleteFunc(w.logged("task done"), func(l logLine) bool { return l.Kind != "tile" }); len(tiles) != 20 {
		s.Errorf("it did %d tiles, want the 20 that it had taken", len(tiles))
	}
	if left, _ := os.ReadDir(cache); len(left) > 0 {
		s.Errorf("it left %v in its cache folder", left)
	}
	s.addWorkers(1)
	s.finish(p)
	if lost := p.logged("worker lost"); len(lost) > 0 {
		s.Errorf("a drained worker was taken for lost: %v", lost)
	}
}

func cancelRun(s *site) {
	s.addWorkers(2)
	a := s.tap.breakAtPick(20)
	p := s.producer("run")
	s.heldAt(a, p)
	s.producer("cancel").awaitExit(0)
	p.awaitExit(1, "cancelled")
	a.release()
	if keys := s.runKeys(); len(keys) > 0 {
		s.Errorf("keys left in Redis: %v", keys)
	}
	s.finish(s.producer("run"))
}

func noWorker(s *site) {
	s.addWorkers(1, "--namespace", "elsewhere")
	s.producer("run", "--worker-wait", "3s").awaitExit(1, "no worker is alive", `no worker in namespace \"default\" for 3s`)
}

// smallWorker has too little memory for a late stage, which must not take until then to show.
func smallWorker(s *site) {
	s.addWorkers(1, "--memory", "128MiB")
	values, _ := testenv.Blobs(1, 20_000, siteDims, 5)
	data := testenv.WriteNPY(s, filepath.Join(s.TempDir(), "rows.npy"), values, siteDims)
	p := startDaemon(s.TB, "producer", s.env, "run", "--data", data, "--out", s.out(), "--set", "summary.means=nystrom", "--set", "summary.landmarks=8192")
	p.awaitExit(2, "a worker's --memory", "summary.landmarks")
	if done := s.loggedByWorkers("task done"); done > 0 {
		s.Errorf("the worker did %d tasks first", done)
	}
}

func sharedFolder(s *site) {
	if runtime.GOOS != "linux" {
		s.Skip("SSL_CERT_FILE has no effect here")
	}
	const password = "open/sesame"
	redis := testserver.StartRedis(s.TB, testserver.Options{TLS: true, User: "auditor", Password: password})
	s.env = []string{"EMBAUDIT_REDIS=" + redis.URL(), "SSL_CERT_FILE=" + redis.CAFile}
	workers := s.addWorkers(2)

	// Relative paths are the producer's, and mean nothing to a worker.
	out := filepath.Join(s.TempDir(), "out")
	here, _ := os.Getwd()
	relative, _ := filepath.Rel(here, out)
	p := startDaemon(s.TB, "producer", s.env, "run", s.bucket.specFor(s.TB, s.bucket.local), "--out", relative)
	p.awaitExit(0)
	if got, err := os.ReadFile(filepath.Join(out, "result.json")); err != nil || !bytes.Equal(got, s.want) {
		s.Errorf("result.json differs from the local one: %v", err)
	}
	run, _ := os.ReadFile(filepath.Join(out, "run.json"))
	if text := fmt.Sprint(p.output(), workers[0].output(), string(run)); strings.Contains(text, "sesame") {
		s.Errorf("the password is in a log or in run.json:\n%s", text)
	}
	if workers[0].metric("tasks_total") == 0 {
		s.Error("a worker did no task")
	}
}

func TestClusterWorkerRefusesWrongFlags(t *testing.T) {
	redis := "redis://" + testserver.FreeAddr(t)
	file := testenv.WriteFile(t, filepath.Join(t.TempDir(), "file"), "")
	for phrase, args := range map[string][]string{
		"--redis is required": {},
		"must look like":      {"--redis", "127.0.0.1:6379"},
		"namespace":           {"--redis", redis, "--namespace", "a b"},
		"--threads":           {"--redis", redis, "--threads", "-1"},
		"--memory":            {"--redis", redis, "--memory", "1MB"},
		"--drain-timeout":     {"--redis", redis, "--drain-timeout", "-1s"},
		"--listen":            {"--redis", redis, "--listen", "9090"},
		"--cache-dir":         {"--redis", redis, "--cache-dir", file},
	} {
		startDaemon(t, "worker", []string{"EMBAUDIT_REDIS="}, args...).awaitExit(2, phrase)
	}
}

func TestClusterWorkerWaitsForRedis(t *testing.T) {
	w := startDaemon(t, "worker", nil, "--redis", "redis://"+testserver.FreeAddr(t), "--listen", "127.0.0.1:0")
	w.awaitLog("Redis is away")
	ready, _ := w.get("/readyz")
	if healthy, _ := w.get("/healthz"); ready != http.StatusServiceUnavailable || healthy != http.StatusOK {
		t.Errorf("/readyz answers %d and /healthz %d", ready, healthy)
	}
	w.signal(syscall.SIGTERM)
	w.awaitExit(0)
}
