package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

// fullDisk runs in a mount namespace of its own. The volume holds out and work.
const fullDisk = `
set -ex
mkdir vol
mount -t tmpfs -o size=64m none vol
run() { producer run --out vol/out --set summary.means=nystrom --set summary.landmarks=64 "$@"; }
fill() { cat /dev/zero >>vol/filler || true; }

run --data 1.npy --keep-scratch
fill
run --data 2.npy --keep-scratch
rm vol/filler
cp vol/out/prototypes.csv before

# A run that has stopped, and then no room at all.
run --data 2.npy --keep-scratch --redis redis://$NOBODY --worker-wait 1ms || true
fill
producer cancel --out vol/out
producer status --out vol/out | grep cancelled

if run --data 2.npy --set summary.prototypes=7 2>log; then exit 1; fi
grep 'Make room' log
cmp before vol/out/prototypes.csv
fill
producer clean --out vol/out
test ! -e vol/out/.embaudit
producer report --out vol/out
`

func TestAFullDisk(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a mount namespace")
	}
	testenv.Slow(t)
	t.Parallel()
	dir := t.TempDir()
	for night, rows := range []int{9000, 3000} { // the first one's scratch has room for all that the second writes
		values, _ := testenv.Blobs(uint64(night), rows, 256, 5)
		testenv.WriteNPY(t, filepath.Join(dir, fmt.Sprint(night+1, ".npy")), values, 256)
	}
	cmd := exec.Command(testenv.Program(t, "unshare"), "--map-root-user", "--mount", "sh", "-c", fullDisk)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "NOBODY="+testserver.FreeAddr(t), "PATH="+filepath.Dir(testenv.Binary(t, "producer"))+":"+os.Getenv("PATH"))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
