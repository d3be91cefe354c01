package pipeline_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// readers return all that show, a copy and report make of a stored audit. Python's load is a copy.
var readers = map[string]func(t *testing.T, s *spec.Spec) (string, error){
	"show": func(t *testing.T, s *spec.Spec) (string, error) {
		outcome, err := pipeline.Load(t.Context(), s, pipeline.LoadOptions{})
		if err != nil {
			return "", err
		}
		found, err := outcome.Result.Marshal()
		run, _ := outcome.Run.Marshal()
		return string(found) + string(run), err
	},
	"a copy": func(t *testing.T, s *spec.Spec) (string, error) {
		to := t.TempDir()
		_, err := pipeline.Load(t.Context(), s, pipeline.LoadOptions{CopyTo: to})
		if left := listFiles(t, to); err != nil && len(left) > 0 {
			t.Errorf("a refused copy left %v", left)
		}
		return fmt.Sprint(listFiles(t, to)), err
	},
	"report": func(t *testing.T, s *spec.Spec) (string, error) {
		location, err := pipeline.Report(t.Context(), s)
		page, _ := os.ReadFile(location)
		return string(page), err
	},
}

func TestDamageToAnyFileIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	values, labels := labelledBlobs(1, 120, 4, 3)
	s := specOver(t, values, 4, labels, "summary.prototypes=4")
	summarize(t, s)
	want, rng := map[string]string{}, rand.New(rand.NewPCG(1, 2))
	for name, read := range readers {
		if want[name], _ = read(t, s); len(want[name]) < 500 {
			t.Fatalf("%s gave %q", name, want[name])
		}
	}
	for _, listed := range listFiles(t, s.Out) {
		key, _, _ := strings.Cut(listed, " ")
		path := filepath.Join(s.Out, key)
		whole, _ := os.ReadFile(path)
		damages := [][]byte{nil, whole[:len(whole)/2]}
		flips := 1
		if key == "result.json" || key == "run.json" { // in which most flips leave sound JSON
			flips = 60
		}
		for range min(flips, len(whole)) {
			at, flipped := rng.IntN(len(whole)), slices.Clone(whole)
			flipped[at] ^= 1 << rng.IntN(6)
			damages = append(damages, flipped)
		}
		for i, damaged := range damages {
			for name, read := range readers {
				if _ = os.Remove(path); damaged != nil && os.WriteFile(path, damaged, 0o600) != nil {
					t.Fatal("cannot damage", key)
				}
				got, err := read(t, s)
				_, typed := errors.AsType[*pipeline.UnreadableError](err)
				if gone := key == "result.json" && damaged == nil; err == nil && got != want[name] || err != nil && !typed && !gone {
					t.Errorf("%s, after damage %d to %s: another result, or %v", name, i, key, err)
				}
				if err == nil && name != "report" && len(damaged) > 0 && strings.HasPrefix(key, "audit/") {
					t.Errorf("%s does not notice damage %d to %s", name, i, key)
				}
			}
		}
		if err := os.WriteFile(path, whole, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRespacedJSONIsNoDamage(t *testing.T) {
	t.Parallel()
	values, _ := labelledBlobs(1, 120, 4, 3)
	s := specOver(t, values, 4, nil)
	summarize(t, s)
	for _, key := range []string{"result.json", "run.json"} {
		text, err := os.ReadFile(filepath.Join(s.Out, key))
		if err != nil || os.WriteFile(filepath.Join(s.Out, key), []byte(strings.ReplaceAll(string(text), "\n", "\r\n\t")), 0o600) != nil {
			t.Fatal(key, err)
		}
	}
	if outcome, err := pipeline.Load(t.Context(), s, pipeline.LoadOptions{}); err != nil || len(outcome.Run.Stages) == 0 {
		t.Errorf("%+v, %v", outcome, err)
	}
}

func TestReportWaitsItsTurnAndKeepsScratch(t *testing.T) {
	t.Parallel()
	values, _ := labelledBlobs(1, 120, 4, 3)
	s := specOver(t, values, 4, nil)
	mustRun(t, s, pipeline.Options{KeepScratch: true})
	before := listFiles(t, s.Out)
	if _, err := pipeline.Report(t.Context(), s); err != nil || !slices.Equal(listFiles(t, s.Out), before) {
		t.Errorf("%v, and the files went from %v to %v", err, before, listFiles(t, s.Out))
	}
	run, ctx, err := lock.Begin(t.Context(), s.Out, t.TempDir(), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := pipeline.Report(t.Context(), s); !errors.Is(err, lock.ErrBusy) {
		t.Errorf("during a run: %v", err)
	}
	if err := run.End(ctx, nil, false); err != nil {
		t.Error(err)
	}
}
