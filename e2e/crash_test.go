package e2e

import (
	"bufio"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

// The runtime ends on a SIGSEGV from outside as it does on one of its own.
func TestACrashIsNotTakenForBadInput(t *testing.T) {
	t.Parallel()
	s := newShell(t, "GOTRACEBACK=", "EMBAUDIT_REDIS=redis://"+testserver.FreeAddr(t))
	s.blobs("x.npy", 200, 4)
	for program, args := range map[string][]string{"producer": {"run", "--data", "x.npy", "--out", "out"}, "worker": nil} {
		cmd := s.command(testenv.Binary(t, program), args...)
		stderr, err := cmd.StderrPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(stderr); lines.Scan() && !strings.Contains(lines.Text(), "Redis is away"); {
			t.Log(lines.Text())
		}
		_ = cmd.Process.Signal(syscall.SIGSEGV)
		trace, _ := io.ReadAll(stderr)
		err = cmd.Wait()
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGABRT || !strings.Contains(string(trace), "goroutine 1 ") {
			t.Errorf("%s: %v, want SIGABRT and a stack trace:\n%.500s", program, err, trace)
		}
	}
}
