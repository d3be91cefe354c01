package pipeline

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

func gauge(name, value string) string {
	return "# TYPE embaudit_" + name + " gauge\nembaudit_" + name + " " + value + "\n"
}

func metricsAfter(t *testing.T, path string, r *result.Result, runErr error, lines ...string) string {
	t.Helper()
	run := &result.Run{Started: time.Unix(10, 0), Finished: time.Unix(14, 0), Stages: []result.Stage{{Name: "ingest", Seconds: 1.5}}}
	if err := writeMetrics(orSilent(nil), path, "", r, run, runErr); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("Prometheus finds %v, %v", problems, err)
	}
	for _, line := range lines {
		if !strings.Contains(text, "\nembaudit_"+line+"\n") {
			t.Errorf("no line embaudit_%s in\n%s", line, text)
		}
	}
	return text
}

func TestMetricsOfAFailedGate(t *testing.T) {
	path := testenv.WriteFile(t, filepath.Join(t.TempDir(), "a.prom"), gauge("last_passed_timestamp_seconds", "200"))
	odd := result.Gate{Name: "must_matter", Class: `a "b"`, Concept: "x\ny\xff", Test: "global"}
	metricsAfter(t, path, &result.Result{
		Data:    result.Data{Rows: 7},
		Summary: &result.Summary{MMD2: 0.25},
		Drift:   &result.Drift{Detected: true, EValue: 201, MMD2: 0.5},
		Gates:   []result.Gate{{Name: "max_drift_mmd2", Passed: true}, odd, odd},
	}, nil,
		"last_run_success 1", "passed 0", "last_passed_timestamp_seconds 200", "rows 7", "summary_mmd2 0.25",
		"drift_detected 1", "drift_e_value 201", "drift_mmd2 0.5", "run_duration_seconds 4", `stage_duration_seconds{stage="ingest"} 1.5`,
		`gate_passed{class="",concept="",gate="max_drift_mmd2",test=""} 1`,
		`gate_passed{class="a \"b\"",concept="x\ny`+"\uFFFD"+`",gate="must_matter",test="global"} 0`)
	if at, _ := readGauges(path); time.Since(time.Unix(int64(at[lastSuccess]), 0)).Abs() > time.Hour {
		t.Errorf("the last success is at %v", at[lastSuccess])
	}
}

func TestMetricsOfAFailedRun(t *testing.T) {
	path, failure := filepath.Join(t.TempDir(), "new", "a.prom"), errors.New("disk full")
	metricsAfter(t, path, nil, failure, "last_run_success 0", "last_success_timestamp_seconds 0")

	testenv.WriteFile(t, path, gauge("last_success_timestamp_seconds", "300")+gauge("rows", "7"))
	for range 2 {
		if text := metricsAfter(t, path, nil, failure, "last_success_timestamp_seconds 300"); strings.Contains(text, "embaudit_rows") {
			t.Errorf("old findings remain:\n%s", text)
		}
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
