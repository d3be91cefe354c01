package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

func TestAuditsOnOneHostKeepTheirMetricsApart(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.blobs("x.npy", 200, 4)
	testenv.WriteFile(t, filepath.Join(s.dir, "backup.prom"), "backup_success{audit=\"pets\"} 1\n")
	// run returns the metrics, and checks that the log has the warning or none.
	run := func(code int, data, name, file, warning string) string {
		t.Helper()
		args := []string{"run", "--data", data, "--out", "out", "--metrics-file", file}
		if name != "" {
			args = append(args, "--set", "name="+name)
		}
		if _, log := s.producer(code, args...); !strings.Contains(log, warning) || warning == "" && strings.Contains(log, "metrics") {
			t.Errorf("%q: want the warning %q in\n%s", args, warning, log)
		}
		return string(s.read(file))
	}
	const neverSucceeded = "} 0\n"
	lastSuccess := func(metrics string) string {
		_, rest, _ := strings.Cut(metrics, "\nembaudit_last_success_timestamp_seconds")
		return rest
	}

	if metrics := run(0, "x.npy", "", "a.prom", ""); strings.Contains(metrics, "audit=") {
		t.Errorf("an audit without a name has the label:\n%s", metrics)
	}
	run(2, "gone.npy", "", "b.prom", "a.prom")

	if metrics := run(2, "gone.npy", "pets", "a.prom", ""); strings.HasSuffix(lastSuccess(metrics), neverSucceeded) {
		t.Errorf("a first name lost the time of the last success:\n%s", metrics)
	}
	for line := range strings.Lines(run(0, "x.npy", `<shop> "b"`, "b.prom", "")) {
		if !strings.HasPrefix(line, "#") && !strings.Contains(line, `{audit="<shop> \"b\""`) {
			t.Errorf("no label in %s", line)
		}
	}
	if !strings.Contains(string(s.read("out/report.html")), "<title>&lt;shop&gt; &#34;b&#34;: ") {
		t.Error("the report does not name the audit")
	}

	run(2, "gone.npy", "pets", "c.prom", "a.prom")
	if metrics := run(2, "gone.npy", "cars", "b.prom", "another audit's metrics"); !strings.HasSuffix(lastSuccess(metrics), neverSucceeded) {
		t.Errorf("an audit took over another's success:\n%s", metrics)
	}
}
