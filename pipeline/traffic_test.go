package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// The rates are measured by bench/traffic.py. These tests follow one case of each kind through an audit.

const trafficDims = 24

// A visit is one row of a night's traffic.
type visit struct {
	id, label, user string
	vector          []float32
}

func around(rng *rand.Rand, centre []float32, spread float64) (x []float32) {
	for _, v := range centre {
		x = append(x, v+float32(spread*rng.NormFloat64()))
	}
	return x
}

// arrivals returns so many rows of each kind, each by a user of its own. Another seed gives other ids.
func arrivals(seed uint64, rowsOfKind ...int) (all []visit) {
	rng := rand.New(rand.NewPCG(seed, 1))
	for kind, rows := range rowsOfKind {
		centre := make([]float32, trafficDims)
		centre[kind] = 9
		for range rows {
			id := fmt.Sprintf("%xv", rng.Uint64())
			all = append(all, visit{id, fmt.Sprint("kind ", kind), id, around(rng, centre, 1)})
		}
	}
	return all
}

// inThreads replaces each row by several of its user.
func inThreads(rows []visit, size int, spread float64) (all []visit) {
	rng := rand.New(rand.NewPCG(uint64(math.Float32bits(rows[0].vector[0])), 2))
	for _, v := range rows {
		for k := range size {
			all = append(all, visit{fmt.Sprint(v.id, k, "m"), v.label, v.user, around(rng, v.vector, spread)})
		}
	}
	return all
}

func traffic(t *testing.T, rows []visit, settings ...string) *spec.Spec {
	t.Helper()
	var values []float32
	lines := []string{"id,label,user"}
	for _, v := range rows {
		values, lines = append(values, v.vector...), append(lines, v.id+","+v.label+","+v.user)
	}
	s := specOver(t, values, len(rows[0].vector), nil)
	s.Data.Metadata = testenv.WriteFile(t, filepath.Join(t.TempDir(), "meta.csv"), strings.Join(lines, "\n"))
	return with(t, s, settings...)
}

// baselineOf audits some rows, and returns the setting that compares with them.
func baselineOf(t *testing.T, rows []visit, settings ...string) string {
	t.Helper()
	s := traffic(t, rows, settings...)
	summarize(t, s)
	return "baseline=" + s.Out
}

func TestThreadsAreNoDriftAndHideNoNewKind(t *testing.T) {
	t.Parallel()
	for _, group := range []string{"data.group=", "data.group=user"} {
		before := baselineOf(t, inThreads(arrivals(1, 100, 100), 5, 0.3), group)
		usual := inThreads(arrivals(2, 100, 100), 5, 0.3)
		if r := summarize(t, traffic(t, usual, group, before)); r.Drift.Detected {
			t.Errorf("%s: %s", group, r.Changes.Headline)
		}
		r := summarize(t, traffic(t, append(usual, arrivals(3, 0, 0, 50)...), group, before))
		if !strings.HasPrefix(r.Changes.Headline, `The data has drifted: "kind 2" is new (`) {
			t.Errorf("%s: %s", group, r.Changes.Headline)
		}
	}
}

func TestABurstIsToldApartFromDrift(t *testing.T) {
	t.Parallel()
	rows := append(arrivals(2, 450, 450), inThreads(arrivals(3, 3, 2), 20, 0.2)...)
	for group, want := range map[string]string{
		"data.group=":     "100 rows came in 5 bursts of similar rows.",
		"data.group=user": "100 rows came in a burst from 5 groups.",
	} {
		r := summarize(t, traffic(t, rows, group, baselineOf(t, arrivals(1, 500, 500), group), "gates.fail_on_drift=true"))
		if r.Changes.Headline != "No drift was found in the embeddings. "+want || r.Gates[0].Status != "passed" || r.Drift.Bursts.Largest[0].Row < 900 {
			t.Errorf("%s: %s %+v", group, r.Changes.Headline, r.Drift.Bursts)
		}
	}
}

func TestVectorsOutOfStepWithTheirIDsAreDrift(t *testing.T) {
	t.Parallel()
	rows := arrivals(1, 150, 150)
	before, shifted := baselineOf(t, rows), slices.Clone(rows)
	for i := range shifted {
		shifted[i].vector = rows[(i+1)%len(rows)].vector
	}
	r := summarize(t, traffic(t, shifted, before, "gates.fail_on_drift=true"))
	if *r.Changes.Vectors.ChangedShare != 1 || r.Gates[0].Status != "failed" || !strings.Contains(r.Gates[0].Message, "out of step with their ids") {
		t.Errorf("%+v, and the gates are %+v", r.Changes.Vectors, r.Gates)
	}
	slices.Reverse(rows)
	if r := summarize(t, traffic(t, rows, before)); *r.Changes.Vectors.ChangedShare != 0 || r.Drift.Detected {
		t.Errorf("in another order: %s", r.Changes.Headline)
	}
}

func TestIDsThatBeginAfreshEachNightPairNothing(t *testing.T) {
	t.Parallel()
	night := func(seed uint64) []visit {
		rows := arrivals(seed, 150, 150)
		for i := range rows {
			rows[i].id = fmt.Sprint("row-", i+1)
		}
		return rows
	}
	r := summarize(t, traffic(t, night(2), baselineOf(t, night(1)), "gates.min_neighbour_overlap=0"))
	if r.Drift.Detected || r.Changes.Vectors != nil || r.Gates[0].Status != "not_evaluated" {
		t.Errorf("%s The gates are %+v", r.Changes.Headline, r.Gates)
	}
}

func TestASlowDriftShowsAgainstTheAnchorUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	out := "out=" + filepath.Join(t.TempDir(), "{date}")
	night := func(day, fresh int) (since, anchor string) {
		s := traffic(t, arrivals(uint64(day), 300, 300, fresh), out, "baseline=previous", "findings=false")
		s.Date = fmt.Sprintf("2026-03-%02d", day)
		r := summarize(t, s)
		if r.Drift == nil || !r.Drift.Detected {
			return "", r.Changes.Anchor
		}
		if !strings.HasPrefix(r.Changes.Headline, "The data has drifted since 2026-03-01: ") {
			t.Errorf("on night %d: %s", day, r.Changes.Headline)
		}
		return r.Drift.Since, r.Changes.Anchor
	}
	for day := 1; day < 10; day++ {
		if since, _ := night(day, 6*(day-1)); since != "" {
			if next, anchor := night(day+1, 6*(day-1)); next != "" || anchor != fmt.Sprintf("2026-03-%02d", day) {
				t.Errorf("after night %d, there is drift since %q, and the anchor is %q", day, next, anchor)
			}
			return
		}
	}
	t.Error("the drift passed every night")
}

func TestASmallBatchIsJudgedAgainstTheBaseline(t *testing.T) {
	t.Parallel()
	before := baselineOf(t, arrivals(1, 300, 300))
	rows := arrivals(2, 8, 7, 5)
	rows[0].label = "kind 1"
	r, lines := auditRows(t, traffic(t, rows, before))
	for name, score := range map[string]func(tableLine) float32{
		"outlier_score":     func(l tableLine) float32 { return l.OutlierScore },
		"baseline_distance": func(l tableLine) float32 { return *l.BaselineDistance },
	} {
		if top := topRows(lines, 5, score); slices.Min(top) != 15 {
			t.Errorf("by %s, the first are %v", name, top)
		}
	}
	if f := r.Findings; f.BaselineRows != 600 || *f.WrongLabelRows != 1 || f.LabelSuspects[0].Row != 0 || *lines[0].SuggestedLabel != "kind 0" {
		t.Errorf("against %d rows, these look wrong: %+v", f.BaselineRows, f.LabelSuspects)
	}
	_, usual := auditRows(t, traffic(t, rows[1:2], before))
	_, fresh := auditRows(t, traffic(t, rows[19:], before))
	if a, b := *usual[0].BaselineDistance, *fresh[0].BaselineDistance; math.Abs(float64(a-*lines[1].BaselineDistance)) > 1e-3 || b < 1.5*a || fresh[0].OutlierScore <= usual[0].OutlierScore {
		t.Errorf("alone, a usual row is %+v at %g, and a new one %+v at %g", usual[0], a, fresh[0], b)
	}
}

// tenNearest returns those of each row, by a plain search.
func tenNearest(rows []visit) (lists [][]int) {
	for i, a := range rows {
		dist2, order := make([]float64, len(rows)), make([]int, len(rows))
		for j, b := range rows {
			for d := range a.vector {
				dist2[j] += math.Pow(float64(a.vector[d]-b.vector[d]), 2)
			}
			order[j] = j
		}
		dist2[i] = math.Inf(1)
		slices.SortFunc(order, func(x, y int) int { return int(math.Copysign(1, dist2[x]-dist2[y])) })
		lists = append(lists, order[:10])
	}
	return lists
}

func TestANewEncoderIsJudgedByItsNeighbours(t *testing.T) {
	t.Parallel()
	rows := arrivals(1, 150, 150)
	before, was := baselineOf(t, rows, "data.model=old"), tenNearest(rows)
	for name, c := range map[string]struct {
		encode     func([]float32) []float32
		gate, says string
	}{
		"turned": {func(x []float32) []float32 {
			return append([]float32{0.6*x[0] - 0.8*x[5], 0.8*x[0] + 0.6*x[5]}, slices.Concat(x[1:5], x[6:])...)
		}, "passed", "keep 100% of their neighbours"},
		"blind to the kinds": {func(x []float32) []float32 { return x[2:12] }, "failed", "(worse)"},
	} {
		now, kept := slices.Clone(rows), 0.0
		for i := range now {
			now[i].vector = c.encode(now[i].vector)
		}
		for i, list := range tenNearest(now) {
			kept += float64(len(slices.DeleteFunc(list, func(j int) bool { return !slices.Contains(was[i], j) }))) / 3000
		}
		slices.Reverse(now)
		s := traffic(t, now, before, "data.model=new", "gates={min_neighbour_overlap: 0.5, fail_on_broken: false}")
		r := summarize(t, s)
		v := r.Changes.Vectors
		if v.PairedRows != 300 || math.Abs(v.NeighbourOverlap-kept) > 1e-3 || statuses(r) != c.gate || !strings.Contains(r.Changes.Headline, c.says) {
			t.Errorf("%s keeps %g: %s The gates are %+v", name, kept, r.Changes.Headline, r.Gates)
		}
		page, err := os.ReadFile(filepath.Join(s.Out, "report.html"))
		if err != nil || strings.Contains(string(page), "was nearest to") != (c.gate == "failed") {
			t.Errorf("%s: the report shows the wrong rows, or %v", name, err)
		}
	}
}

func TestRowsThatStrayTogetherRankBeforeALoneOne(t *testing.T) {
	t.Parallel()
	before, rows := baselineOf(t, arrivals(1, 600)), arrivals(2, 20)
	for i := range rows[:6] {
		copy(rows[i].vector[1:], around(rand.New(rand.NewPCG(uint64(i), 3)), make([]float32, trafficDims-1), 0.5))
		rows[i].vector[3] += 4.5
	}
	rows[5].vector[3], rows[5].vector[4] = 0, -5.2
	r, lines := auditRows(t, traffic(t, rows, before))
	if *lines[5].BaselineDistance < *lines[0].BaselineDistance || lines[5].OutlierScore > lines[0].OutlierScore || r.Findings.OutlierRows != 0 {
		t.Errorf("the lone row is %+v at %g, another %+v at %g, and %d are outliers", lines[5], *lines[5].BaselineDistance, lines[0], *lines[0].BaselineDistance, r.Findings.OutlierRows)
	}
}

func TestAStuckEncoderHasALargeMMD(t *testing.T) {
	t.Parallel()
	rows := arrivals(2, 300, 300)
	for i := range rows[:540] {
		rows[i].vector = make([]float32, trafficDims)
	}
	r := summarize(t, traffic(t, rows, baselineOf(t, arrivals(1, 300, 300))))
	if !r.Drift.Detected || r.Drift.MMD2 < 0.1 {
		t.Errorf("%s %+v", r.Changes.Headline, r.Drift)
	}
}
