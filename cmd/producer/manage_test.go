package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/storage"
)

func TestManagingARun(t *testing.T) {
	testenv.Slow(t)
	t.Run("folder", func(t *testing.T) { manage(t, t.TempDir()) })
	t.Run("S3", func(t *testing.T) {
		testserver.Setenv(t, testserver.StartMinIO(t, testserver.Options{}).Env()...)
		manage(t, "s3://"+testserver.Bucket)
	})
}

// manage uses real processes. A run on a queue without workers stays alive for as long as the test needs.
func manage(t *testing.T, root string) {
	redis := testserver.StartRedis(t, testserver.Options{})
	out := storage.Join(root, "nightly/{date}")
	command := func(args ...string) (*exec.Cmd, *bytes.Buffer) {
		cmd := exec.CommandContext(t.Context(), testenv.Binary(t, "producer"), append(args, "--out", out)...)
		var output bytes.Buffer
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "TMPDIR="+t.TempDir()), &output, &output
		return cmd, &output
	}
	want := func(code int, text string, args ...string) {
		t.Helper()
		cmd, output := command(args...)
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != code || !strings.Contains(output.String(), text) {
			t.Fatalf("%q: %v, want exit code %d and %q:\n%s", args, err, code, text, output)
		}
	}
	run := []string{"run", "--data", filepath.Join(testenv.Root(), "examples/fashion/images.parquet")}
	start := func(attempt int) (*exec.Cmd, *bytes.Buffer) {
		t.Helper()
		producer, output := command(append(run, "--redis", redis.URL())...)
		if err := producer.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
			var status pipeline.RunStatus
			cmd, text := command("status", "--json")
			if cmd.Run() == nil && json.Unmarshal(text.Bytes(), &status) == nil && status.Attempt == attempt && status.Stage != "" {
				return producer, output
			}
		}
		t.Fatalf("attempt %d never showed in the status", attempt)
		return nil, nil
	}
	kill := func(producer *exec.Cmd, _ *bytes.Buffer) {
		_ = producer.Process.Kill()
		_ = producer.Wait()
	}

	want(2, "no run", "status")
	want(2, "no run", "cancel")
	first, _ := start(1)
	want(1, "another producer", run...)
	want(1, "another producer", append(run, "--set", "work="+storage.Join(root, "other"))...)
	want(1, "another producer", "clean")
	kill(first, nil)

	second, log := start(2)
	want(0, "Cancelled", "cancel")
	if err := second.Wait(); second.ProcessState.ExitCode() != 1 || !strings.Contains(log.String(), "cancelled") {
		t.Fatalf("the cancelled producer: %v\n%s", err, log)
	}
	want(0, "cancelled", "status")

	kill(start(1))
	client := redis.Client()
	runKeys := func() []string { return client.Keys(t.Context(), "*run*").Val() }
	if len(runKeys()) == 0 {
		t.Fatal("the killed producer left nothing in Redis")
	}
	want(0, "No scratch", "clean", "--redis", redis.URL())
	store, err := storage.New(root)
	if err != nil {
		t.Fatal(err)
	}
	if left, err := store.List(t.Context(), ""); err != nil || len(left)+len(runKeys()) > 0 {
		t.Errorf("clean left %v and %q, %v", left, runKeys(), err)
	}

	want(0, "Report", run...)
	want(0, "finished", "status")
}
