package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

// A growthCase is a table with ids, 1% copies and 500 interleaved labels, and how it is audited.
type growthCase struct {
	rows, dims int
	settings   string
}

// usage is what one audit on two workers took.
type usage struct{ requests, planned, producerMiB float64 }

func (c growthCase) write(tb testing.TB, name string, rows int) {
	type row struct {
		ID     string    `parquet:"id"`
		Label  string    `parquet:"label,dict"`
		Vector []float32 `parquet:"vector,list"`
	}
	file, err := os.Create(name)
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	w, source := parquet.NewGenericWriter[row](file, parquet.MaxRowsPerRowGroup(16_000)), rand.NewPCG(0, 0)
	rng, vector := rand.New(source), make([]float32, c.dims)
	for i := range rows {
		like := i
		if source.Seed(1, uint64(i)); i%100 == 99 {
			like = rng.IntN(i)
		}
		source.Seed(uint64(like), 2)
		for j := range vector {
			vector[j] = float32(rng.NormFloat64())
		}
		if _, err := w.Write([]row{{strconv.Itoa(i), strconv.Itoa(i % 500), vector}}); err != nil {
			tb.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		tb.Fatal(err)
	}
}

var plannedRequests, peakMemory = regexp.MustCompile(`Requests +about (\S+) to S3`), regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

func figureIn(pattern *regexp.Regexp, text string) (figure float64) {
	if match := pattern.FindStringSubmatch(text); match != nil {
		figure, _ = strconv.ParseFloat(strings.ReplaceAll(match[1], ",", ""), 64)
	}
	return figure
}

func (c growthCase) measure(tb testing.TB, rows int) (u usage) {
	b := emptyBucket(tb)
	c.write(tb, b.file(tb, "rows.parquet"), rows)
	b.upload(tb, b.file(tb, "rows.parquet"), "input/rows.parquet")
	b.spec = c.settings
	s := b.newSite(tb)
	plan := s.producer("plan", "--workers", "2", "--threads", "1", "--memory", "2GiB")
	plan.awaitExit(0)
	s.meter = testserver.NewMeter(tb, b.Addr, testserver.Network{})
	workers := s.addWorkers(2, "--memory", "2GiB", "--log-level", "info")
	p := s.producer("run")
	for running := true; running; {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
		u.producerMiB = max(u.producerMiB, figureIn(peakMemory, string(status))/1024)
		select {
		case <-p.exited:
			running = false
		case <-time.After(20 * time.Millisecond):
		}
	}
	p.awaitExit(0)
	for _, w := range workers {
		w.kill()
	}
	u.requests, u.planned = float64(len(s.meter.Requests())), figureIn(plannedRequests, plan.stdout.String())
	tb.Logf("%d rows: %+v", rows, u)
	return u
}

func TestRequestsGrowAsTheRowsDo(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := growthCase{10_000, 2, "data: {path: IN/rows.parquet, shard_rows: 1000}\nsummary: {prototypes: 8, criticisms: 2, per_label: true}\n"}
	few, many := c.measure(t, c.rows), c.measure(t, 10*c.rows)
	if many.requests > 12*few.requests {
		t.Error("ten times the rows took more than 12 times the requests")
	}
	for _, u := range []usage{few, many} {
		if u.planned < u.requests/2 || u.planned > 2*u.requests {
			t.Errorf("the plan is off by more than a factor of 2: %+v", u)
		}
	}
}

// BenchmarkGrowth audits ten times the rows through a proxy that counts. The targets are at
// most 12 times the requests and the producer's memory, and a plan within a factor of 2.
func BenchmarkGrowth(b *testing.B) {
	const data = "data: {path: IN/rows.parquet}\n"
	for name, c := range map[string]growthCase{
		"copies":         {200_000, 16, data + "summary: {means: nystrom}\n"},
		"per_label":      {200_000, 16, data + "summary: {per_label: true}\n"},
		"wide per_label": {50_000, 512, data + "summary: {per_label: true}\n"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				few, many := c.measure(b, c.rows), c.measure(b, 10*c.rows)
				b.ReportMetric(many.requests/few.requests, "x-requests")
				b.ReportMetric(many.producerMiB/few.producerMiB, "x-memory")
				b.ReportMetric(few.planned/few.requests, "plan/run-few")
				b.ReportMetric(many.planned/many.requests, "plan/run-many")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
