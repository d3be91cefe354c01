package deploy

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline/result"
)

// A container is a command and its whole environment, as a deployment gives them.
type container struct {
	argv []string
	env  map[string]string
}

// on moves a container to this machine, by replacing its host names and mount
// points with the given stand-ins, old then new.
func (c container) on(standIns ...string) container {
	replace := strings.NewReplacer(standIns...).Replace
	moved := container{env: map[string]string{}}
	for _, arg := range c.argv {
		moved.argv = append(moved.argv, replace(arg))
	}
	for name, value := range c.env {
		moved.env[name] = replace(value)
	}
	return moved
}

func (c container) command(t *testing.T) (*exec.Cmd, *bytes.Buffer) {
	t.Helper()
	if endpoint := c.env["AWS_ENDPOINT_URL"]; !strings.HasPrefix(endpoint, "http://127.0.0.1:") {
		t.Fatalf("%s would use the S3 endpoint %q", c.argv[0], endpoint)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t, c.argv[0]), c.argv[1:]...)
	tmp := t.TempDir()
	cmd.Dir, cmd.Env = tmp, []string{"HOME=" + tmp, "TMPDIR=" + tmp}
	for name, value := range c.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	return cmd, &output
}

// run runs a producer to its end.
func (c container) run(t *testing.T, wantCode int) {
	t.Helper()
	cmd, output := c.command(t)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantCode {
		t.Fatalf("%q: %v, want exit code %d\n%s", c.argv, err, wantCode, output)
	}
}

// start starts a worker. stop ends it as an orchestrator does, and returns its log.
func (c container) start(t *testing.T) (stop func() string) {
	t.Helper()
	cmd, output := c.command(t)
	check(t, cmd.Start())
	return func() string {
		t.Helper()
		check(t, cmd.Process.Signal(syscall.SIGTERM))
		if err := cmd.Wait(); err != nil {
			t.Errorf("%q after SIGTERM: %v\n%s", c.argv, err, output)
		}
		return output.String()
	}
}

// startRedis runs a redis-server command on loopback, and returns its address.
func startRedis(t *testing.T, argv []string) string {
	t.Helper()
	addr := testserver.FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	argv = slices.Concat([]string{testenv.Program(t, argv[0])}, argv[1:], []string{"--bind", host, "--port", port, "--dir", t.TempDir()})
	testserver.Run(t, argv, nil, func() error {
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return addr
}

// wantDemo checks that out holds a whole audit of the demo, made by two workers.
func wantDemo(t *testing.T, out string) {
	t.Helper()
	res, err := result.Parse(readFile(t, out, "result.json"))
	check(t, err)
	run, err := result.ParseRun(readFile(t, out, "run.json"))
	check(t, err)
	if res.Summary == nil || len(res.Summary.Prototypes) == 0 || len(res.Importance) == 0 || len(run.Workers) != 2 {
		t.Errorf("the audit has the summary %v, %d tests and the workers %v", res.Summary != nil, len(res.Importance), run.Workers)
	}
	if !bytes.Contains(readFile(t, out, "report.html"), []byte("</html>")) {
		t.Error("the report is not whole")
	}
}

// output runs a tool at the top of the repository, with none of the user's settings.
func output(t *testing.T, program string, args ...string) ([]byte, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
	cmd.Dir, cmd.Env = testenv.Root(), []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	return cmd.CombinedOutput()
}

func mustOutput(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	out, err := output(t, program, args...)
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return out
}

func readFile(t *testing.T, elem ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	check(t, err)
	return data
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
