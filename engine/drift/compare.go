package drift

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

// A Night is what [Compare] needs of one table.
type Night struct {
	// Rows counts its rows, and Distinct its distinct vectors.
	Rows, Distinct int64
	// Sample is some thousands of the distinct vectors, chosen without regard to where they lie.
	Sample gram.Matrix
	// Further is more of them. They take part if each night has half as many again as its Sample.
	Further Sketches
	// Repeated are the vectors that most rows share exactly, and Copies has the number of rows for each.
	Repeated gram.Matrix
	Copies   []int64
	// UnlistedPile is for a table whose repeated vectors are not known: the largest share of its rows that one could have.
	UnlistedPile float64
}

// A Bettor is one way in which [Compare] tries to tell two nights apart.
type Bettor struct {
	// Name is new_kinds, balance, pile or overall.
	Name string
	// EValue is its wealth, from a start of 1.
	EValue float64
	// Fired tells whether drift was detected through it: by its wealth alone, or else because it has the most.
	Fired bool
}

// A Comparison is the outcome of [Compare].
type Comparison struct {
	// EValue is the mean of the bettors' wealths, and Detected tells whether it reaches 1/α.
	EValue   float64
	Detected bool
	Bettors  []Bettor
	// Bets is how many the overall bettor placed.
	Bets int
	// Vectors is how many distinct vectors of tonight and of the baseline took part.
	Vectors [2]int

	// Bursts are piles and clumps of tonight alone that are unusually large, but no sign of drift. The largest is first.
	Bursts []GrownPile

	// The rest describes drift that was detected, and is empty otherwise.

	// Piles are those that grew.
	Piles []GrownPile
	// New holds tonight's rows of kinds that the baseline lacks.
	New Regions
	// Grown marks the rows of tonight's sample that are of a kind which has become
	// more numerous, and Thinned those of the baseline's whose kind has become less so.
	Grown, Thinned []bool
}

const (
	bettors = 4
	// mostWealth keeps an e-value finite.
	mostWealth = 1e100
)

// Compare tests at level alpha whether two nights come from one population. The
// package's documentation describes the bettors, and what the level rests on.
// The kernel is that of the overall bettor. It runs on the caller's goroutine.
func Compare(ctx context.Context, k gram.Kernel, now, before Night, alpha float64, rng *rand.Rand) (*Comparison, error) {
	if err := cmp.Or(check(k, now.Sample, before.Sample), now.check(k), before.check(k)); err != nil {
		return nil, err
	}
	if !(alpha > 0 && alpha < 1) {
		return nil, errors.New("drift: alpha must lie between 0 and 1")
	}
	p, err := newPool(ctx, now, before, rng)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Vectors: [2]int{p.sampled(tonight), p.sampled(baseline)}, New: Regions{Dims: now.Sample.Dims, Origin: p.origin, Centres: gram.Matrix{Dims: p.fold.width}}}
	goal := math.Log(bettors / alpha) // with which one bettor detects drift alone

	var novelty, balance, overall float64
	var likelyNew []int
	var partitions [][][]int
	pile, piles := p.betOnPiles(goal)
	if p.differs() {
		outskirts, err := p.outskirts(ctx)
		if err != nil {
			return nil, err
		}
		clusters, err1 := p.betOnClusters(ctx)
		scattered, remote, err2 := p.betOnOutskirts(ctx, outskirts)
		cells, err3 := p.partitions(ctx, outskirts)
		game, err4 := Test(ctx, k, p.wholeVectors(tonight), p.wholeVectors(baseline), alpha/bettors, rng)
		if err := cmp.Or(err1, err2, err3, err4); err != nil {
			return nil, err
		}
		c.Bets, likelyNew, partitions = len(game.Wealth), remote, cells
		novelty, balance, overall = logSum(clusters, scattered)-math.Ln2, p.betOnBalance(cells), math.Log(game.EValue())
		if game.Rejected { // its wealth counts as it stood when it reached the goal
			overall = math.Log(game.Wealth[game.Stop-1])
		}
	} else if len(piles) == 0 {
		pile = 0 // so that equal nights leave every wealth at 1
	}
	c.settle(alpha, novelty, balance, pile, overall)
	if !c.Detected {
		piles = nil
	}
	if c.Bursts = p.bursts(piles); !c.Detected {
		return c, nil
	}

	c.Piles = piles
	x := make([]float32, p.fold.width)
	for _, pile := range piles {
		if pile.BaselineShare == 0 {
			p.locate(x, p.groups[pile.group].first)
			c.New.add(x, 2*p.near+p.groups[pile.group].radius2)
		}
	}
	if err := p.addNewKinds(ctx, &c.New, likelyNew); err != nil {
		return nil, err
	}
	return c, c.describe(ctx, p, partitions)
}

func (n Night) check(k gram.Kernel) error {
	switch {
	case n.Sample.Len() == 0 || n.Rows < n.Distinct || n.Distinct < int64(n.Sample.Len()):
		return errors.New("drift: a night needs a sample, at least as many distinct vectors, and at least as many rows")
	case len(n.Further)%SketchBytes(n.Sample.Dims) != 0:
		return errors.New("drift: the sketches are not of vectors as wide as the sample's")
	case len(n.Copies) != n.Repeated.Len():
		return errors.New("drift: each repeated vector needs its number of copies")
	}
	return check(k, n.Repeated, n.Sample.Slice(0, 1))
}

func (n Night) sketches() int { return len(n.Further) / SketchBytes(n.Sample.Dims) }

// gainsBySketches reports whether they are enough to make up for their blurred distances.
func (n Night) gainsBySketches() bool { return 2*n.sketches() >= n.Sample.Len() }

// differs reports whether the samples have anything to bet on.
func (p *pool) differs() bool {
	return !slices.Equal(p.nights[tonight].Sample.Data, p.nights[baseline].Sample.Data) || p.nights[tonight].Distinct != p.nights[baseline].Distinct
}

// wholeVectors returns as many vectors as [Test] can use, of the groups that count for a night.
func (p *pool) wholeVectors(side int) gram.Matrix {
	dims := p.nights[side].Sample.Dims
	m := gram.Matrix{Data: make([]float32, 0, min(maxBets+1, p.points.Len())*dims), Dims: dims}
	for _, g := range p.groups[:p.points.Len()] {
		if sample := p.nights[g.first.night].Sample; g.side == side && int(g.first.index) < sample.Len() && m.Len() <= maxBets {
			m.Data = append(m.Data, sample.Row(int(g.first.index))...)
		}
	}
	return m
}

// settle takes the logs of the bettors' wealths.
func (c *Comparison) settle(alpha float64, logs ...float64) {
	for i, name := range [bettors]string{"new_kinds", "balance", "pile", "overall"} {
		c.Bettors = append(c.Bettors, Bettor{Name: name, EValue: min(math.Exp(logs[i]), mostWealth)})
		c.EValue += c.Bettors[i].EValue / bettors
	}
	c.Detected = c.EValue >= 1/alpha
	for i := range c.Bettors {
		b := &c.Bettors[i]
		b.Fired = c.Detected && (b.EValue >= bettors/alpha || logs[i] == slices.Max(logs))
	}
}

// describe fills in Grown and Thinned.
func (c *Comparison) describe(ctx context.Context, p *pool, partitions [][][]int) error {
	marked, isNew := [2][]bool{p.outnumbered(partitions, tonight), p.outnumbered(partitions, baseline)}, make([]bool, p.points.Len())
	err := c.New.markFolded(ctx, p.points, isNew)
	for g, is := range isNew {
		marked[tonight][g] = marked[tonight][g] || is
	}
	for night, flags := range [2]*[]bool{&c.Grown, &c.Thinned} {
		for _, g := range p.groupOf[night][:p.nights[night].Sample.Len()] {
			*flags = append(*flags, marked[night][g])
		}
	}
	return err
}
