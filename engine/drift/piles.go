package drift

import (
	"cmp"
	"math"
	"slices"
)

// A GrownPile is a pile, as package search defines it, that has many of tonight's rows and few of the baseline's.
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
// large piles that outgrow the baseline's usual ones. It returns the log of the
// wealth, and the piles that won, the largest first.
func (p *pool) betOnPiles(goal float64) (log float64, piles []GrownPile) {
	// Shares may rest on a sample, so they count as no more rows than it has.
	var rows [2]float64
	for night, n := range p.nights {
		rows[night] = float64(min(n.Rows, int64(max(p.sampled(night), 4096))))
	}
	all, usualPile := rows[tonight]+rows[baseline], p.usualPile()
	log = math.Inf(-1)
	for i, g := range p.groups {
		now, before := p.rowShare(g, tonight), p.rowShare(g, baseline)
		usual := max(before, usualPile)
		if now < leastGrown || now*(1-usual) <= pileGrowth*usual*(1-now) {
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
	for i := range piles {
		pile, groupOf := &piles[i], p.groupOf[tonight]
		pile.Index = slices.Index(groupOf[p.sampled(tonight):], int32(pile.group))
		if pile.Exact = pile.Index >= 0; !pile.Exact {
			pile.Index = slices.Index(groupOf[:p.nights[tonight].Sample.Len()], int32(pile.group))
		}
	}
	piles = slices.DeleteFunc(piles, func(pile GrownPile) bool { return pile.Index < 0 })
	slices.SortStableFunc(piles, func(a, b GrownPile) int { return cmp.Compare(b.Share, a.Share) })
	return log, piles
}
