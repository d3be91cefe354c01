package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline/result"
)

// soakScenarios has a random schedule of faults for each seed in EMBAUDIT_SOAK, such as 1-50.
func soakScenarios(t *testing.T) (scenarios []scenario) {
	var first, last uint64
	if _, err := fmt.Sscanf(cmp.Or(os.Getenv("EMBAUDIT_SOAK"), "1-3"), "%d-%d", &first, &last); err != nil {
		t.Fatalf("EMBAUDIT_SOAK must be a range of seeds, such as 1-50: %v", err)
	}
	for seed := first; seed <= last; seed++ {
		scenarios = append(scenarios, scenario{fmt.Sprint("soak ", seed), func(s *site) {
			(&soak{site: s, random: rand.New(rand.NewPCG(seed, 0)), links: map[*daemon]*link{}}).run()
		}})
	}
	return scenarios
}

// soakBucket has a night with every step: a new kind against a baseline, the search by cells, a failing slice, names and concepts.
func soakBucket(t *testing.T) *bucket {
	b := emptyBucket(t)
	values, kinds := testenv.Blobs(1, 2*siteRows, siteDims, 8)
	earlier := filepath.Join(t.TempDir(), "earlier")
	data := testenv.WriteNPY(t, earlier+".npy", values[siteRows*siteDims:], siteDims)
	startDaemon(t, "producer", nil, "run", "--data", data, "--out", earlier, "--set", "summary=false").awaitExit(0)

	answers := "id,label,prediction,split,user,preview\n"
	for row, kind := range kinds[:siteRows] {
		predicted := kind
		if kind == 3 && row%5 > 0 || row%19 == 0 {
			predicted++
		}
		if row%30 == 7 {
			values[row*siteDims] += 50
		}
		answers += fmt.Sprintf("r%d,%d,%d,%d,u%d,about kind%d\n", row, kind%2, predicted%2, row/1500, row/2, kind)
	}
	copy(values[(siteRows-10)*siteDims:siteRows*siteDims], values)
	testenv.WriteNPY(t, b.file(t, "rows.npy"), values[:siteRows*siteDims], siteDims)
	testenv.WriteFile(t, b.file(t, "answers.csv"), answers)
	testenv.WriteNPY(t, b.file(t, "concepts.npy"), values[siteDims:4*siteDims], siteDims)
	testenv.WriteNPY(t, b.file(t, "classes.npy"), values[4*siteDims:5*siteDims], siteDims)
	b.publish(t, `
data: {path: IN/rows.npy, metadata: IN/answers.csv, segment: user, shard_rows: 200}
baseline: `+earlier+`
summary: {prototypes: 12, criticisms: 4, means: nystrom, landmarks: 64}
importance: {concepts: {path: IN/concepts.npy}, classes: {path: IN/classes.npy}, max_steps: 20, repeats: 1}
`)
	if r, err := result.Parse(b.want); err != nil || !r.Drift.Detected || len(r.Errors.Slices) == 0 || len(r.Importance) == 0 {
		t.Fatalf("the night has too little in it: %s, %v", b.want, err)
	}
	return b
}

// A soak is one audit under a series of faults. Most of them last, so they add up.
// Each that costs a worker brings a sound one, so the audit must end well.
type soak struct {
	*site
	random *rand.Rand
	links  map[*daemon]*link
	live   *daemon // the producer
}

// mishaps each strike while a worker is held at the start of a task.
var mishaps = []struct {
	name   string
	strike func(s *soak, held *daemon)
}{
	{"a worker dies", func(s *soak, w *daemon) { w.kill(); s.hire(nil) }},
	{"a worker drains", func(s *soak, w *daemon) { w.signal(syscall.SIGTERM); s.hire(nil) }},
	{"a worker freezes", func(s *soak, w *daemon) {
		w.signal(syscall.SIGSTOP)
		time.AfterFunc(s.upTo(10*time.Second), func() { w.signal(syscall.SIGCONT) })
		s.hire(nil)
	}},
	{"a link trickles", func(s *soak, w *daemon) { s.links[w].set(trickle); s.hire(nil) }},
	{"a link is throttled", func(s *soak, w *daemon) { s.links[w].set(throttle()) }},
	{"a worker loses its rights", func(s *soak, w *daemon) {
		s.links[w].set(refuse(func(*http.Request) bool { return true }))
		s.hire(nil)
	}},
	{"a worker joins with a wrong secret", func(s *soak, _ *daemon) { s.hire(nil, wrongSecret) }},
	{"a worker joins that misses shards", func(s *soak, _ *daemon) { s.hire(hideShards) }},
	{"Redis is away", func(s *soak, _ *daemon) { s.cut(s.toRedis) }},
	{"Redis restarts empty", func(s *soak, _ *daemon) { s.redis.RestartEmpty() }},
	{"tasks come twice", func(s *soak, _ *daemon) { s.tap.Twice.Store(true) }},
	{"S3 is away", func(s *soak, _ *daemon) { s.cut(s.toS3) }},
	{"scratch is damaged", func(s *soak, _ *daemon) { s.spoilScratch() }},
	{"the producer dies", func(s *soak, _ *daemon) { s.rerunAfter(syscall.SIGKILL) }},
	{"the producer is stopped", func(s *soak, _ *daemon) { s.rerunAfter(syscall.SIGTERM) }},
}

func (s *soak) run() {
	const faults, widestGap = 6, 110 // in starts of tasks, of which an audit has over 350
	next := func() *breakpoint {
		return s.tap.set(&breakpoint{nth: 1 + s.random.IntN(widestGap), matches: func(sentTask) bool { return true }})
	}
	s.hire(nil)
	s.hire(nil)
	b, struck := next(), 0
	s.live = s.producer("run")
	for w := s.heldOrEnded(b, s.live); w != nil; w = s.heldOrEnded(b, s.live) {
		hit, mishap := b, mishaps[s.random.IntN(len(mishaps))]
		s.Logf("at a task of kind %s, %s", hit.kind, mishap.name)
		mishap.strike(s, w)
		if struck++; struck == faults {
			hit.release()
			break
		}
		b = next()
		hit.release()
	}
	if s.live.awaitExit(0); struck < 3 {
		s.Errorf("only %d faults struck", struck)
	}

	// A sick worker may write after the run has tidied up, which is what `clean` is for.
	for _, w := range s.workers {
		w.kill()
	}
	s.producer("clean").awaitExit(0)
	s.finish(s.live)
}

func (s *soak) hire(f fault, env ...string) {
	link := s.newLink().set(f)
	s.links[s.with(slices.Concat(link.env, env)...).addWorkers(1)[0]] = link
}

func (s *soak) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(limit)))
}

func (s *soak) cut(proxy *testserver.Proxy) {
	proxy.Cut()
	time.AfterFunc(s.upTo(7*time.Second), proxy.Restore)
}

func (s *soak) rerunAfter(signal syscall.Signal) {
	s.live.signal(signal)
	<-s.live.exited
	s.live = s.producer("run")
}

// spoilScratch changes or deletes a few of the stages' outputs.
func (s *soak) spoilScratch() {
	keys := slices.DeleteFunc(s.scratch(), func(key string) bool { return !strings.Contains(key, "/scratch/") })
	random := rand.New(rand.NewPCG(s.random.Uint64(), 0)) // the schedule must not depend on how many there are
	random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	for _, key := range keys[:min(len(keys), 4)] {
		if random.IntN(2) == 0 {
			s.bucket.upload(s, testenv.WriteFile(s, filepath.Join(s.TempDir(), "spoilt"), scramble(s.bucket.read(s, key))), key)
		} else if err := s.bucket.Client.RemoveObject(s.Context(), testserver.Bucket, key, minio.RemoveObjectOptions{}); err != nil {
			s.Fatal(err)
		}
	}
}

// throttle answers every third request with 503.
func throttle() fault {
	var requests atomic.Int32
	return answer(http.StatusServiceUnavailable, "SlowDown", func(*http.Request) bool { return requests.Add(1)%3 == 0 })
}
