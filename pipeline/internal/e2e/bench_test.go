package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

// BenchmarkClusterRecovery measures from a worker's death until another starts
// its task. The target is 10 s.
func BenchmarkClusterRecovery(b *testing.B) {
	bucket := newBucket(b, oneTest)
	var worst time.Duration
	for b.Loop() {
		s := bucket.newSite(b)
		workers := s.addWorkers(2)
		a := s.tap.breakAtPick(10)
		p := s.producer("run")
		victim := s.heldAt(a, p)
		died := time.Now()
		victim.kill()
		a.release()
		s.finish(p)
		lost := p.awaitLog("worker lost")
		tasks := workers[1-slices.Index(workers, victim)].logged("task started")
		again := slices.IndexFunc(tasks, func(l logLine) bool { return l.Task == lost.Task && l.Time.After(lost.Time) })
		worst = max(worst, tasks[again].Time.Sub(died))
	}
	b.ReportMetric(worst.Seconds(), "s-to-resume")
	b.ReportMetric(0, "ns/op")
}

// directSite is a site with no proxies in the way.
func directSite(b *testing.B, workers int) *site {
	s := newBucket(b, oneTest).newSite(b)
	s.env = append(s.bucket.Env(), "EMBAUDIT_REDIS="+s.redis.URL())
	s.addWorkers(workers, "--log-level", "info")
	return s
}

// timeRun runs the producer on S3 and the workers, or else locally on two threads.
func timeRun(s *site, onCluster bool, args ...string) *result.Run {
	var text []byte
	if onCluster {
		s.prefix += "x" // nothing is reused, nor cached by the workers
		startDaemon(s.TB, "producer", s.env, append([]string{"run", "--out", s.out()}, args...)...).awaitExit(0)
		text = s.bucket.read(s, s.prefix+"/run.json")
	} else {
		out := s.TempDir()
		startDaemon(s.TB, "producer", nil, append([]string{"run", "--out", out, "--threads", "2"}, args...)...).awaitExit(0)
		text, _ = os.ReadFile(filepath.Join(out, "run.json"))
	}
	run, err := result.ParseRun(text)
	if err != nil {
		s.Fatal(err)
	}
	return run
}

// BenchmarkClusterRound measures what a greedy round on three workers takes
// beyond a local one, checkpoints in S3 included. The target is 25 ms.
func BenchmarkClusterRound(b *testing.B) {
	const rounds, dims = 300, 512
	s := directSite(b, 3)
	values, _ := testenv.Blobs(1, 1200, dims, 10)
	args := []string{
		"--data", testenv.WriteNPY(b, filepath.Join(b.TempDir(), "rows.npy"), values, dims),
		"--set", "data.shard_rows=100", "--set", "summary.prototypes=" + strconv.Itoa(rounds),
	}
	var extra float64
	for b.Loop() {
		extra += stageOf(timeRun(s, true, args...), "prototypes").Seconds - stageOf(timeRun(s, false, args...), "prototypes").Seconds
	}
	b.ReportMetric(1000*extra/float64(rounds*b.N), "ms-overhead/round")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkClusterFashion sets two one-thread workers against two local threads
// on all of Fashion-MNIST, ingest aside. The target is a ratio of 1.25.
func BenchmarkClusterFashion(b *testing.B) {
	s := directSite(b, 2)
	data := testenv.Fashion(b, 60000)
	seconds := func(onCluster bool) (sum float64) {
		run := timeRun(s, onCluster, "--data", data)
		b.Logf("%+v", run.Stages)
		for _, stage := range run.Stages {
			if stage.Name != "ingest" {
				sum += stage.Seconds
			}
		}
		return sum
	}
	var local, cluster float64
	for b.Loop() {
		local += seconds(false)
		cluster += seconds(true)
	}
	b.ReportMetric(local/float64(b.N), "s-local")
	b.ReportMetric(cluster/local, "cluster/local")
	b.ReportMetric(0, "ns/op")
}
