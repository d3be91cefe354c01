package pipeline_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var update = flag.Bool("update", false, "record the payloads of a new task.Version")

// A version's record is written once, so only a new version can change a payload.
func TestPayloadsChangeOnlyWithTheVersion(t *testing.T) {
	path := fmt.Sprintf("testdata/payloads-v%d.txt", task.Version)
	if _, err := os.Stat(path); err != nil && *update {
		testenv.WriteFile(t, path, task.Schema())
	}
	recorded, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; run `make reference`", err)
	}
	if diff := cmp.Diff(strings.Split(string(recorded), "\n"), strings.Split(task.Schema(), "\n")); diff != "" {
		t.Errorf("workers of version %d could not do these tasks; raise task.Version, and run `make reference` (-recorded +now):\n%s", task.Version, diff)
	}
}
