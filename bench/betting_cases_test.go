package bench

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/internal/testenv"
)

var (
	firstSeed   = flag.Int("first-seed", 1000, "the first seed of the conditional test's cases; the method was tuned on those below 100")
	seedCount   = flag.Int("seeds", 0, "how many seeds of each case BenchmarkResidualCases takes; it skips without")
	caseSampler = flag.String("sampler", "residual", "the sampler that BenchmarkResidualCases measures")
	padding     = flag.Int("padding", 0, "how many irrelevant concepts to add to each case, each a noisy copy of one of its own")
	unrelated   = flag.Int("unrelated", 0, "how many concepts of pure noise to add to each case")
	manyScores  = flag.Bool("many-scores", false, "whether to test as in an audit of many classes, which differs from 34 concepts on")
	caseTest    = flag.String("test", "conditional", "the test that it measures; a case's real concepts are those of the conditional one")
)

// caseSets name cases of betting_cases.py.
var caseSets = []struct{ name, cases string }{
	{"nulls", "forest mlp product rule maximum ratio onehot heavy zeros hetero copies wide small forest_cal triple distance netproxy rare tight"},
	{"further", "parity stairs wave bump switch angle counts clusters haystack category duplicates videos"},
	{"groups", "users+group"},
	{"sources", "source:50_users source:500_users source:zipf_users source:50_users,_20,000_rows source:series source:video source:augmented source:chunks source:shuffled_chunks"},
	{"ours", "patients visits seasons crowd handful"},
	{"limits", "checker source:12_users source:overlapping_users source:users_who_mark_one_concept"},
	{"effects", "linear:1000:0.2 linear:5000:0.1 linear:5000:0.5 bent ushape crossed flag spread ordered"},
	{"large", "rule:100000"},
	{"million", "linear:1000000:0.02"},
}

// BenchmarkResidualCases logs the errors of whole conditional audits on tables whose truth is known:
//
//	go test -v -run '^$' -bench ResidualCases ./bench -timeout 1h -seeds 20
func BenchmarkResidualCases(b *testing.B) {
	if *seedCount == 0 {
		b.Skip("it takes minutes: ask for it with -seeds")
	}
	for _, set := range caseSets {
		b.Run(set.name, func(b *testing.B) {
			var all caseTally
			tallies, names := map[string]*caseTally{}, strings.Fields(set.cases)
			for _, name := range names {
				tallies[name] = new(caseTally)
			}
			for c := range readCases(b, *seedCount, names) {
				start := cpuTime(b)
				findings := c.audit(b, importance.Sampler(*caseSampler))
				took := cpuTime(b) - start
				all.add(c, findings, took)
				tallies[c.Name].add(c, findings, took)
			}
			for _, name := range names {
				b.Logf("%-34s %v", name, tallies[name])
			}
			b.Logf("%-34s %v", "all", &all)
		})
	}
}

// BenchmarkResidual compares the CPU time of conditional audits with the NumPy
// trial's, on one table of each of its hard nulls and of a small real effect.
func BenchmarkResidual(b *testing.B) {
	names := strings.Fields("forest mlp product rule maximum ratio onehot heavy zeros hetero triple distance netproxy rare tight linear:5000:0.1")
	cases, tests := slices.Collect(readCases(b, 1, names)), 0
	start := cpuTime(b)
	for b.Loop() {
		for _, c := range cases {
			tests += len(c.audit(b, importance.Residual))
		}
	}
	ours := (cpuTime(b) - start).Seconds()
	out, err := casesCommand(b, "time", 1, names).Output()
	if err != nil {
		b.Fatal(err)
	}
	theirs, err := strconv.ParseFloat(string(bytes.TrimSpace(out)), 64)
	if err != nil {
		b.Fatal(err)
	}
	theirs *= float64(b.N)
	b.ReportMetric(1e3*ours/float64(tests), "ms/test")
	b.ReportMetric(1e3*theirs/float64(tests), "trial-ms/test")
	b.ReportMetric(theirs/ours, "x-trial")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

type knownCase struct {
	Name                    string
	Rows, Concepts, Columns int
	Real, Categorical       []int

	seed    uint64
	columns [][]float64
}

func casesCommand(b *testing.B, verb string, seeds int, names []string) *exec.Cmd {
	trials := testenv.Shared(b, "../trials")
	if !hasNumPy() {
		b.Skip("python3 needs NumPy, SciPy and scikit-learn")
	}
	return python(append([]string{"betting_cases.py", trials, verb, strconv.Itoa(*firstSeed), strconv.Itoa(seeds)}, names...)...)
}

func hasNumPy() bool { return exec.Command("python3", "-c", "import scipy, sklearn").Run() == nil }

// python runs a script on one thread.
func python(args ...string) *exec.Cmd {
	cmd := exec.Command("python3", args...)
	cmd.Env = append(os.Environ(), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "PYTHONDONTWRITEBYTECODE=1")
	cmd.Stderr = os.Stderr
	return cmd
}

func readCases(b *testing.B, seeds int, names []string) iter.Seq[knownCase] {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	return func(yield func(knownCase) bool) {
		cmd := casesCommand(b, "write", seeds, names)
		pipe, err := cmd.StdoutPipe()
		check(err)
		check(cmd.Start())
		in := bufio.NewReader(pipe)
		for i := range seeds * len(names) {
			c := knownCase{seed: uint64(*firstSeed + i%seeds)}
			header, err := in.ReadBytes('\n')
			check(err)
			check(json.Unmarshal(header, &c))
			values := make([]float64, c.Rows*c.Columns)
			check(binary.Read(in, binary.LittleEndian, values))
			c.columns = slices.Collect(slices.Chunk(values, c.Rows))
			yield(c)
		}
		check(cmd.Wait())
	}
}

func (c knownCase) audit(b *testing.B, sampler importance.Sampler) []importance.Finding {
	more := c.irrelevant() // first, where they are most in the way
	table := importance.Table{Concepts: slices.Concat(more, c.columns[:c.Concepts]), Levels: map[int][]string{}}
	for _, j := range c.Categorical {
		for level := range int(slices.Max(c.columns[j])) + 1 {
			table.Levels[len(more)+j] = append(table.Levels[len(more)+j], strconv.Itoa(level))
		}
	}
	if c.Columns > c.Concepts+1 {
		for _, group := range c.columns[c.Concepts+1] {
			table.Groups = append(table.Groups, uint64(group))
		}
	}
	if sampler != importance.Residual {
		table = importance.Table{Concepts: table.Concepts}
	}
	study, err := importance.NewFrom(table, importance.Settings{Sampler: sampler, Seed: c.seed, ManyScores: *manyScores})
	if err != nil {
		b.Fatal(err)
	}
	findings, err := study.Ask(b.Context(), importance.Question{Test: importance.Test(*caseTest), Score: c.columns[c.Concepts], Row: c.Rows / 2, SubsetSize: 8})
	if err != nil {
		b.Fatal(err)
	}
	return slices.Concat(findings[len(more):], findings[:len(more)])
}

// irrelevant returns the concepts that the flags add.
func (c knownCase) irrelevant() (more [][]float64) {
	for rng := rand.New(rand.NewPCG(c.seed, 0)); len(more) < *padding+*unrelated; {
		copied := slices.Clone(c.columns[rng.IntN(c.Concepts)])
		spread := 2 * stat.StdDev(copied, nil)
		if len(more) >= *padding {
			clear(copied)
		}
		for i := range copied {
			copied[i] += spread * rng.NormFloat64()
		}
		more = append(more, copied)
	}
	return more
}

type caseTally struct {
	audits, false, first int // audits: all, with a false verdict, and in which concept 0 is important
	real, found          int
	intervals, covering  int // of the effects that are known
	tests                int
	took                 time.Duration
}

func (t *caseTally) add(c knownCase, findings []importance.Finding, took time.Duration) {
	count := func(n *int, condition bool) {
		if condition {
			*n++
		}
	}
	wrong := false
	for j, f := range findings {
		matters, found := slices.Contains(c.Real, j), f.Status == betting.Important
		wrong = wrong || found && !matters
		count(&t.real, matters)
		count(&t.found, matters && found)
		truth, known := 0.0, !matters
		if parts := strings.Split(c.Name, ":"); j == 0 && parts[0] == "linear" {
			truth, _ = strconv.ParseFloat(parts[2], 64)
			known = true
		}
		known = known && f.Low < f.High // or else there is no interval
		count(&t.intervals, known)
		count(&t.covering, known && f.Low <= truth && truth <= f.High)
	}
	count(&t.false, wrong)
	count(&t.first, findings[0].Status == betting.Important)
	t.audits, t.tests, t.took = t.audits+1, t.tests+len(findings), t.took+took
}

func (t *caseTally) String() string {
	return fmt.Sprintf("false in %d of %d audits; found %d of %d, concept 0 in %d; %d of %d intervals cover; %.1f ms a test",
		t.false, t.audits, t.found, t.real, t.first, t.covering, t.intervals, 1e3*t.took.Seconds()/float64(t.tests))
}
