package e2e

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

// A shell runs commands in one folder.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, env ...string) shell { return shell{t, t.TempDir(), env} }

func (s shell) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), s.env...)
	return cmd
}

// run checks the exit code, and returns what was printed.
func (s shell) run(code int, program string, args ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, log bytes.Buffer
	cmd := s.command(program, args...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		s.t.Fatalf("%s %q: %v, want exit code %d\n%s%s", program, args, err, code, &out, &log)
	}
	return out.String(), log.String()
}

func (s shell) producer(code int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	return s.run(code, testenv.Binary(s.t, "producer"), args...)
}

func (s shell) read(name string) []byte {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		s.t.Fatal(err)
	}
	return data
}

func (s shell) audit(out string) (*result.Result, *result.Run) {
	s.t.Helper()
	r, err := result.Parse(s.read(out + "/result.json"))
	if err != nil {
		s.t.Fatal(err)
	}
	run, err := result.ParseRun(s.read(out + "/run.json"))
	if err != nil {
		s.t.Fatal(err)
	}
	return r, run
}

func (s shell) blobs(name string, rows, dims int) {
	values, _ := testenv.Blobs(1, rows, dims, 4)
	testenv.WriteNPY(s.t, filepath.Join(s.dir, name), values, dims)
}

func TestAKilledRunResumesToTheSameBytes(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.blobs("x.npy", 6000, 64)
	args := []string{"run", "--data", "x.npy", "--set", "summary.prototypes=600", "--set", "data.shard_rows=1000", "--out"}
	s.producer(0, append(args, "one", "--threads", "1")...)

	victim := s.command(testenv.Binary(t, "producer"), append(args, "two", "--threads", "2")...)
	log, _ := victim.StderrPipe()
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(log); lines.Scan() && !strings.Contains(lines.Text(), "stage=prototypes"); {
		t.Log(lines.Text())
	}
	if _, err := victim.Process.Kill(), victim.Wait(); err == nil {
		t.Fatal("the run ended before it was killed")
	}

	s.producer(0, append(args, "two", "--threads", "2")...)
	if !bytes.Equal(s.read("one/result.json"), s.read("two/result.json")) {
		t.Error("the results differ")
	}
	_, run := s.audit("two")
	for _, stage := range run.Stages {
		if (stage.Name == "ingest" || stage.Name == "tiles") && stage.Reused != stage.Units {
			t.Errorf("done again: %+v", stage)
		}
	}
}

func TestMistakesExit2AndLeaveResultsWhole(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.blobs("x.npy", 50, 4)
	s.blobs("bank.npy", 2, 5)
	testenv.WriteFile(t, filepath.Join(s.dir, "names.txt"), "a\nb\n")
	s.producer(0, "run", "--data", "x.npy", "--out", "out")
	before := s.read("out/result.json")

	const run = "run --data x.npy --out out "
	bad := "run --out out --data " + filepath.Join(testenv.Root(), "storage/table/testdata/forms-bad")
	bank := "{path:\tbank.npy,names:\tnames.txt}"
	for args, want := range map[string]string{
		"frobnicate":                        "unknown command",
		"run":                               "data.path: is required",
		"run --data x.npy":                  "out: is required",
		"run x.npy --out out":               "data goes after --data",
		"run a.yaml b.yaml":                 "at most one spec",
		"run missing.yaml":                  "missing.yaml: no such file",
		"run --data missing.npy --out out":  "missing.npy",
		"run --data x.npy --out x.npy":      "x.npy",
		run + "--thread 2":                  "unknown flag: --thread",
		run + "--threads -1":                "negative",
		run + "--memory lots":               "not a size",
		run + "--log-format xml":            "text, json",
		run + "--redis host:secret@x":       "redis",
		run + "--set seed":                  "KEY=VALUE",
		run + "--set summery.gamma=1":       "nearest known one is summary",
		run + "--set summary.prototypes=51": "only 50 rows",
		run + "--set importance.concepts=" + bank + " --set importance.classes=" + bank: "5",
		bad + "/nan.parquet":      "NaN",
		bad + "/ragged_row.arrow": "length",
		bad + "/truncated.npy":    "truncated",
	} {
		stdout, stderr := s.producer(2, strings.Split(args, " ")...)
		lines := strings.SplitAfter(stderr, "producer: ")
		if message := lines[len(lines)-1]; stdout != "" || !strings.Contains(message, want) || strings.Contains(stderr, "secret") {
			t.Errorf("%s: printed %q and %q, want %q", args, stdout, stderr, want)
		}
	}
	if !bytes.Equal(s.read("out/result.json"), before) {
		t.Error("the earlier result changed")
	}
	s.producer(0, "report", "--out", "out") // which checks the audit against its digest
}

func TestFlagsComeBeforeVariables(t *testing.T) {
	t.Parallel()
	s := newShell(t, "EMBAUDIT_THREADS=3", "EMBAUDIT_OUT=elsewhere", "EMBAUDIT_SIMD=generic")
	s.blobs("x.npy", 50, 4)
	s.producer(0, "run", "--data", "x.npy", "--out", "out")
	if _, run := s.audit("out"); run.Workers[0].Threads != 3 || run.CPUPaths[0] != "generic" {
		t.Errorf("got %+v", run)
	}
	s.env = []string{"EMBAUDIT_SIMD=mmx"}
	if _, stderr := s.producer(2, "run", "--data", "x.npy", "--out", "out"); !strings.Contains(stderr, "mmx") {
		t.Errorf("got %q", stderr)
	}
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	testenv.WriteFile(t, filepath.Join(s.dir, "x.jsonl"), `{"id": "\u001b[2Jhi", "label": "a\nb", "v": [1, 2]}`)
	if stdout, _ := s.producer(0, "run", "--data", "x.jsonl", "--out", "out"); !strings.Contains(stdout, `\x1b[2Jhi (a\nb)`) {
		t.Errorf("got %q", stdout)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, name := range []string{"producer", "worker"} {
		version, _ := s.run(0, testenv.Binary(t, name), "--version")
		script, _ := s.run(0, testenv.Binary(t, name), "completion", "bash")
		if !strings.Contains(version, "CPU path") || !strings.Contains(script, "__start_"+name) {
			t.Errorf("%s printed %q and %.80q", name, version, script)
		}
	}
}
