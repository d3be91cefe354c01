package drift_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/internal/testenv"
)

// A world draws rows of several kinds, each a normal cloud around its own point.
type world struct {
	*rand.Rand
	dims    int
	centres [][]float32
}

func newWorld(seed uint64, dims int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), dims: dims}
	for range 12 {
		w.centres = append(w.centres, w.around(make([]float32, dims), 3))
	}
	return w
}

func (w *world) around(centre []float32, spread float64) []float32 {
	x := slices.Clone(centre)
	for d := range x {
		x[d] += float32(spread * w.NormFloat64())
	}
	return x
}

// night has so many rows of each kind, in that order.
func (w *world) night(rows ...int) drift.Night {
	m := gram.Matrix{Dims: w.dims}
	for kind, n := range rows {
		for range n {
			m.Data = append(m.Data, w.around(w.centres[kind], 1)...)
		}
	}
	return drift.Night{Rows: int64(m.Len()), Distinct: int64(m.Len()), Sample: m}
}

// usual has about so many rows, each of any of the first ten kinds.
func (w *world) usual(rows int) []int {
	counts := make([]int, 10)
	for range rows {
		counts[w.IntN(10)]++
	}
	return counts
}

// withPile gives a vector, which the night has in its sample too, so many rows.
func withPile(n drift.Night, x []float32, copies int64) drift.Night {
	n.Sample.Data, n.Repeated = slices.Concat(n.Sample.Data, x), gram.Matrix{Data: slices.Concat(n.Repeated.Data, x), Dims: len(x)}
	n.Rows, n.Distinct, n.Copies = n.Rows+copies, n.Distinct+1, append(slices.Clone(n.Copies), copies)
	return n
}

// sketched keeps so many of a night's rows whole, and the others as sketches.
func (w *world) sketched(n drift.Night, whole int) drift.Night {
	m := gram.Matrix{Dims: w.dims}
	for _, i := range w.Perm(n.Sample.Len()) {
		m.Data = append(m.Data, n.Sample.Row(i)...)
	}
	n.Sample, n.Further = m.Slice(0, whole), drift.Sketch(m.Slice(whole, m.Len()))
	return n
}

func (w *world) compare(t *testing.T, now, before drift.Night, alpha float64) *drift.Comparison {
	t.Helper()
	c, err := drift.Compare(t.Context(), gram.Kernel{Gamma: 0.05 / float64(w.dims)}, now, before, alpha, w.Rand)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func fired(c *drift.Comparison) (names string) {
	for _, b := range c.Bettors {
		if b.Fired {
			names += b.Name + " "
		}
	}
	return names
}

func countTrue(flags []bool) int {
	return len(slices.DeleteFunc(slices.Clone(flags), func(f bool) bool { return !f }))
}

func marks(t *testing.T, c *drift.Comparison, rows gram.Matrix, centre []float32) []bool {
	t.Helper()
	inside := make([]bool, rows.Len())
	if err := c.New.Mark(t.Context(), rows, centre, inside); err != nil {
		t.Fatal(err)
	}
	return inside
}

func TestANewKindIsFoundAndNothingWent(t *testing.T) {
	t.Parallel()
	for _, whole := range []int{1200, 300} { // 300 rows alone would have too few new ones
		w := newWorld(1, 200)
		now, before := w.night(append(w.usual(1160), 40)...), w.night(w.usual(1200)...)
		c := w.compare(t, w.sketched(now, whole), w.sketched(before, whole), 0.01)
		inside := marks(t, c, now.Sample, nil)
		if old, fresh := countTrue(inside[:1160]), countTrue(inside[1160:]); !strings.Contains(fired(c), "new_kinds") || old > 4 || fresh < 34 {
			t.Errorf("%d whole: %q fired, and marked %d old rows and %d of 40 new ones", whole, fired(c), old, fresh)
		}
		if countTrue(c.Thinned) > 0 || countTrue(c.Grown) == 0 || c.Vectors != [2]int{1200, 1200} {
			t.Errorf("%d whole: %d rows thinned and %d grew, of %v", whole, countTrue(c.Thinned), countTrue(c.Grown), c.Vectors)
		}
		centre := w.centres[3]
		for i := range now.Sample.Data {
			now.Sample.Data[i] -= centre[i%w.dims]
		}
		if !slices.Equal(marks(t, c, now.Sample, centre), inside) {
			t.Errorf("%d whole: centred rows have other marks", whole)
		}
	}
}

func TestLostRowsWentAndNoneIsNew(t *testing.T) {
	t.Parallel()
	w := newWorld(2, 16)
	now, before := w.night(25, 100, 100, 100, 100, 100), w.night(100, 100, 100, 100, 100, 100)
	c := w.compare(t, now, before, 0.01)
	if !strings.Contains(fired(c), "balance") || countTrue(c.Thinned[:100]) < 90 || countTrue(c.Grown)+countTrue(marks(t, c, now.Sample, nil)) > 0 {
		t.Errorf("%q fired; %d of the first kind thinned, and %d rows grew", fired(c), countTrue(c.Thinned[:100]), countTrue(c.Grown))
	}
}

func TestAShiftOfAllRows(t *testing.T) {
	t.Parallel()
	w := newWorld(3, 64)
	now, before := w.night(600), w.night(600)
	for i := range now.Sample.Data {
		now.Sample.Data[i] += 0.08
	}
	if c := w.compare(t, now, before, 0.01); !strings.Contains(fired(c), "overall") {
		t.Errorf("the bettors are %+v", c.Bettors)
	}
}

func TestPiles(t *testing.T) {
	t.Parallel()
	w := newWorld(4, 16)
	now, before, blank, other := w.night(w.usual(1000)...), w.night(w.usual(1000)...), w.centres[10], w.centres[11]
	jittered, unlisted := now, withPile(before, blank, 60)
	for range 60 {
		jittered.Sample.Data = append(slices.Clip(jittered.Sample.Data), w.around(blank, 1e-3)...)
	}
	jittered.Rows, jittered.Distinct = 1060, 1060
	unlisted.Repeated, unlisted.Copies, unlisted.UnlistedPile = gram.Matrix{}, nil, 59.0/1060
	for name, c := range map[string]struct {
		now, before  drift.Night
		grown, isNew bool
	}{
		"from nothing":               {withPile(now, blank, 60), before, true, true},
		"of near copies":             {jittered, before, true, true},
		"from next to nothing":       {withPile(now, blank, 60), withPile(before, blank, 2), true, false},
		"among the same rows":        {withPile(now, blank, 60), withPile(now, blank, 2), true, false},
		"beside a lasting one":       {withPile(withPile(now, other, 90), blank, 60), withPile(before, other, 90), true, true},
		"as before":                  {withPile(now, blank, 70), withPile(before, blank, 50), false, false},
		"of another row every night": {withPile(now, blank, 70), withPile(before, other, 50), false, false},
		"as the baseline may have":   {withPile(now, blank, 60), unlisted, false, false},
	} {
		got := w.compare(t, c.now, c.before, 0.01)
		isNew := marks(t, got, gram.Matrix{Data: blank, Dims: w.dims}, nil)[0]
		if got.Detected != c.grown || isNew != c.isNew || c.grown && (fired(got) != "pile " || len(got.Piles) != 1) {
			t.Errorf("%s: %q fired, with the piles %+v; new: %v", name, fired(got), got.Piles, isNew)
		} else if c.grown && math.Abs(got.Piles[0].Share-60/float64(c.now.Rows)) > 1e-9 {
			t.Errorf("%s: the pile is %+v", name, got.Piles[0])
		}
	}
}

// A high α makes the level show in few trials. The limit is α and two standard errors.
func TestCompareKeepsItsLevel(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	const trials, alpha, most = 50, 0.2, 15
	for name, c := range map[string]struct {
		dims int
		draw func(*world) (now, before drift.Night)
	}{
		"disjoint": {8, func(w *world) (_, _ drift.Night) { return w.night(w.usual(300)...), w.night(w.usual(300)...) }},
		// On a line, many rows are so near that they count as copies.
		"unequal and crowded": {1, func(w *world) (_, _ drift.Night) { return w.night(w.usual(2000)...), w.night(w.usual(100)...) }},
		"shared, with sketches": {8, func(w *world) (now, before drift.Night) {
			all := w.sketched(w.night(w.usual(550)...), 550).Sample
			now, before = drift.Night{Rows: 500, Distinct: 500, Sample: all.Slice(50, 550)}, drift.Night{Rows: 500, Distinct: 500, Sample: all.Slice(0, 500)}
			return w.sketched(now, 100), w.sketched(before, 100)
		}},
	} {
		alarms := 0
		for seed := range uint64(trials) {
			w := newWorld(100+seed, c.dims)
			if now, before := c.draw(w); w.compare(t, now, before, alpha).Detected {
				alarms++
			}
		}
		if t.Logf("%s: %d alarms in %d trials", name, alarms, trials); alarms > most {
			t.Errorf("%s: want at most %d", name, most)
		}
	}
}

func TestCompareOnDegenerateNights(t *testing.T) {
	t.Parallel()
	w := newWorld(5, 3)
	same := w.night(50, 50)
	if c := w.compare(t, same, same, 0.01); c.EValue != 1 || c.Bets != 0 {
		t.Errorf("equal nights: %+v", c)
	}
	for _, scale := range []float32{0, 1e-30, 1, 1e15} {
		for _, rows := range [][2]int{{1, 1}, {1, 600}, {600, 1}, {2, 3}, {300, 300}} {
			now, before := w.night(rows[0]), w.night(0, rows[1])
			for _, data := range [][]float32{now.Sample.Data, before.Sample.Data} {
				for i := range data {
					data[i] *= scale
				}
			}
			c := w.compare(t, w.sketched(now, (rows[0]+1)/2), w.sketched(before, (rows[1]+1)/2), 0.01)
			if !(c.EValue >= 0 && c.EValue <= 1e100) || rows[0] == 300 && c.Detected != (scale >= 1) {
				t.Errorf("%v rows at a scale of %g: %+v", rows, scale, c.Bettors)
			}
		}
	}
}

func TestCompareRefuses(t *testing.T) {
	w := newWorld(6, 3)
	good, kernel := w.night(20), gram.Kernel{Gamma: 1}
	for name, spoil := range map[string]func(*drift.Night){
		"no sample":             func(n *drift.Night) { n.Sample.Data = nil },
		"fewer rows than it":    func(n *drift.Night) { n.Rows = 3 },
		"half a sketch":         func(n *drift.Night) { n.Further = make([]byte, 3) },
		"a pile without copies": func(n *drift.Night) { n.Repeated = n.Sample.Slice(0, 1) },
		"another width":         func(n *drift.Night) { n.Sample.Dims = 4 },
	} {
		bad := w.night(20)
		spoil(&bad)
		if _, err := drift.Compare(t.Context(), kernel, good, bad, 0.01, w.Rand); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := drift.Compare(ctx, kernel, good, w.night(20), 0.01, w.Rand); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled comparison gave %v", err)
	}
}

// Stored audits hold sketches, which later ones must be comparable with.
func TestSketchesDoNotChange(t *testing.T) {
	m := gram.Matrix{Data: make([]float32, 3*300), Dims: 300}
	for i := range m.Data {
		m.Data[i] = float32(i*i%97) - 40
	}
	if got := fmt.Sprintf("%.8x", sha256.Sum256(drift.Sketch(m))); got != "ad0656c5a7b6928e" {
		t.Errorf("the digest is %s", got)
	}
}
