package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline/result"
)

const outage = 10 * time.Second

// replace kills the worker that a breakpoint holds, starts another in its place,
// and checks that the producer missed the task.
func replace(s *site, p, w *daemon, b *breakpoint) {
	name := w.awaitLog("serving tasks").Worker
	w.kill()
	b.release()
	s.addWorkers(1)
	eventually(s, "the loss of a task of kind "+b.kind, func() bool {
		// An idle worker may have taken the task before the lease ran out.
		return slices.ContainsFunc(append(p.logged("worker lost"), p.logged("task is overdue")...), func(l logLine) bool { return l.Worker == name && l.Kind == b.kind })
	})
}

// killAt replaces the worker that each breakpoint in turn holds.
func killAt(s *site, breakpoints []*breakpoint, args ...string) {
	s.addWorkers(2)
	s.tap.set(breakpoints[0])
	p := s.producer("run", args...)
	for i, b := range breakpoints {
		w := s.heldAt(b, p)
		if i+1 < len(breakpoints) {
			s.tap.set(breakpoints[i+1])
		}
		replace(s, p, w, b)
	}
	s.finish(p)
}

// killWorkerInEveryStage kills one in each kind of task as it turns up, so that
// it covers a new kind unasked.
func killWorkerInEveryStage(s *site) {
	// The start of each kind to strike at, if not the first. Two workers start each
	// round, so these gains are of a prototype and of a criticism.
	targets := map[string][]int{"ingest": {5}, "tile": {20}, "means": {2}, "gain": {24, 70}}
	starts, killed := map[string]int{}, map[string]int{}
	next := func() *breakpoint {
		return s.tap.set(&breakpoint{nth: 1, matches: func(task sentTask) bool {
			if targets[task.kind] == nil {
				targets[task.kind] = []int{1}
			}
			starts[task.kind]++
			left := targets[task.kind]
			if len(left) == 0 || starts[task.kind] < left[0] {
				return false
			}
			targets[task.kind] = left[1:]
			return true
		}})
	}
	s.addWorkers(2)
	b, p := next(), s.producer("run")
	for w := s.heldOrEnded(b, p); w != nil; w = s.heldOrEnded(b, p) {
		hit := b
		b = next()
		replace(s, p, w, hit)
		killed[hit.kind]++
	}
	s.finish(p)
	for task := range s.tap.startsByTask() {
		if killed[task.kind] == 0 || killed["gain"] != 2 {
			s.Fatalf("there were tasks of kind %q, and workers were killed in %v", task.kind, killed)
		}
	}
}

func killWorkerInNystromStages(s *site) {
	s.summarise(siteRows, 32, siteRows/siteShards, "prototypes: 30, criticisms: 10, means: nystrom, landmarks: 64")
	if r, err := result.Parse(s.want); err != nil || r.Summary.Nystrom.Compact != compact.Pays(32) {
		s.Fatalf("the audit does not use the compact copy: %v", err)
	}
	killAt(s, []*breakpoint{
		at("survey", "", 1), at("regions", "", 2), at("centres", "", 1), at("probes", "", 1), at("send", "", 2), at("bucket", "", 1), at("merge", "", 1),
		at("probe", "", 1), at("fit", "", 1), at("means", "", 2),
		at("shortlist", "", 1), at("probe", "", 1), // the second refines the picks
	})
}

func killWorkerInPerLabelStages(s *site) {
	args := []string{"--set", "summary.per_label=true"}
	s.want = s.bucket.runLocally(s.TB, args...)
	killAt(s, []*breakpoint{at("labels", "", 1), at("scatter", "", 1), at("group", "", 1), at("route", "", 1), at("ungroup", "", 2)}, args...)
}

// slowWorker has a worker take its share of the shards, and then wait long for every request.
func slowWorker(s *site) {
	s.addWorkers(2)
	s.meter = testserver.NewMeter(s, s.bucket.Addr, testserver.Network{})
	slow, network := s.addWorkers(1)[0], s.meter
	s.meter = nil
	tiles, last := s.tap.breakAt("tile", 1), s.tap.breakAtPick(1)
	p := s.producer("run")
	s.heldAt(tiles, p)
	network.SetLatency(patience)
	tiles.release()

	s.heldAt(last, p) // so the tiles and the means are done
	name := slow.awaitLog("serving tasks").Worker
	if !slices.ContainsFunc(p.logged("task is overdue"), func(l logLine) bool { return l.Worker == name }) {
		s.Error("no task of the slow worker was taken over")
	}
	slow.awaitLog("task stopped")
	network.SetLatency(0)
	last.release()
	s.finish(p)
	if lost := p.logged("worker lost"); len(lost) > 0 {
		s.Errorf("a live worker was taken for lost: %v", lost)
	}
}

// freezeWorker wakes a worker in a later round, after another has taken its slot.
func freezeWorker(s *site) {
	s.addWorkers(2)
	early, late := s.tap.breakAtPick(10), s.tap.breakAtPick(30)
	p := s.producer("run")
	sleeper := s.heldAt(early, p)
	sleeper.signal(syscall.SIGSTOP)
	early.release()
	p.awaitLog("worker lost")
	s.heldAt(late, p)
	s.addWorkers(1)
	before := len(sleeper.logged("task done"))
	sleeper.signal(syscall.SIGCONT)
	eventually(s, "the sleeper to find another slot", func() bool { return len(sleeper.logged("serving tasks")) == 2 })
	late.release()
	s.finish(p)
	if after := len(sleeper.logged("task done")); after < before+2 {
		s.Error("the woken worker did no new task")
	}
}

func killProducer(s *site) {
	s.addWorkers(2)
	a := s.tap.breakAtPick(20)
	p := s.producer("run")
	s.heldAt(a, p)
	p.kill()
	a.release()
	run := s.finish(s.producer("run"))
	tiles, picks := stageOf(run, "tiles"), stageOf(run, "prototypes")
	if !run.Resumed || tiles.Reused != tiles.Units || picks.Reused == 0 || picks.Reused == picks.Units {
		s.Errorf("the rerun did not take up in the middle of the prototypes: %+v", run.Stages)
	}
}

// freezeProducer wakes a producer with other settings while its successor works.
func freezeProducer(s *site) {
	s.addWorkers(2)
	early, late := s.tap.breakAt("tile", 20), s.tap.breakAtPick(20)
	old := s.producer("run", "--set", "summary.gamma=0.1")
	s.heldAt(early, old)
	old.signal(syscall.SIGSTOP)
	early.release()
	p := s.producer("run")
	s.heldAt(late, p)
	old.signal(syscall.SIGCONT)
	old.awaitExit(1, "another producer")
	late.release()
	s.finish(p)
}

func wipeRedis(s *site) {
	s.addWorkers(2)
	breakpoints := []*breakpoint{s.tap.breakAt("tile", 20), s.tap.breakAtPick(20)}
	p := s.producer("run")
	for i, a := range breakpoints {
		s.heldAt(a, p)
		s.redis.RestartEmpty()
		a.release()
		eventually(s, "the producer to miss its keys", func() bool { return len(p.logged("Redis has lost")) > i })
	}
	s.finish(p)
}

func cutRedis(s *site) {
	workers := s.addWorkers(2)
	a := s.tap.breakAtPick(20)
	p := s.producer("run")
	s.heldAt(a, p)
	s.toRedis.Cut()
	a.release()
	time.Sleep(outage)
	for _, d := range append(workers, p) {
		d.awaitLog("Redis is away")
	}
	s.toRedis.Restore()
	s.finish(p)
	if lost := p.logged("worker lost"); len(lost) > 0 {
		s.Errorf("a live worker was taken for lost: %v", lost)
	}
}

func cutS3(s *site) {
	s.addWorkers(2)
	a := s.tap.breakAt("tile", 20)
	p := s.producer("run")
	w := s.heldAt(a, p)
	s.toS3.Cut()
	done := len(w.logged("task done"))
	a.release()
	time.Sleep(outage)
	if len(w.logged("task done")) > done+1 { // a line may have been on its way
		s.Error("the worker did not need S3")
	}
	s.toS3.Restore()
	s.finish(p)
}

func deliverTwice(s *site) {
	s.tap.Twice.Store(true)
	s.addWorkers(2, "--threads", "2") // so that the copies also run side by side
	s.finish(s.producer("run"))

	starts, once := s.tap.startsByTask(), 0
	for _, n := range starts {
		if n < 2 {
			once++
		}
	}
	if once > 4 { // the run may end before the copies of its last tasks start
		s.Errorf("%d of %d tasks started only once", once, len(starts))
	}
}

// scramble changes the middle half of data.
func scramble(data []byte) string {
	for i := len(data) / 4; i < len(data)*3/4; i++ {
		data[i] ^= 0x10
	}
	return string(data)
}

// damageCache gives a worker too little memory to hold its shards, so that every
// round reads some, and their state, from its cache folder.
func damageCache(s *site) {
	const shards = 15
	s.summarise(shards*10_000, 64, 10_000, "prototypes: 10, criticisms: 2, means: nystrom, landmarks: 32", "findings: false") // the search needs more memory
	cache := s.TempDir()
	s.addWorkers(1, "--memory", "80MiB", "--cache-dir", cache)
	a := s.tap.breakAtPick(5)
	p := s.producer("run")
	w := s.heldAt(a, p)
	before := w.metric("shard_downloads_total")
	files, _ := filepath.Glob(filepath.Join(cache, "*", "*"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			s.Fatal(err)
		}
		testenv.WriteFile(s, file, scramble(data))
	}
	a.release()
	s.finish(p)
	if after := w.metric("shard_downloads_total"); before != 0 || after == 0 || after > shards {
		s.Errorf("%d downloads before %d files were damaged and %d after, want none and then each streamed shard once", before, len(files), after)
	}
}

func damageShard(s *site) {
	s.addWorkers(1)
	a := s.tap.breakAt("gather", 1) // the first task to read a shard
	p := s.producer("run")
	maker := s.heldAt(a, p)
	shards := slices.DeleteFunc(s.scratch(), func(key string) bool { return !isShard(key) })
	key := shards[siteShards/2]
	s.bucket.upload(s, testenv.WriteFile(s, filepath.Join(s.TempDir(), "shard"), scramble(s.bucket.read(s, key))), key)
	s.addWorkers(1)
	maker.kill() // it has a sound copy
	a.release()
	s.finish(p)
	p.awaitExit(0, "building the scratch again", key)
}
