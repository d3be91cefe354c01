package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// managed is a small nightly audit whose work folder also holds a user's file.
type managed struct {
	*testing.T
	dir  string
	spec *spec.Spec
}

func newManaged(t *testing.T) managed {
	m := managed{t, t.TempDir(), spec.Default()}
	csv := "embedding\n"
	for row := range 200 {
		csv += fmt.Sprintf("\"[%f, %f]\"\n", math.Sin(float64(row)), math.Cos(float64(row*row)))
	}
	m.write("data.csv", csv)
	m.write("work/mine.txt", "")
	m.spec.Data.Path, m.spec.Out, m.spec.Work = m.dir+"/data.csv", m.dir+"/audits/{date}", m.dir+"/work"
	return m
}

func (m managed) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m managed) write(name, text string) {
	path := filepath.Join(m.dir, name)
	m.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

func (m managed) paths() (paths []string) {
	m.check(fs.WalkDir(os.DirFS(m.dir), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

// runWith runs the audit, and calls f when it first reaches the prototypes.
func (m managed) runWith(ctx context.Context, f func()) error {
	f = sync.OnceFunc(f)
	_, err := pipeline.Run(ctx, m.spec, pipeline.Options{Progress: func(stage string, _, _ int64) {
		if stage == "prototypes" {
			f()
		}
	}})
	return err
}

func (m managed) interrupt() {
	ctx, cancel := context.WithCancel(m.Context())
	defer cancel()
	if err := m.runWith(ctx, cancel); !errors.Is(err, context.Canceled) {
		m.Fatalf("the run ended with %v", err)
	}
}

func (m managed) wantState(want string) *pipeline.RunStatus {
	m.Helper()
	status, err := pipeline.Status(m.Context(), m.spec)
	if err != nil || status.State != want {
		m.Fatalf("the status is %+v, %v; want %s", status, err, want)
	}
	return status
}

func TestStatusFollowsARun(t *testing.T) {
	m := newManaged(t)
	before := m.paths()
	_, err := pipeline.Status(t.Context(), m.spec)
	for _, err := range []error{err, pipeline.Cancel(t.Context(), m.spec)} {
		if !errors.Is(err, pipeline.ErrNoRun) {
			t.Errorf("before any run: %v", err)
		}
	}
	m.check(pipeline.Clean(t.Context(), m.spec, pipeline.Options{}))
	if after := m.paths(); !slices.Equal(before, after) {
		t.Errorf("with no run, the commands left %q", after)
	}

	m.interrupt()
	if status := m.wantState("interrupted"); status.Stage != "prototypes" || status.PID != os.Getpid() {
		t.Errorf("the status is %+v", status)
	}
	m.check(m.runWith(t.Context(), func() {
		if status := m.wantState("running"); status.Attempt != 2 {
			t.Errorf("the rerun is attempt %d", status.Attempt)
		}
		if err := pipeline.Clean(t.Context(), m.spec, pipeline.Options{}); err == nil || !strings.Contains(err.Error(), "another producer") {
			t.Errorf("cleaning a live run: %v", err)
		}
	}))
	if status := m.wantState("finished"); status.Updated.Before(status.Started) || strings.Contains(status.Out, "{date}") {
		t.Errorf("the status is %+v", status)
	}

	// A newer failure is not hidden by the results beside it, nor they by an older one.
	m.interrupt()
	m.check(pipeline.Cancel(t.Context(), m.spec))
	m.wantState("cancelled")
	elsewhere := *m.spec
	elsewhere.Work = ""
	_, err = pipeline.Run(t.Context(), &elsewhere, pipeline.Options{})
	m.check(err)
	m.wantState("finished")
}

// Restoring result.json from a copy mends such an audit, so its folders must stay.
func TestADamagedResultIsNotBelieved(t *testing.T) {
	for _, field := range []string{`"audit": "audit/`, `"table": "audit/rows-`} {
		m := newManaged(t)
		_, err := pipeline.Run(t.Context(), m.spec, pipeline.Options{})
		m.check(err)
		file := filepath.Join(m.wantState("finished").Out, "result.json")
		data, err := os.ReadFile(file)
		m.check(err)
		before, after, found := strings.Cut(string(data), field)
		if !found {
			t.Fatalf("result.json lacks %s", field)
		}
		m.check(os.WriteFile(file, []byte(before+field+"00000000"+after[8:]), 0o600))
		want := m.paths()
		m.check(pipeline.Clean(t.Context(), m.spec, pipeline.Options{}))
		if got := m.paths(); !slices.Equal(got, want) {
			t.Errorf("%s: left\n%q\nwant\n%q", field, got, want)
		}
		if status, err := pipeline.Status(t.Context(), m.spec); err == nil {
			t.Errorf("%s: the status is %+v", field, status)
		}
	}
}

func TestCleanDeletesOnlyLeftovers(t *testing.T) {
	m := newManaged(t)
	_, err := pipeline.Run(t.Context(), m.spec, pipeline.Options{})
	m.check(err)
	out := "audits/" + filepath.Base(m.wantState("finished").Out)
	digest := func(digit string) string { return "/audit/" + strings.Repeat(digit, 24) }
	for _, mine := range []string{
		out + "/notes.tmp", out + "/audit/mine/details.json", out + digest("a") + "/notes.txt", "audits/README",
		"audits/2001-01-01/result.json", "audits/2001-01-01" + digest("b") + "/details.json", // unreadable, so left alone
	} {
		m.write(mine, "mine")
	}
	want := m.paths()

	m.interrupt()
	for _, leftover := range []string{
		out + "/.embaudit-tmp-A", out + digest("a") + "/details.json", out + digest("c") + "/.embaudit-tmp-B",
		"audits/2001-01-02" + digest("d") + "/sample.arrow", "audits/2001-01-02/.embaudit.lock",
	} {
		m.write(leftover, "")
	}
	m.check(pipeline.Clean(t.Context(), m.spec, pipeline.Options{}))
	if got := m.paths(); !slices.Equal(got, want) {
		t.Errorf("left\n%q\nwant\n%q", got, want)
	}
	m.wantState("finished")
}
