package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testenv"
)

// patience bounds every wait for an event. A loaded machine needs seconds.
const patience = 4 * time.Minute

// A daemon is a producer or a worker that runs in the background and logs JSON.
type daemon struct {
	tb     testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
	stdout bytes.Buffer // to be read once it has exited

	mu     sync.Mutex
	stderr bytes.Buffer
}

type logLine struct {
	Time                                             time.Time
	Msg, Error, Kind, Task, Run, Worker, Addr, Stage string
}

func startDaemon(tb testing.TB, binary string, env []string, args ...string) *daemon {
	tb.Helper()
	return startDaemonIn(tb, "", binary, env, args...)
}

func startDaemonIn(tb testing.TB, dir, binary string, env []string, args ...string) *daemon {
	tb.Helper()
	d := &daemon{tb: tb, cmd: exec.Command(testenv.Binary(tb, binary), args...), exited: make(chan struct{})}
	d.cmd.Env = append(append(os.Environ(), "EMBAUDIT_LOG_FORMAT=json", "TMPDIR="+tb.TempDir()), env...)
	d.cmd.Dir, d.cmd.Stdout, d.cmd.Stderr = dir, &d.stdout, d
	if err := d.cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	go func() {
		_ = d.cmd.Wait()
		close(d.exited)
	}()
	tb.Cleanup(func() {
		d.kill()
		if text := d.output(); tb.Failed() {
			tb.Logf("%s %d ended its log with:\n%s", binary, d.cmd.Process.Pid, text[max(len(text)-3000, 0):])
		}
	})
	return d
}

func (d *daemon) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stderr.Write(p)
}

func (d *daemon) output() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stderr.String()
}

func (d *daemon) signal(s syscall.Signal) { _ = d.cmd.Process.Signal(s) }

func (d *daemon) kill() {
	d.signal(syscall.SIGKILL)
	<-d.exited
}

// logged returns the lines so far whose message starts with prefix.
func (d *daemon) logged(prefix string) (lines []logLine) {
	d.tb.Helper()
	for text := range strings.Lines(d.output()) {
		var line logLine
		if err := json.Unmarshal([]byte(text), &line); err != nil && strings.HasSuffix(text, "\n") {
			d.tb.Fatalf("a log line is not JSON: %s", text)
		}
		if line.Msg != "" && strings.HasPrefix(line.Msg, prefix) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (d *daemon) awaitLog(prefix string) logLine {
	d.tb.Helper()
	eventually(d.tb, "the log line "+strconv.Quote(prefix), func() bool {
		select {
		case <-d.exited:
			return true
		default:
			return len(d.logged(prefix)) > 0
		}
	})
	lines := d.logged(prefix)
	if len(lines) == 0 {
		d.tb.Fatalf("%s exited without logging %q", d.cmd.Path, prefix)
	}
	return lines[0]
}

// lastError returns what a producer said as it gave up.
func (d *daemon) lastError() string {
	lines := d.logged("")
	return lines[len(lines)-1].Msg + " " + lines[len(lines)-1].Error
}

// awaitExit checks the exit code, and that the log holds each phrase.
func (d *daemon) awaitExit(code int, phrases ...string) {
	d.tb.Helper()
	select {
	case <-d.exited:
	case <-time.After(patience):
		d.tb.Fatalf("%s did not exit", d.cmd.Path)
	}
	if got := d.cmd.ProcessState.ExitCode(); got != code {
		d.tb.Fatalf("%s exited %d, want %d", d.cmd.Path, got, code)
	}
	for _, phrase := range phrases {
		if !strings.Contains(d.output(), phrase) {
			d.tb.Errorf("the log of %s lacks %q", d.cmd.Path, phrase)
		}
	}
}

// get asks a worker's --listen address for a page.
func (d *daemon) get(path string) (status int, body string) {
	d.tb.Helper()
	response, err := http.Get(fmt.Sprint("http://", d.awaitLog("listening").Addr, path))
	if err != nil {
		d.tb.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		d.tb.Fatal(err)
	}
	return response.StatusCode, string(text)
}

// metric sums a worker's series whose names and labels start with prefix.
func (d *daemon) metric(prefix string) (sum int) {
	d.tb.Helper()
	_, page := d.get("/metrics")
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "embaudit_worker_"+prefix) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			if err != nil {
				d.tb.Fatal(err)
			}
			sum += int(value)
		}
	}
	return sum
}

func eventually(tb testing.TB, what string, ok func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("timed out waiting for %s", what)
		}
	}
}
