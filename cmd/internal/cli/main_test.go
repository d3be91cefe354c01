package cli

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

func TestACrashAborts(t *testing.T) {
	crashes := map[string]func(){
		"panic: in the command":    func() { panic("in the command") },
		"panic: in a goroutine":    func() { go panic("in a goroutine"); time.Sleep(time.Minute) },
		"unlock of unlocked mutex": new(sync.Mutex).Unlock,
	}
	if crash := crashes[os.Getenv("CRASH")]; crash != nil {
		root := &cobra.Command{Run: func(*cobra.Command, []string) { crash() }}
		root.SetArgs([]string{})
		Main(root)
	}
	for message := range crashes {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Dir, cmd.Env = t.TempDir(), []string{"CRASH=" + message}
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGABRT || !strings.Contains(string(output), message) {
			t.Errorf("%v, want SIGABRT and %q:\n%.500s", err, message, output)
		}
	}
}
