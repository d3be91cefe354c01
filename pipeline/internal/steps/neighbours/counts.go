package neighbours

import (
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/result"
)

// levels are the cosines at which the result counts rows and shows pairs.
var levels = [...]float64{0.999, 0.995, 0.99, 0.98, 0.97, 0.95, 0.925, 0.9, 0.85, 0.8, 0.7}

const levelPairs = 2

// counts are what the result says of some rows. They merge in the rows' order.
type counts struct {
	NearCopies, InSets int64
	Levels             [len(levels)]tally // of the rows between each level and the one before
	Splits             []splitCounts
	True, Found        int64  // of the check rows' nearby rows
	Nodes              []byte // of the sampled rows
}

func newCounts(s splits) counts {
	c := counts{Splits: make([]splitCounts, len(s.Names))}
	for i := range c.Splits {
		c.Splits[i].From = make([]tally, i)
	}
	return c
}

// A tally is a number of rows, and a few of them with their partners.
type tally struct {
	Rows  int64
	Pairs examples
}

// An example is a pair, with its rank among those that could be shown.
type example struct {
	Rank float64
	Pair result.Pair
}

func pairOf(row uint32, e entry) result.Pair {
	return result.Pair{Row: int64(row), OtherRow: int64(e.Row), Similarity: float64(e.Cosine)}
}

// examples are the pairs with the lowest ranks.
type examples []example

func (list *examples) offer(e example, most int) {
	at := len(*list)
	for at > 0 && (*list)[at-1].Rank > e.Rank {
		at--
	}
	mirrors := func(other example) bool {
		return other.Pair.Row == e.Pair.OtherRow && other.Pair.OtherRow == e.Pair.Row
	}
	if at < most && !slices.ContainsFunc(*list, mirrors) {
		*list = slices.Insert((*list)[:min(len(*list), most-1)], at, e)
	}
}

func (list *examples) merge(more examples, most int) {
	for _, e := range more {
		list.offer(e, most)
	}
}

func (list examples) pairs() (pairs []result.Pair) {
	for _, e := range list {
		if e.Pair.Similarity = result.Shortest(e.Pair.Similarity); math.IsNaN(e.Pair.Similarity) { // of a vector of zeros
			e.Pair.Similarity = 0
		}
		pairs = append(pairs, e.Pair)
	}
	return pairs
}

func (c *counts) add(t tag, f finding, v verdict) {
	if f.nearCopyOf >= 0 {
		c.NearCopies++
	}
	if t.Mate != t.Row {
		c.InSets++
	}
	if i := slices.IndexFunc(levels[:], func(level float64) bool { return f.nearest.Cosine >= float32(level) }); i >= 0 {
		c.Levels[i].Rows++
		c.Levels[i].Pairs.offer(example{float64(f.nearest.Cosine), pairOf(t.Row, f.nearest)}, levelPairs)
	}
	if t.Split > 0 {
		c.Splits[t.Split-1].add(t.Row, f, v)
	}
}

// compare counts how many of a check row's true nearby rows are in its list.
func (c *counts) compare(nearby []uint32, list []entry) {
	for _, row := range nearby {
		if c.True++; slices.ContainsFunc(list, func(e entry) bool { return e.Row == row }) {
			c.Found++
		}
	}
}

func (c *counts) merge(more counts) {
	c.NearCopies, c.InSets, c.True, c.Found = c.NearCopies+more.NearCopies, c.InSets+more.InSets, c.True+more.True, c.Found+more.Found
	c.Nodes = append(c.Nodes, more.Nodes...)
	for i, level := range more.Levels {
		c.Levels[i].Rows += level.Rows
		c.Levels[i].Pairs.merge(level.Pairs, levelPairs)
	}
	for i, split := range more.Splits {
		c.Splits[i].merge(split)
	}
}

func (c *counts) describe(rows int64, s splits) (f result.Findings, warnings []result.Warning) {
	f.NearCopyShare, f.NeighbourRecall = new(float64(c.NearCopies)/float64(rows)), new(1.0)
	if c.True > 0 {
		*f.NeighbourRecall = float64(c.Found) / float64(c.True)
	}
	var above int64
	for i, level := range c.Levels {
		if above += level.Rows; level.Rows > 0 {
			f.Similarities = append(f.Similarities, result.Similarity{AtLeast: levels[i], Rows: above, Pairs: level.Pairs.pairs()})
		}
	}
	if warnings = s.describe(&f, c.Splits); *f.NeighbourRecall < result.LeastRecall {
		warnings = append(warnings, result.Warningf("low_recall",
			"Even its widest search found only %.0f%% of the rows' true neighbours, as happens where the vectors are mostly noise. Near copies and leaks may be missed. `summary.means: exact` compares all pairs.",
			100**f.NeighbourRecall))
	}
	return f, warnings
}
