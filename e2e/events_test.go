package e2e

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

type event = map[string]any

// events runs the producer and returns its events, without the times and levels.
func (s shell) events(code int, args string) (list []event) {
	s.t.Helper()
	_, stderr := s.producer(code, strings.Fields("--log-format events "+args)...)
	for line := range strings.Lines(stderr) {
		var e event
		if err := json.Unmarshal([]byte(line), &e); err != nil || e["event"] == nil || e["msg"] == nil {
			s.t.Fatalf("%q is no event: %v", line, err)
		}
		delete(e, "time")
		delete(e, "level")
		list = append(list, e)
	}
	return list
}

func TestEventsFollowEachStageToItsEnd(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.blobs("x.npy", 300, 8)
	events, last := s.events(0, "run --data x.npy --out out --log-level error"), map[any]any{}
	for _, e := range events[:len(events)-1] {
		if e["event"] != "progress" {
			t.Errorf("got %v under --log-level error", e)
		}
		last[e["stage"]] = e["done"]
	}
	_, run := s.audit("out")
	for _, stage := range run.Stages {
		if last[stage.Name] != float64(stage.Units) {
			t.Errorf("%s ended at %v of its %d units", stage.Name, last[stage.Name], stage.Units)
		}
	}
	if got, want := events[len(events)-1], (event{"event": "result", "msg": "done", "out": run.Out, "passed": true}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheLastEventSaysWhatEndedACommand(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	bad := testenv.WriteFile(t, filepath.Join(s.dir, "bad.csv"), "dim_0,dim_1\n1,2\n3,\n")
	testenv.WriteFile(t, filepath.Join(s.dir, "x.csv"), "a,b,dim_0,dim_1\n1,4,1,2\n2,6,3,5\n")
	const gate = " --set importance.concepts.columns=[a] --set importance.classes.columns=[b] --set gates.must_matter=[{\"class\":b,\"concept\":a,\"test\":global}]"
	for args, want := range map[string]event{
		"run --out out --data " + bad:                         {"kind": "input", "exit_code": 2.0, "file": bad, "row": 1.0, "line": 3.0, "column": "dim_1"},
		"run --out out --data x.csv --set summary.gamma=many": {"kind": "spec", "exit_code": 2.0, "key": "summary.gamma"},
		"run --out out --data x.csv --set summarise=no":       {"kind": "spec", "exit_code": 2.0},
		"run --memory lots":                                   {"kind": "invalid", "exit_code": 2.0},
		"show --out nowhere":                                  {"kind": "spec", "exit_code": 2.0},
		"run --out out --data x.csv" + gate:                   {"kind": "gate", "exit_code": 3.0},
	} {
		events := s.events(int(want["exit_code"].(float64)), args)
		got := events[len(events)-1]
		if want["event"], want["msg"] = "error", got["msg"]; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", args, got, want)
		}
	}
}

func TestARunStopsInGoodOrderWhenItsEventsAreNotRead(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.blobs("x.npy", 6000, 64)
	run := s.command(testenv.Binary(t, "producer"), "run", "--log-format", "events", "--data", "x.npy", "--out", "out", "--set", "summary.prototypes=5000")
	events, _ := run.StderrPipe()
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(events); lines.Scan() && !strings.Contains(lines.Text(), `"stage":"gamma"`); {
		t.Log(lines.Text())
	}
	if err := events.Close(); err != nil {
		t.Fatal(err)
	}
	if err := run.Wait(); run.ProcessState.ExitCode() != 1 {
		t.Fatalf("got %v, want exit code 1", err)
	}
	if stdout, _ := s.producer(0, "status", "--out", "out", "--json"); !strings.Contains(stdout, `"state":"interrupted"`) {
		t.Errorf("got %s", stdout)
	}
}

func TestHelpAndAdviceUseThePackagesNames(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for binary, name := range map[string]string{"producer": "embaudit", "worker": "embaudit-worker"} {
		link := filepath.Join(s.dir, name)
		if err := os.Symlink(testenv.Binary(t, binary), link); err != nil {
			t.Fatal(err)
		}
		if help, _ := s.run(0, link, "--help"); strings.Contains(help, "producer run") || strings.Count(help, "\n  "+name+" ") < 3 {
			t.Errorf("%s --help:\n%s", name, help)
		}
	}
	if _, stderr := s.run(2, "./embaudit", "show", "--out", "out"); stderr != "embaudit: there is no finished audit in out; `embaudit run` makes one\n" {
		t.Errorf("got %q", stderr)
	}
}

func TestShowPrintsAndCopiesAStoredAudit(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.blobs("x.npy", 300, 8)
	want, _ := s.producer(0, "run", "--data", "x.npy", "--out", "nights/{date}")
	s.producer(0, "run", "--data", "x.npy", "--out", "copy", "--set", "summary.prototypes=3")
	if got, _ := s.producer(0, "show", "--out", "nights/{date}", "--copy-to", "copy"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	r, run := s.audit("copy")
	s.run(0, "diff", "-r", run.Out, "copy")

	s.producer(0, "show", "--out", "copy", "--copy-to", "light", "--skip-rows")
	if _, stderr := s.producer(2, "show", "--out", "light", "--copy-to", "whole"); !strings.Contains(stderr, r.Findings.Table) {
		t.Errorf("got %q", stderr)
	}

	// The first format's fixture has neither a report nor tables.
	stdout, _ := s.producer(0, "show", "--out", filepath.Join(testenv.Root(), "pipeline/testdata/format-1"), "--copy-to", "old")
	if !strings.Contains(stdout, "\nDrift       detected (e-value 260,") {
		t.Errorf("got\n%s", stdout)
	}
	s.read("old/report.html")
	s.read("old/importance.parquet")
}
