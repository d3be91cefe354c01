package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

const (
	tableDims, tableShardRows = 128, 4000
	latency                   = 30 * time.Millisecond
)

// newTableBucket holds so many rows in so many Parquet files under
// input/table, and returns their bytes. Its audit tests concepts, with scores
// from the table, and estimates the means as a large audit does: the exact ones
// need every shard on every worker.
func newTableBucket(tb testing.TB, tableRows, files int) (b *bucket, size int64) {
	type row struct {
		ID     string    `parquet:"id"`
		Label  string    `parquet:"label"`
		Score  float64   `parquet:"score"`
		Vector []float32 `parquet:"vector,list"`
	}
	b = emptyBucket(tb)
	values, blobs := testenv.Blobs(1, tableRows, tableDims, 10)
	rows := make([]row, tableRows)
	for i := range rows {
		vector := values[i*tableDims:][:tableDims]
		rows[i] = row{fmt.Sprint("row-", i), strconv.Itoa(blobs[i]), float64(vector[0] + vector[1]), vector}
	}
	for i, part := range slices.Collect(slices.Chunk(rows, tableRows/files)) {
		name := b.file(tb, fmt.Sprintf("table/%03d.parquet", i))
		if err := parquet.WriteFile(name, part, parquet.MaxRowsPerRowGroup(tableShardRows)); err != nil {
			tb.Fatal(err)
		}
		info, err := os.Stat(name)
		if err != nil {
			tb.Fatal(err)
		}
		size += info.Size()
	}
	concepts, _ := testenv.Blobs(2, 4, tableDims, 4)
	testenv.WriteNPY(tb, filepath.Join(b.local, "concepts.npy"), concepts, tableDims)
	testenv.WriteFile(tb, filepath.Join(b.local, "concepts.txt"), "a\nb\nc\nd\n")
	b.publish(tb, `
data: {path: IN/table, shard_rows: `+strconv.Itoa(tableShardRows)+`}
summary: {prototypes: 30, criticisms: 10, means: nystrom, landmarks: 128}
importance:
  concepts: {path: IN/concepts.npy, names: IN/concepts.txt}
  classes: {columns: [score]}
  tests: [global, local]
  max_steps: 20
  repeats: 2
`)
	return b, size
}

func TestWorkersReadTheInputOnceAndKeepTheirShards(t *testing.T) {
	testenv.Slow(t)
	// The producer moves some 20,000 rows' worth of headers and samples whatever
	// the input's size. With half these rows, that alone would be over its share.
	const tableRows = 200_000
	for name, files := range map[string]int{"400 small files": 400, "one large file": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, size := newTableBucket(t, tableRows, files)
			s := b.newSite(t)
			s.meter = testserver.NewMeter(t, b.Addr, testserver.Network{Latency: latency})
			s.addWorkers(4, "--memory", "1GiB")
			p := s.producer("run")
			s.finish(p)
			began := map[string]time.Time{}
			for _, line := range p.logged("stage started") {
				began[line.Stage] = line.Time
			}

			var byProducer, inputRead, shardsRead, namesRead int64
			perFile, shards, downloaded := map[string]int64{}, map[string]int64{}, map[string]int64{}
			for _, r := range s.meter.Requests() {
				if r.Process == "producer" {
					byProducer += r.Up + r.Down
				}
				switch {
				case strings.HasPrefix(r.Key, "input/table/"):
					inputRead += r.Down
					perFile[r.Key]++
				case !isShard(r.Key):
				case r.Up > 0:
					shards[r.Key] = r.Up
				case r.Began.After(began["table"]) && r.Began.Before(began["reduce"]):
					namesRead += r.Down // a file of the per-row table spans many shards, and takes their ids and labels
				case r.Down > 0 && r.Process != "producer":
					downloaded[r.Key]++
					shardsRead += r.Down
				}
			}
			if len(perFile) != files || len(shards) < tableRows/tableShardRows || inputRead < size*9/10 {
				t.Fatalf("the meter saw %d files, %d shards and %d of the input's %d bytes", len(perFile), len(shards), inputRead, size)
			}
			atMost := func(what string, got, of int64, limit float64) {
				t.Helper()
				ratio := float64(got) / float64(of)
				if t.Logf("%s: %.3f, and may be %g", what, ratio, limit); ratio > limit {
					t.Fail()
				}
			}
			atMost("the producer's bytes, over the input's", byProducer, size, 0.15)
			atMost("readings of the input", inputRead, size, 1.3)
			if files > 1 {
				atMost("the most requests for a file", slices.Max(slices.Collect(maps.Values(perFile))), 1, 4)
			}
			atMost("the share of the shards that workers downloaded", int64(len(downloaded)), int64(len(shards)), 0.25)
			atMost("the bytes of those downloads, over the input's", shardsRead, size, 0.25)
			atMost("the bytes of shards read for the per-row table, over the input's", namesRead, size, 0.05)
		})
	}
}

func isShard(key string) bool {
	return strings.Contains(key, ".shards/") && strings.HasSuffix(key, ".arrow")
}

// BenchmarkClusterScaling sets 8 workers against 1 on a network so slow that
// two cores can feed them all. The targets are a speed-up of 5, and estimates
// within a factor of 2.
func BenchmarkClusterScaling(b *testing.B) {
	network := testserver.Network{Latency: latency, Rate: 2_000_000}
	bucket, _ := newTableBucket(b, 800_000, 400)
	seconds := map[int]float64{}
	for b.Loop() {
		for _, workers := range []int{8, 1} {
			s := bucket.newSite(b)
			s.meter = testserver.NewMeter(b, bucket.Addr, network)
			planned := planSeconds(s, "--workers", strconv.Itoa(workers), "--threads", "1", "--memory", "1GiB",
				"--network-rate", strconv.Itoa(network.Rate), "--network-latency", network.Latency.String())
			s.addWorkers(workers, "--memory", "1GiB", "--log-level", "info")
			begun := time.Now()
			p := s.producer("run")
			<-p.exited
			seconds[workers] = time.Since(begun).Seconds()
			b.Logf("%d workers: %+v", workers, s.finish(p).Stages)
			b.ReportMetric(seconds[workers], fmt.Sprintf("s-on-%d", workers))
			b.ReportMetric(planned/seconds[workers], fmt.Sprintf("plan/run-on-%d", workers))
		}
	}
	b.ReportMetric(seconds[1]/seconds[8], "speed-up")
	b.ReportMetric(0, "ns/op")
}

var plannedTime = regexp.MustCompile(`Time +about (\S+) on`)

func planSeconds(s *site, args ...string) float64 {
	p := s.producer("plan", args...)
	p.awaitExit(0)
	s.Log(p.stdout.String())
	match := plannedTime.FindStringSubmatch(p.stdout.String())
	if match == nil {
		s.Fatal("plan gave no time")
	}
	d, err := time.ParseDuration(match[1])
	if err != nil {
		s.Fatal(err)
	}
	return d.Seconds()
}
