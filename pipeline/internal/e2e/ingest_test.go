package e2e

import (
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

func killProducerInIngest(s *site) {
	s.addWorkers(1)
	b := s.tap.breakAt("ingest", 6)
	p := s.producer("run")
	s.heldAt(b, p)
	p.kill()
	b.release()
	run := s.finish(s.producer("run"))
	if ingest := stageOf(run, "ingest"); !run.Resumed || ingest.Reused == 0 || ingest.Reused >= siteRows {
		s.Errorf("the rerun did not take up in the middle of ingest: %+v", run.Stages)
	}
}

// badRows holds a split back until a later one with a bad row has failed.
func badRows(s *site) {
	const rows, shardRows, first = 60_000, 6000, 27_123 // the producer reads the first batch itself
	values, _ := testenv.Blobs(1, rows, siteDims, 5)
	for row := first; row < rows; row += 2500 {
		values[row*siteDims+3] = float32(math.NaN())
	}
	text := []byte("id,vector\n")
	for row := range rows {
		vector := strings.ReplaceAll(fmt.Sprint(values[row*siteDims:][:siteDims]), " ", ",")
		text = fmt.Appendf(text, "r%d,%q\n", row, vector)
	}
	dir := s.TempDir()
	files := []string{testenv.WriteNPY(s, filepath.Join(dir, "bad.npy"), values, siteDims), testenv.WriteFile(s, filepath.Join(dir, "bad.csv"), string(text))}

	s.addWorkers(2)
	for _, file := range files {
		key := s.prefix + "-input/" + filepath.Base(file)
		s.bucket.upload(s, file, key)
		args := []string{"run", "--data", "s3://" + testserver.Bucket + "/" + key, "--set", fmt.Sprint("data.shard_rows=", shardRows)}
		local := startDaemon(s.TB, "producer", s.bucket.Env(), append(args, "--out", s.TempDir(), "--threads", "1")...)
		local.awaitExit(2, "row "+strconv.Itoa(first))

		// The first split is sound, and the other has the first bad row.
		for _, split := range []int{0, first / shardRows} {
			s.prefix += "x" // nothing is reused
			b := s.tap.set(at("ingest", " split "+strconv.Itoa(split), 1))
			failures := s.loggedByWorkers("task failed")
			p := startDaemon(s.TB, "producer", s.env, append(args, "--out", s.out())...)
			s.heldAt(b, p)
			eventually(s, "a later split to fail", func() bool { return s.loggedByWorkers("task failed") > failures })
			b.release()
			p.awaitExit(2)
			if got, want := p.lastError(), local.lastError(); got != want {
				s.Errorf("with split %d held back, the error is\n%s\nand locally\n%s", split, got, want)
			}
		}
	}
}

// inputOnlyAtProducer names the input by a path that leads elsewhere in each process.
func inputOnlyAtProducer(s *site) {
	if runtime.GOOS != "linux" {
		s.Skip("needs /proc")
	}
	s.addWorkers(2)
	spec := s.bucket.specFor(s.TB, "/proc/self/cwd")
	p := startDaemonIn(s.TB, s.bucket.local, "producer", s.env, "run", spec, "--out", s.out())
	if run := s.finish(p); len(run.Workers) < 2 {
		s.Errorf("run.json lists the workers %v", run.Workers)
	}
	p.awaitLog("a worker cannot read the input")
}
