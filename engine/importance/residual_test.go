package importance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
	"github.com/embaudit/embaudit/internal/testenv"
)

var onRows = Settings{Sampler: Residual}

func askTable(t *testing.T, table Table, q Question) []Finding {
	t.Helper()
	return must(must(NewFrom(table, Settings{Sampler: Residual, Repeats: 2})).Ask(t.Context(), q))
}

func wantCovered(t *testing.T, what any, f Finding, truth, width float64) {
	t.Helper()
	if !(f.Low <= truth && truth <= f.High && f.Low < f.Effect && f.Effect < f.High && f.High-f.Low < width) {
		t.Errorf("%v: the effect is %.3f, from %.3f to %.3f; want about %.3f, in an interval narrower than %v", what, f.Effect, f.Low, f.High, truth, width)
	}
}

func TestResidualMeasuresAndRanksEffects(t *testing.T) {
	const rows = 5000
	rng := rand.New(rand.NewPCG(1, 1))
	z := normals(rng, 5, rows)
	z[0][0], z[1][0] = 1.5, 1.5
	slopes := []float64{0.15, -0.5, 1, 0, 0}
	y := column(rows, func(i int) float64 { return 0.15*z[0][i] - 0.5*z[1][i] + z[2][i] + rng.NormFloat64() })
	sd := math.Sqrt(floats.Dot(slopes, slopes) + 1)
	simdtest.EachPath(t, func(t *testing.T) {
		for _, test := range []Test{Global, Conditional} {
			findings := askTable(t, Table{Concepts: z}, Question{Test: test, Score: y})
			wantStatuses(t, test, findings, important, important, important, notShown, notShown)
			for j, slope := range slopes {
				wantCovered(t, test, findings[j], slope/map[Test]float64{Global: sd, Conditional: math.Hypot(slope, 1)}[test], 0.15)
			}
			a, b := findings[3], findings[4]
			if findings[2].Rank != 1 || findings[1].Rank != 2 || findings[0].Rank != 3 || a.Rank < b.Rank != (max(-a.Low, a.High) > max(-b.Low, b.High)) {
				t.Errorf("%s: the ranks do not follow the effects and then the bounds: %+v", test, findings)
			}
		}
	})
	f := askTable(t, Table{Concepts: z}, Question{Test: Local, Score: y, SubsetSize: 2})[1]
	wantCovered(t, Local, f, -0.5*1.5/sd, 0.5)
	if f.Status != important || math.Abs(f.Percentile-93.3) > 1 {
		t.Errorf("the row has a percentile of %.1f and the concept is %s, want about 93.3 and important", f.Percentile, f.Status)
	}
}

func TestResidualSeesOnlyTheOrderOfValues(t *testing.T) {
	z, logits := driven(1000)
	squeezed := func(x []float64) []float64 {
		return column(len(x), func(i int) float64 { return 1 / (1 + math.Exp(200-20*x[i])) })
	}
	bent := [][]float64{squeezed(z[0]), z[1], squeezed(z[2])}
	if diff := cmp.Diff(ask(t, z, onRows, Conditional, logits), ask(t, bent, onRows, Conditional, squeezed(logits))); diff != "" {
		t.Error(diff)
	}
	// The global effect is that of the values themselves, which one row can swamp.
	if want, got := ask(t, z, onRows, Global, logits)[0], ask(t, bent, onRows, Global, squeezed(logits))[0]; got.EValue != want.EValue || got.Other < 0.7 {
		t.Errorf("the global e-value is %v, want %v; another payoff reaches %.2f", got.EValue, want.EValue, got.Other)
	}
}

func TestResidualSeesMoreThanSlopes(t *testing.T) {
	const rows = 4000
	rng := rand.New(rand.NewPCG(2, 2))
	z := normals(rng, 4, rows)
	for name, shape := range map[string]func(i int) float64{
		"a U":            func(i int) float64 { return 0.5 * z[0][i] * z[0][i] },
		"an interaction": func(i int) float64 { return 0.6 * z[0][i] * z[1][i] },
	} {
		f := ask(t, z, onRows, Conditional, column(rows, func(i int) float64 { return shape(i) + rng.NormFloat64() }))
		if f[0].Status != important || math.Abs(f[0].Effect) > 0.1 || f[0].Other < 0.2 || f[0].Other > 0.6 || f[3].Other > 0 {
			t.Errorf("%s: %s with an effect of %.2f and another of %.2f, and a null has %.2f", name, f[0].Status, f[0].Effect, f[0].Other, f[3].Other)
		}
	}
}

// The score never reads concept 0, which is a noisy copy of what it computes.
func TestResidualClearsAProxyThatKDEAccuses(t *testing.T) {
	for name, c := range map[string]struct {
		concepts int
		of       func(a, b float64) float64
	}{
		"a product":          {4, func(a, b float64) float64 { return math.Tanh(2 * a * b) }},
		"a parity":           {4, func(a, b float64) float64 { return math.Copysign(1, a*b) }},
		"a product, of many": {60, func(a, b float64) float64 { return a * b }},
	} {
		const rows = 3000
		rng := rand.New(rand.NewPCG(3, 3))
		z := normals(rng, c.concepts, rows)
		y := column(rows, func(i int) float64 { return c.of(z[1][i], z[c.concepts-1][i]) })
		z[0] = column(rows, func(i int) float64 { return y[i] + 0.3*rng.NormFloat64() })
		y = madeUp(y, rng)
		q := Question{Test: Conditional, Score: y}
		accused := must(must(New(z, Settings{Sampler: KDE, Repeats: 1})).Play(t.Context(), q, 0, 1))[0]
		f := must(must(New(z, onRows)).Play(t.Context(), q, 0, 1))[0]
		// A small effect shows that the shape was learnt, and not merely covered by the margin.
		if accused.EValue < 20 || f.EValue > 1 || math.Abs(f.Effect) > 0.2 {
			t.Errorf("%s: e-values of %.3g under kde and %.3g under residual, with an effect of %.2f", name, accused.EValue, f.EValue, f.Effect)
		}
	}
}

func TestTheProxyPlaceboTellsTheSamplersApart(t *testing.T) {
	z, score := driven(2000)
	questions := slices.Repeat([]Question{{Test: Conditional, Score: score}}, 20)
	for sampler, want := range map[Sampler]bool{KDE: true, Residual: false} {
		tally := must(must(New(z, Settings{Sampler: sampler})).Placebos(t.Context(), Proxy, 0, questions))
		if tally.Tests != 20 || tally.Excessive(0.05) != want {
			t.Errorf("%s: %+v", sampler, tally)
		}
	}
	if tally := must(must(New(z[:2], onRows)).Placebos(t.Context(), Proxy, 0, questions)); tally.Tests != 0 {
		t.Errorf("two concepts have no product to stand in for, but: %+v", tally)
	}
}

func TestCategories(t *testing.T) {
	const rows = 4000
	rng := rand.New(rand.NewPCG(4, 4))
	names := []string{"red", "green", "blue", "unused", "teal", "plum", "rust"}
	colour := column(rows, func(i int) float64 {
		if i >= rows-15 {
			return float64(4 + i%3)
		}
		return float64(rng.IntN(3))
	})
	colour[0] = 1
	// The shade goes with the colour, and the score does not read it.
	shade := column(rows, func(i int) float64 { return map[bool]float64{true: 1}[rng.Float64() < 0.2+0.5*math.Mod(colour[i], 2)] })
	size := normals(rng, 1, rows)[0]
	size[0] = 1
	y := column(rows, func(i int) float64 { return size[i] - math.Mod(colour[i], 2) + rng.NormFloat64() })
	table := Table{
		Concepts: [][]float64{colour, shade, size, make([]float64, rows), column(rows, func(i int) float64 { return float64(i) })},
		Levels:   map[int][]string{0: names, 1: {"light", "dark"}, 3: {"only"}, 4: make([]string, rows)},
	}
	for test, shade := range map[Test]betting.Status{Global: important, Conditional: notShown, Local: notShown} {
		f := askTable(t, table, Question{Test: test, Score: y, SubsetSize: 2})
		wantStatuses(t, test, f, important, shade, important, untestable, untestable)
		if f[0].Level != "green" || f[0].Effect > -0.2 || f[2].Level != "" || test != Local && f[1].Level != "dark" {
			t.Errorf("%s: the levels are %q, with an effect of %.2f, %q and %q", test, f[0].Level, f[0].Effect, f[1].Level, f[2].Level)
		}
		study := must(NewFrom(table, onRows))
		for _, kind := range []Placebo{Shuffled, Bystander, Proxy} {
			questions := slices.Repeat([]Question{{Test: test, Score: y, SubsetSize: 1}}, 6)
			if tally := must(study.Placebos(t.Context(), kind, 0, questions)); tally.Rejections > 1 || tally.Tests == 6 != kind.Applies(test, 1) {
				t.Errorf("%s, %s: %+v", test, kind, tally)
			}
		}
	}
	if got, want := must(NewFrom(table, onRows)).Contents().Merged, []float64{15.0 / rows, 0, 0, 0, 1}; !slices.Equal(got, want) {
		t.Errorf("the shares of merged rows are %v, want %v", got, want)
	}
	if got := askTable(t, table, Question{Test: Local, Score: y, Row: rows - 1})[0].Level; got != mergedLevel {
		t.Errorf("a row of a rare level has the level %q", got)
	}
}

// users returns a table in which each user has an offset in every column, and the score reads nothing.
func users(seed uint64, count, each int) (Table, []float64) {
	rng := rand.New(rand.NewPCG(seed, 5))
	columns := normals(rng, 5, count)
	table := Table{Groups: make([]uint64, count*each)}
	for j, offsets := range columns {
		columns[j] = column(count*each, func(i int) float64 { return offsets[i%count] + 0.5*rng.NormFloat64() })
	}
	for i := range table.Groups {
		table.Groups[i] = uint64(i % count)
	}
	table.Concepts = columns[1:]
	return table, columns[0]
}

func TestGroupsAreNotTakenForIndependentRows(t *testing.T) {
	for _, test := range tests {
		var with, without int
		for seed := range uint64(4) {
			table, y := users(seed, 30, 100)
			count := func() int {
				findings := askTable(t, table, Question{Test: test, Score: y, SubsetSize: 1})
				return len(slices.DeleteFunc(findings, func(f Finding) bool { return f.Status != important }))
			}
			with += count()
			table.Groups = nil
			without += count()
		}
		if with > 0 || without == 0 {
			t.Errorf("%s: %d false verdicts with the groups, and %d without", test, with, without)
		}
		table, y := users(9, 300, 10)
		floats.Add(y, table.Concepts[0])
		row := floats.MaxIdx(table.Concepts[0][:20])
		wantStatuses(t, test, askTable(t, table, Question{Test: test, Score: y, Row: row, SubsetSize: 1}), important, notShown, notShown, notShown)

		table, y = users(9, 3, 100)
		wantStatuses(t, test, askTable(t, table, Question{Test: test, Score: y}), untestable)
	}
}

func TestCopiesCountOnce(t *testing.T) {
	z, y := driven(300)
	repeated := Table{}
	for _, c := range z {
		repeated.Concepts = append(repeated.Concepts, slices.Concat(c, slices.Repeat(c[:1], 5000), slices.Repeat(c, 9)))
	}
	score := slices.Concat(y, slices.Repeat(y[:1], 5000), slices.Repeat(y, 9))
	for _, test := range []Test{Global, Conditional} {
		want := askTable(t, Table{Concepts: z}, Question{Test: test, Score: y})
		if diff := cmp.Diff(want, askTable(t, repeated, Question{Test: test, Score: score})); diff != "" {
			t.Errorf("%s:\n%s", test, diff)
		}
	}
	if f := askTable(t, repeated, Question{Test: Local, Score: score, Row: 4000})[0]; f.Percentile != percentileOf(z[0], 0) {
		t.Errorf("an explained copy has the percentile %v, want its original's", f.Percentile)
	}
	flags := normals(rand.New(rand.NewPCG(6, 6)), 8, 3000)
	for _, c := range flags {
		for i := range c {
			c[i] = math.Floor(c[i] / 9)
		}
	}
	if rows := must(New(flags, onRows)).Contents().Rows; rows != 3000 {
		t.Errorf("rows that agree by chance were dropped: %d of 3000 are left", rows)
	}
	rare := column(3000, func(i int) float64 { return float64(i / 2850) })
	if rows := must(New([][]float64{rare, rare, rare, rare}, onRows)).Contents().Rows; rows != 3000 {
		t.Errorf("rows with the same four words were dropped: %d of 3000 are left", rows)
	}
}

func TestResidualOnAwkwardTables(t *testing.T) {
	z, score := driven(1500)
	lone := make([]float64, len(score))
	lone[1] = 1
	for _, test := range tests {
		wantStatuses(t, "a concept of one row", ask(t, [][]float64{z[0], lone}, onRows, test, score), important, unimportant)
		wantStatuses(t, "a score of one row", ask(t, z, onRows, test, lone), unimportant, unimportant, unimportant)
		for _, rows := range []int{1, 2, 7, 8, 9, 17, 33} {
			table := normals(rand.New(rand.NewPCG(7, 7)), 41, rows)
			for _, concepts := range []int{2, 40} {
				want := map[bool]betting.Status{true: untestable, false: unimportant}[rows < 8]
				wantStatuses(t, fmt.Sprint(test, rows, "rows"), ask(t, table[:concepts], onRows, test, table[40]), want, want)
			}
		}
	}
}

func TestDividingResidualWorkChangesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	z := normals(rng, 36, 700) // enough for a shortlist, whose ratings are kept between tests
	score := column(700, func(i int) float64 { return z[1][i]*z[2][i] + z[0][i] })
	settings := Settings{Sampler: Residual, Repeats: 2, MaxSteps: 40}
	used := must(New(z, settings))
	for _, test := range tests {
		q := Question{Test: test, Score: score, SubsetSize: 1}
		must(used.Play(t.Context(), Question{Test: test, Score: z[5]}, 0, 3))
		last, first := must(used.Play(t.Context(), q, 1, 3)), must(used.Play(t.Context(), q, 0, 1))
		if diff := cmp.Diff(must(must(New(z, settings)).Play(t.Context(), q, 0, 3)), append(first, last...)); diff != "" {
			t.Errorf("%s:\n%s", test, diff)
		}
	}
}

// One round leaves much of this score unexplained, which dilutes any effect.
func TestAThoroughTestLearnsWhatTheFirstRoundHides(t *testing.T) {
	const rows = 3000
	rng := rand.New(rand.NewPCG(9, 9))
	z := normals(rng, 6, rows)
	y := column(rows, func(i int) float64 { return z[1][i]*z[2][i] + z[3][i]*z[4][i] + 0.01*z[0][i] })
	hasty := askTable(t, Table{Concepts: z}, Question{Test: Conditional, Score: y})[0]
	thorough := askTable(t, Table{Concepts: z}, Question{Test: Conditional, Score: y, Thorough: []int{0}})[0]
	if hasty.Status == important || thorough.Effect < hasty.Effect+0.02 {
		t.Errorf("the effect is %.3f after one round, and %.3f after all", hasty.Effect, thorough.Effect)
	}
}

func TestBadTablesAreErrors(t *testing.T) {
	z := [][]float64{{0, 1, 2}}
	for i, c := range []struct {
		table   Table
		sampler Sampler
	}{
		{Table{Levels: map[int][]string{0: {"a", "b", "c"}}}, KDE},
		{Table{Groups: []uint64{1, 2, 3}}, KDE},
		{Table{Groups: []uint64{1, 2}}, Residual},
		{Table{Levels: map[int][]string{0: {"a", "b"}}}, Residual},
		{Table{Levels: map[int][]string{1: {"a", "b", "c"}}}, Residual},
	} {
		c.table.Concepts = z
		if _, err := NewFrom(c.table, Settings{Sampler: c.sampler}); err == nil {
			t.Errorf("table %d: no error", i)
		}
	}
	concepts, score := driven(200)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := must(New(concepts, onRows)).Ask(ctx, Question{Test: Conditional, Score: score}); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancellation: %v", err)
	}
}

// This test and the next log figures of docs/performance.md.
func TestLocalPower(t *testing.T) {
	testenv.Slow(t)
	const rows, concepts, explained = 20_000, 10, 40
	rng := rand.New(rand.NewPCG(1001, 11))
	z := normals(rng, concepts, rows)
	y := column(rows, func(i int) float64 { return 0.2*z[0][i] + math.Sqrt(0.96)*rng.NormFloat64() })
	study, tried, found, covered, falsely := must(New(z, onRows)), 0, 0, 0, 0
	for row := 0; tried < explained; row++ {
		if math.Abs(math.Abs(z[0][row])-1) > 0.05 { // so that the shift is 0.2
			continue
		}
		tried++
		for j, f := range must(study.Ask(t.Context(), Question{Test: Local, Score: y, Row: row, SubsetSize: 2})) {
			switch shift := 0.2 * z[0][row]; {
			case j == 0 && f.Low <= shift && shift <= f.High:
				covered++
				fallthrough
			case j == 0:
				found += map[bool]int{true: 1}[f.Status == important]
			case f.Status == important:
				falsely++
			}
		}
	}
	t.Logf("a shift of 0.2 is found at %d of %d rows, and covered at %d; %d false verdicts", found, tried, covered, falsely)
	if found < explained*7/10 || covered < explained*95/100 || falsely > 1 {
		t.Fail()
	}
}

func TestResidualPlacebosOnCLIP(t *testing.T) {
	testenv.Slow(t)
	for _, name := range []string{"pets", "caltech"} {
		data := loadCLIP(t, name)
		rows, study := data.defaultRows(t), must(New(data.concepts, Settings{Sampler: Residual, Seed: 1001}))
		for test, games := range map[Test]int{Global: 400, Conditional: 100, Local: 1000} {
			for _, kind := range []Placebo{Shuffled, Bystander, Proxy} {
				if !kind.Applies(test, 2) {
					continue
				}
				tally := must(study.Placebos(t.Context(), kind, 0, data.softmax().questions(test, rows, games)))
				if report(t, Residual, fmt.Sprintf("%s, %s, %s", name, test, kind), tally); !(tally.rate() <= alpha) {
					t.Fail()
				}
			}
		}
	}
}
