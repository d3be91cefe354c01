// Package testenv gives tests what a fresh machine may lack: shared data,
// programs and time. A test that misses something skips with the reason, or
// fails when EMBAUDIT_TEST_ALL=1.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

func all() bool { return os.Getenv("EMBAUDIT_TEST_ALL") == "1" }

func missing(tb testing.TB, err error) {
	tb.Helper()
	if all() {
		tb.Fatalf("EMBAUDIT_TEST_ALL=1, but: %v", err)
	}
	tb.Skip(err)
}

// Root returns the repository's top folder.
func Root() string { return root }

// A test starts in its package's folder. Under -trimpath, nothing else tells where the source is.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Shared returns the path of a file or folder under ../shared/data.
func Shared(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Root(), "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		missing(tb, err)
	}
	return path
}

// Program returns the path of a program on the PATH.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		missing(tb, err)
	}
	return path
}

// Slow skips a test that is too long for every run.
func Slow(tb testing.TB) {
	tb.Helper()
	if !all() {
		tb.Skip("slow: set EMBAUDIT_TEST_ALL=1 to run it")
	}
}

// Building into bin/ lets Go skip the link when nothing changed.
var build = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "build", "-o", "bin/", "./cmd/...")
	cmd.Dir = Root()
	return cmd.CombinedOutput()
})

// Binary builds the commands and returns the path of "producer" or "worker".
func Binary(tb testing.TB, name string) string {
	tb.Helper()
	if out, err := build(); err != nil {
		tb.Fatalf("building the commands: %v\n%s", err, out)
	}
	return filepath.Join(Root(), "bin", name)
}
