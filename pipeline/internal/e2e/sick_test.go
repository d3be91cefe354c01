package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
)

const wrongSecret = "AWS_SECRET_ACCESS_KEY=not-the-secret"

func nameOf(worker *daemon) string { return worker.awaitLog("serving tasks").Worker }

func (s *site) wantAside(run *result.Run, worker *daemon, phrase string) {
	s.Helper()
	if !slices.ContainsFunc(run.SetAside, func(w result.SetAside) bool { return w.Worker == nameOf(worker) && strings.Contains(w.Reason, phrase) }) {
		s.Errorf("run.json has %+v set aside, want %s with %q", run.SetAside, nameOf(worker), phrase)
	}
}

// workerWithAWrongSecret joins in the rounds, where a task stays with its worker.
func workerWithAWrongSecret(s *site) {
	s.addWorkers(2)
	b := s.tap.breakAtPick(5)
	p := s.producer("run")
	s.heldAt(b, p)
	sick := s.with(wrongSecret).addWorkers(1)[0]
	b.release()
	s.wantAside(s.finish(p), sick, "403")
	if failed := sick.logged("task failed"); len(failed) != 1 || strings.Contains(p.output(), "not-the-secret") {
		s.Errorf("it failed %d tasks, want 1, or the log has its secret", len(failed))
	}
}

func allWorkersRefused(s *site) {
	workers := s.with(wrongSecret).addWorkers(2)
	s.producer("run").awaitExit(2, "no worker is fit", "403", nameOf(workers[0]), nameOf(workers[1]))
}

// workerWithoutTheMount names work by a path that leads elsewhere in one process.
func workerWithoutTheMount(s *site) {
	if runtime.GOOS != "linux" {
		s.Skip("needs /proc")
	}
	shared, own := s.TempDir(), s.TempDir()
	start := func(dir, binary string, args ...string) *daemon {
		return startDaemonIn(s.TB, dir, binary, s.env, args...)
	}
	args := []string{"run", s.bucket.specFor(s.TB, s.bucket.local), "--out", "/proc/self/cwd/out"}
	sound := start(shared, "worker")
	s.workers[nameOf(sound)] = sound
	b := s.tap.breakAtPick(5)
	p := start(shared, "producer", args...)
	s.heldAt(b, p)
	sound.kill()
	b.release()
	p.signal(syscall.SIGTERM)
	p.awaitExit(1)

	blind := start(own, "worker")
	nameOf(blind)
	start(shared, "producer", args...).awaitExit(2, "every process must reach the same `work`")
	nameOf(start(shared, "worker"))
	start(shared, "producer", args...).awaitExit(0)

	got, _ := os.ReadFile(filepath.Join(shared, "out", "result.json"))
	data, _ := os.ReadFile(filepath.Join(shared, "out", "run.json"))
	run, err := result.ParseRun(data)
	if err != nil || !bytes.Equal(got, s.want) {
		s.Fatalf("result.json differs from the local one: %v", err)
	}
	s.wantAside(run, blind, "does not see")
	if left, _ := os.ReadDir(own); len(left) > 0 || stageOf(run, "tiles").Reused != stageOf(run, "tiles").Units {
		s.Errorf("the worker wrote %v on its own disk, or scratch was lost: %+v", left, run.Stages)
	}
}

// workerWithAStaleView misses shards that are there, which must not count as damage.
func workerWithAStaleView(s *site) {
	s.addWorkers(1)
	b := s.tap.breakAtPick(5)
	p := s.producer("run")
	s.heldAt(b, p)
	stale := s.with(s.newLink().set(hideShards).env...).addWorkers(1)[0]
	b.release()
	if s.wantAside(s.finish(p), stale, "does not see"); len(p.logged("building the scratch again")) > 0 {
		s.Error("sound scratch was built again")
	}
}

// tricklingWorker is at first the only one, so that the stall lasts until `status` has shown it.
func tricklingWorker(s *site) {
	link := s.newLink()
	first := s.addWorkers(1)[0]
	b := s.tap.breakAtPick(5)
	p := s.producer("run")
	s.heldAt(b, p)
	sick := s.with(link.set(trickle).env...).addWorkers(1)[0]
	first.kill()
	b.release()

	p.awaitLog("a task is making no progress")
	eventually(s, "status to name the slow task", func() bool {
		command := s.producer("status", "--json")
		command.awaitExit(0)
		var status pipeline.RunStatus
		return json.Unmarshal(command.stdout.Bytes(), &status) == nil &&
			slices.ContainsFunc(status.Slow, func(t result.SlowTask) bool { return t.Worker == nameOf(sick) && strings.Contains(t.Task, "pick") })
	})
	s.addWorkers(1)
	s.wantAside(s.finish(p), sick, "no progress")
}

func mixedCPUPaths(s *site) {
	first := s.with("EMBAUDIT_SIMD=generic").addWorkers(1)[0]
	b := s.tap.breakAt("tile", 5)
	p := s.producer("run")
	s.heldAt(b, p)
	first.kill()
	b.release()
	p.signal(syscall.SIGTERM)
	p.awaitExit(1)

	s.addWorkers(1)
	rerun := s.producer("run")
	rerun.awaitExit(0)
	run, err := result.ParseRun(s.bucket.read(s, s.prefix+"/run.json"))
	if err != nil {
		s.Fatal(err)
	}
	if run.Workers[0].CPUPath == "generic" {
		s.Skip("this CPU has only one path")
	}
	if len(run.CPUPaths) != 2 || !slices.Contains(run.CPUPaths, "generic") {
		s.Errorf("run.json lists the CPU paths %v", run.CPUPaths)
	}
	p.awaitLog("this audit mixes CPU paths")
	rerun.awaitLog("this audit mixes CPU paths")
}
