package residual

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func numbers(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// newCase returns a table of normal concepts, and a score that is a function of them.
func newCase(rows, concepts int, score func(x []float64, noise float64) float64) (*Table, *Variable) {
	rng := rand.New(rand.NewPCG(1, 2))
	columns, y := rowsOf(make([]float64, rows*concepts), concepts), make([]float64, rows)
	for i := range y {
		x := make([]float64, concepts)
		for j := range x {
			x[j] = rng.NormFloat64()
			columns[j][i] = x[j]
		}
		y[i] = score(x, rng.NormFloat64())
	}
	var variables []*Variable
	for _, column := range columns {
		variables = append(variables, variableOf(Standardised(column)))
	}
	return NewTable(Deal(numbers(rows), nil, rng), variables), variableOf(Standardised(y))
}

func TestNormalScores(t *testing.T) {
	got := NormalScores([]float64{7, -1e300, 7, 0.5, 1e-300, 9})
	want := []float64{4.5, 1, 4.5, 3, 2, 6}
	for i, rank := range want {
		want[i] = distuv.UnitNormal.Quantile((rank - 0.5) / 6)
	}
	mean, sd := stat.PopMeanStdDev(want, nil)
	for i := range want {
		if math.Abs(float64(got[i])-(want[i]-mean)/sd) > 1e-6 {
			t.Errorf("value %d scores %v, want %v", i, got[i], (want[i]-mean)/sd)
		}
	}
}

func TestDealKeepsEachGroupInOneCell(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, count := range []int{1, 9, 300, 3000} {
		groups := make([]uint64, 3000)
		for i := range groups {
			groups[i] = uint64(i % count)
		}
		l, cellOf := Deal(numbers(len(groups)), groups, rng), map[uint64]int{}
		for c := range l.cellCount() {
			for _, row := range l.Rows[l.cells[c]:l.cells[c+1]] {
				if cell, seen := cellOf[groups[row]]; seen && cell != c {
					t.Fatalf("%d groups: one is in cells %d and %d", count, cell, c)
				}
				cellOf[groups[row]] = c
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(l.Rows)), numbers(len(groups))) || len(l.Leaders) != count || len(cellOf) != count {
			t.Errorf("%d groups: rows were lost, or there are %d leaders", count, len(l.Leaders))
		}
	}
}

// The oracle takes the chosen features as given, and redoes the rest in float64.
func TestPayoffsAgainstLeastSquares(t *testing.T) {
	const rows = 2 * (searchRows + 700) // so that the search sees only some
	table, y := newCase(rows, 3, func(x []float64, noise float64) float64 { return x[1]*x[2] + 0.3*x[0] + noise })
	z, w := variableOf(table.columns[1]), table.borrow()
	targets := append(withMagnitude(z), y.Columns[0])
	var models [2]*model
	var residuals [2]mat.Dense
	for i, h := range table.halves() {
		m := table.newModel(h, w, []int{0}, z, y, targets)
		for m.round() {
			models[i] = m
		}
		p := compile(m.chosen())
		p.run(p.scratch(&arena{rows: rows}), table.columns)
		terms := append(pick(table.columns, m.linearFit.columns), valuesOf(m.chosen(), block)...)
		for _, f := range m.chosen() {
			for k, row := range h.rows {
				if math.Abs(float64(f.values[searched][k]-f.values[block][row])) > 1e-3 {
					t.Fatalf("a feature is %v in the search, and %v when computed again", f.values[searched][k], f.values[block][row])
				}
			}
		}
		design, values := dense(terms), dense(targets)
		var beta mat.Dense
		if err := beta.Solve(design.Slice(h.from, h.to, 0, len(terms)), values.Slice(h.from, h.to, 0, len(targets))); err != nil {
			t.Fatal(err)
		}
		residuals[i].Mul(design, &beta)
		residuals[i].Sub(values, &residuals[i])
	}
	_, middle := table.span(0)
	var held, gaps mat.Dense
	held.Stack(residuals[1].Slice(0, middle, 0, 3), residuals[0].Slice(middle, rows, 0, 3))
	gaps.Sub(&residuals[0], &residuals[1])
	for target := range 3 {
		sd := math.Sqrt(mat.Dot(held.ColView(target), held.ColView(target))/rows + 1e-4)
		for _, m := range []*mat.Dense{&held, &gaps} {
			column := m.ColView(target).(*mat.VecDense)
			column.ScaleVec(1/sd, column)
		}
	}
	effect, agreement := mat.Dot(held.ColView(0), held.ColView(2))/rows, 1-mat.Dot(gaps.ColView(0), gaps.ColView(0))/rows
	if math.Abs(effect-0.3/math.Hypot(0.3, 1)) > 0.02 {
		t.Errorf("the effect is %v: the product was not learnt", effect)
	}

	g := newGame(sizesOf(table.cells), 1)
	levels, others := table.sumResiduals(w, models, nil).payoffs(g, gapMargin)
	for i, p := range append(levels, others...) {
		target, times := []int{0, 1, 0, 0}[i], table.columns[[]int{0, 0, 2, 3}[i]]
		var bias float64
		var want moments
		for look, got := range p.looks {
			for _, c := range []int{0, 1, 2, 3, 128, 129, 130, 131} {
				c += 4 * look
				var sum float64
				for row := table.cells[c]; row < table.cells[c+1]; row++ {
					sum += held.At(row, target) * held.At(row, 2) * float64(times[row])
					bias += gaps.At(row, target) * (gaps.At(row, 2) - effect*gaps.At(row, 0)) * float64(times[row]) / rows
				}
				want = moments{want.sum + sum, want.squares + sum*sum, want.sized + sum*g.sizes[c]}
			}
			if math.Abs(got.sum-want.sum) > 0.01 || math.Abs(got.squares/want.squares-1) > 1e-4 || math.Abs(got.sized-want.sized) > 0.01*g.sizes[0] {
				t.Fatalf("payoff %d has the moments %v at look %d, want %v", i, got, look, want)
			}
		}
		if want := 0.005 + 2.5*math.Abs(bias)/agreement; math.Abs(p.margin-want) > 1e-5 {
			t.Errorf("payoff %d has the margin %v, want %v", i, p.margin, want)
		}
	}
}

func dense(columns [][]float32) *mat.Dense {
	m := mat.NewDense(len(columns[0]), len(columns), nil)
	m.Apply(func(i, j int, _ float64) float64 { return float64(columns[j][i]) }, m)
	return m
}

func TestATreeFindsTheBoxOfARule(t *testing.T) {
	table, y := newCase(4000, 4, func(x []float64, _ float64) float64 {
		return max(min(math.Copysign(1, x[2]-0.3), math.Copysign(1, -x[3])), 0)
	})
	halves := table.halves()
	m := table.newModel(halves[0], table.borrow(), []int{0}, variableOf(table.columns[1]), y, y.Columns)
	best := 0.0
	for _, box := range m.boxes(m.targets[0].values) {
		columns := dense([][]float32{box.values[searched], m.targets[0].values})
		best = max(best, stat.Correlation(mat.Col(nil, 0, columns), mat.Col(nil, 1, columns), nil))
	}
	if best < 0.98 {
		t.Errorf("the best box correlates %.3f with the rule", best)
	}
	if slices.ContainsFunc(halves[0].edges[1], func(edge float32) bool { return slices.Contains(halves[1].edges[1], edge) }) {
		t.Error("the halves share an edge")
	}
}

func TestTheGameIsFairAndItsIntervalsCover(t *testing.T) {
	const trials, alpha = 2000, 0.1
	rng := rand.New(rand.NewPCG(5, 6))
	for _, clustering := range []float64{1, 16} {
		g := newGame(slices.Repeat([]float64{16}, 64), clustering)
		if wealth := g.wealth(0, 0); math.Abs(wealth-1) > 1e-12 {
			t.Errorf("the stakes' weights sum to %v", wealth)
		}
		var rejected, missed, found int
		for range trials {
			null, shifted := make([]float64, 64), make([]float64, 64)
			shift := 0.15 * math.Sqrt(clustering)
			for c := range null {
				null[c] = math.Sqrt(16*clustering) * rng.NormFloat64()
				shifted[c] = null[c] + 16*shift
			}
			var r Result
			if g.measure(&r, []payoff{g.payoff(shifted)}, nil, alpha, 5); r.Low > shift || r.High < shift {
				missed++
			}
			if slices.Max(g.play([]payoff{g.payoff(null)}, 1/alpha)) >= 1/alpha {
				rejected++
			}
			if slices.Max(g.play([]payoff{g.payoff(shifted)}, 1/alpha)) >= 1/alpha {
				found++
			}
		}
		if rejected > alpha*trials || missed > alpha*trials || found < 0.8*trials {
			t.Errorf("clustering %v: of %d trials, %d reject a null, %d intervals miss, and %d find a shift", clustering, trials, rejected, missed, found)
		}
	}
}

func TestRanked(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	values := []float64{0, math.Copysign(0, -1), 0, 5e-324, -5e-324, 1e300, -1e300}
	for range 3000 {
		values = append(values, rng.NormFloat64(), float64(rng.IntN(9)-4))
	}
	want := numbers(len(values))
	slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(values[a], values[b]) })
	for i, k := range ranked(values) {
		if k.row != want[i] {
			t.Fatalf("rank %d has row %d, want %d", i, k.row, want[i])
		}
	}
}

func variableOf(columns ...[]float32) *Variable { return &Variable{Columns: columns} }

// Far from the mean every stake loses, so a search that starts there finds no bound.
func TestAPreciseEstimateHasANarrowInterval(t *testing.T) {
	g := newGame(slices.Repeat([]float64{1e4}, 256), 1)
	p := g.payoff(slices.Repeat([]float64{5e3}, 256))
	var r Result
	if g.measure(&r, []payoff{p}, nil, 0.05, 300); r.Low > 0.5 || r.High < 0.5 || r.High-r.Low > 0.01 {
		t.Errorf("the interval is %v to %v", r.Low, r.High)
	}
}

func TestAnInflatedGameIsFair(t *testing.T) {
	const trials, inflation = 2000, 25
	rng, g := rand.New(rand.NewPCG(7, 8)), newGame(slices.Repeat([]float64{16}, 64), 1)
	rejected := map[float64]int{}
	for range trials {
		// All cells share an error, which they cannot show.
		sums, shared := make([]float64, 64), math.Sqrt((inflation-1)/g.rows)*rng.NormFloat64()
		for c := range sums {
			sums[c] = 4*rng.NormFloat64() + 16*shared
		}
		p := g.payoff(sums)
		for _, p.inflation = range []float64{1, inflation} {
			if slices.Max(g.play([]payoff{p}, 20)) >= 20 {
				rejected[p.inflation]++
			}
		}
	}
	if rejected[1] < trials/3 || rejected[inflation] > trials/20 {
		t.Errorf("of %d nulls, so many are rejected at each inflation: %v", trials, rejected)
	}
}

func TestAFactorWithoutSomeVariablesIsThatOfTheOthers(t *testing.T) {
	rng, columns := rand.New(rand.NewPCG(1, 2)), make([][]float32, 7)
	for c := range columns {
		for range 32 {
			columns[c] = append(columns[c], float32(rng.NormFloat64()+0.5))
		}
	}
	h, all := &half{products: allProducts(columns, 0, 32)}, []int{0, 1, 2, 3, 4, 5, 6}
	whole := h.factorise(all, 7) // which must stay as it is
	for _, gone := range [][]int{{0}, {3}, {6}, {1, 2}, {0, 4, 6}, nil} {
		got, want := whole.without(gone), h.factorise(slices.DeleteFunc(slices.Clone(all), func(c int) bool { return slices.Contains(gone, c) }), 7)
		if !slices.EqualFunc(got, want, func(a, b []float64) bool { return floats.EqualApprox(a, b, 1e-12) }) {
			t.Errorf("without %d: %v, want %v", gone, got, want)
		}
	}
}
