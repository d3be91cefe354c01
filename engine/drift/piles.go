package drift

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/engine/gram"
)

// A GrownPile is a pile, as package search defines it, or a burst of similar rows, that has many of tonight's rows and few of the baseline's.
type GrownPile struct {
	// Index is that of one of them in [Night.Repeated] if Exact, and else in [Night.Sample].
	Index int
	Exact bool
	// Share and BaselineShare are of each night's rows. They are estimates unless
	// the rows are exact copies and among that night's repeated vectors.
	Share, BaselineShare float64

	group int
}

const (
	leastGrown = 0.02 // of the rows
	pileGrowth = 4    // in odds
	// A burst of rows that are only alike must have this share to count as drift, if they are of a known kind.
	leastLoose = 0.1
	// Piles from this share on show how large the baseline's get. One that is reported as a burst has as much.
	leastTelling = 0.004
)

// rowShare is the share of a night's rows that are in a group.
func (p *pool) rowShare(g group, night int) float64 {
	return min(1, max(float64(g.copies[night]), float64(g.sampled[night])*p.weight(night))/float64(p.nights[night].Rows))
}

// usualPile is the size of pile that the baseline shows to be usual: that of its
// largest pile which has since dwindled, or of its third largest. One or two
// lasting piles, such as a stock phrase, do not excuse another.
func (p *pool) usualPile() float64 {
	usual, shares := p.nights[baseline].UnlistedPile, make([]float64, len(p.groups))
	for i, g := range p.groups {
		if shares[i] = p.rowShare(g, baseline); p.rowShare(g, tonight) < shares[i]/2 {
			usual = max(usual, shares[i])
		}
	}
	if slices.Sort(shares); len(shares) >= 3 {
		usual = max(usual, shares[len(shares)-3])
	}
	return usual
}

// betOnPiles spreads its wealth evenly over the rows of both nights, and bets for
// each that its copies are tonight's. That is fair if rows are drawn independently.
// Copies often come in bursts instead, so it forfeits every bet but those on
// large piles that outgrow the baseline's usual ones, and that its tail does not allow for or are of no kind that it has. It returns the log of the
// wealth, and the piles that won, the largest first.
func (p *pool) betOnPiles(goal float64) (log float64, piles []GrownPile) {
	// Shares may rest on a sample, so they count as no more rows than it has.
	var rows [2]float64
	for night, n := range p.nights {
		rows[night] = float64(min(n.Rows, int64(max(p.sampled(night), 4096))))
	}
	all, usualPile, tail := rows[tonight]+rows[baseline], p.usualPile(), p.tailLimit()
	log = math.Inf(-1)
	for i, g := range p.groups {
		now, before := p.rowShare(g, tonight), p.rowShare(g, baseline)
		usual := max(before, usualPile)
		remoteness := sync.OnceValue(func() float64 { return p.remoteness(g) })
		if now >= leastLoose && remoteness() == 1 { // as blanks are: the baseline's piles say nothing of it
			usual = before
		}
		if now < leastGrown || now*(1-usual) <= pileGrowth*usual*(1-now) {
			continue
		}
		if loose := 2*int64(g.loose) > max(int64(g.sampled[tonight]), g.copies[tonight]); (now <= tail || loose && now < leastLoose) && remoteness() < 0.97 {
			continue
		}
		c := now * rows[tonight]
		var bet mixture
		for _, odds := range [...]float64{pileGrowth, 30} {
			bet.add(logWealth(c, c+usual*rows[baseline], rows[tonight]/all, odds))
		}
		won := math.Log(c/all) + bet.log()
		if log = logSum(log, won); won >= goal {
			piles = append(piles, GrownPile{Share: now, BaselineShare: before, group: i})
		}
	}
	return log, p.located(piles)
}

// located gives the piles their indices, and returns those that have one, the largest first.
func (p *pool) located(piles []GrownPile) []GrownPile {
	for i := range piles {
		pile, groupOf := &piles[i], p.groupOf[tonight]
		pile.Index = slices.Index(groupOf[p.sampled(tonight):], int32(pile.group))
		if pile.Exact = pile.Index >= 0; !pile.Exact {
			pile.Index = slices.Index(groupOf[:p.nights[tonight].Sample.Len()], int32(pile.group))
		}
	}
	piles = slices.DeleteFunc(piles, func(pile GrownPile) bool { return pile.Index < 0 })
	slices.SortStableFunc(piles, func(a, b GrownPile) int { return cmp.Compare(b.Share, a.Share) })
	return piles
}

// baselineShares returns those of all groups, ascending.
func (p *pool) baselineShares() (shares []float64) {
	for _, g := range p.groups {
		if share := p.rowShare(g, baseline); share > 0 {
			shares = append(shares, share)
		}
	}
	slices.Sort(shares)
	return shares
}

// tailLimit returns the share that a night's largest pile exceeds one time in 100, if its piles follow a
// power law as the baseline's do. It is 0 if those are too few to tell.
func (p *pool) tailLimit() float64 {
	shares := p.baselineShares()
	from, _ := slices.BinarySearch(shares, max(leastTelling, 3*shares[len(shares)/2]))
	if shares = shares[max(from, len(shares)-16):]; len(shares) < 3 {
		return 0
	}
	var excess float64
	for _, share := range shares[1:] {
		excess += math.Log(share / shares[0])
	}
	// So few piles leave the law's exponent uncertain, and this quantile allows for that.
	n := float64(len(shares))
	limit := shares[0] * math.Exp(min(excess*(math.Pow(100*n, 1/(n-1))-1), 50))
	return min(limit/(1+limit), 0.5)
}

// remoteness returns the share of the baseline's groups that are nearer to another of them than a group is.
func (p *pool) remoteness(g group) float64 {
	old := slices.DeleteFunc(count(p.points.Len()), p.onlyTonight)
	x, dist2 := make([]float32, p.fold.width), make([]float32, p.points.Len())
	nearest := func(x []float32, except int) float32 {
		gram.Distances(x, p.points, dist2)
		least := float32(math.Inf(1))
		for _, i := range old {
			if i != except {
				least = min(least, dist2[i])
			}
		}
		return least
	}
	p.locate(x, g.first)
	own, asked := nearest(x, -1), old[:min(len(old), 256)]
	farther := slices.DeleteFunc(slices.Clone(asked), func(i int) bool { return nearest(p.points.Row(i), i) < own })
	return 1 - float64(len(farther))/float64(max(len(asked), 1))
}

// bursts returns the groups of tonight alone that are twice as large as nearly all of the baseline's, but not the piles that fired.
func (p *pool) bursts(fired []GrownPile) (bursts []GrownPile) {
	shares := p.baselineShares()
	usual := shares[len(shares)*99/100]
	for i, g := range p.groups {
		share, rows := p.rowShare(g, tonight), max(int64(g.sampled[tonight]), g.copies[tonight])
		if rows >= burstRows && share >= max(2*usual, leastTelling) && p.rowShare(g, baseline) < share/8 &&
			!slices.ContainsFunc(fired, func(pile GrownPile) bool { return pile.group == i }) {
			bursts = append(bursts, GrownPile{Share: share, group: i})
		}
	}
	return p.located(bursts)
}
