package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

const module = "github.com/embaudit/embaudit"

// auditWith runs an audit with installed commands, and checks that they chose the tuned kernel.
func auditWith(s shell, bin string) {
	s.blobs("x.npy", 500, 16)
	s.run(0, filepath.Join(bin, "worker"), "--version")
	s.run(0, filepath.Join(bin, "producer"), "run", "--data", "x.npy", "--out", "out")
	if r, run := s.audit("out"); len(r.Summary.Prototypes) != 100 || run.CPUPaths[0] == "generic" || run.Version == "(devel)" {
		s.t.Errorf("%d prototypes, on %v, by version %s", len(r.Summary.Prototypes), run.CPUPaths, run.Version)
	}
}

func TestInstallFromAnArchive(t *testing.T) {
	testenv.Slow(t)
	s := newShell(t)
	s.run(0, "make", "-C", testenv.Root(), "dist", "DIST="+s.dir, "VERSION=v0.0.0-test", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	s.run(0, testenv.Program(t, "sha256sum"), "--check", "SHA256SUMS")
	name := "embaudit_v0.0.0-test_" + runtime.GOOS + "_" + runtime.GOARCH
	s.run(0, "tar", "-xzf", name+".tar.gz")
	auditWith(s, filepath.Join(s.dir, name))
}

func TestInstallFromGit(t *testing.T) {
	testenv.Slow(t)
	s := newShell(t)
	commit, _ := s.run(0, testenv.Program(t, "git"), "-C", testenv.Root(), "rev-parse", "HEAD")
	at := "@" + strings.TrimSpace(commit)
	s.env = []string{
		"GOBIN=" + s.dir, "GOPRIVATE=" + module, "GOFLAGS=-mod=mod " + os.Getenv("GOFLAGS"), // other flags would compile every library again
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + testenv.Root() + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	s.run(0, "go", "install", module+"/cmd/..."+at)
	auditWith(s, s.dir)

	if err := os.CopyFS(s.dir, os.DirFS("testdata/user")); err != nil {
		t.Fatal(err)
	}
	s.run(0, "go", "mod", "init", "example.com/user")
	s.run(0, "go", "get", module+at)
	throughPipeline, _ := s.run(0, "go", "run", "./pipeline")
	throughEngine, _ := s.run(0, "go", "run", "./engine")
	if want := "prototype 1, criticism 3\n"; throughPipeline != want || throughEngine != want {
		t.Errorf("got %q and %q, want %q", throughPipeline, throughEngine, want)
	}
}
