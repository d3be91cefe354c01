package critic

import (
	"cmp"
	"math"
	"slices"
)

// Shortlist returns the rows that are likely criticisms when the means are only
// estimates: among those not picked, the k with the largest witness score and
// the k with the smallest mean. Call it after the last prototype and before the
// first criticism, as you would call [Shard.Best].
//
// Each row appears once, in order of number, with its witness score as Score.
func (s *Shard) Shortlist(h *History, rows Rows, k int) []Pick {
	witness := h.witnessScore()
	byScore, byMean := leaders{k: k}, leaders{k: k}
	s.sweep(h, rows, func(sp span) {
		for j := sp.lo; j < sp.hi; j++ {
			if k > 0 && !math.IsNaN(s.sums[j]) {
				row := rows.number(j)
				byScore.offer(entry{witness.of(s.means[j], s.sums[j]), row, sp.group, j})
				byMean.offer(entry{-s.means[j], row, sp.group, j})
			}
		}
	})
	entries := slices.Concat(byScore.top(), byMean.top())
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.row, b.row) })
	var list []Pick
	for _, e := range slices.CompactFunc(entries, func(a, b entry) bool { return a.row == b.row }) {
		p := Pick{Row: e.row, Group: e.group, Score: witness.of(s.means[e.at], s.sums[e.at])}
		list = append(list, s.complete(h, rows, p, e.at))
	}
	return list
}

type entry struct {
	key       float64
	row       int64
	group, at int
}

// leaders keeps the k entries with the largest keys, lower rows first in a tie.
type leaders struct {
	k       int
	entries []entry
	full    bool // entries[k-1] is the one to beat
}

func (l *leaders) offer(e entry) {
	if l.full && e.key < l.entries[l.k-1].key {
		return
	}
	if l.entries = append(l.entries, e); len(l.entries)/2 >= l.k {
		l.entries, l.full = l.top(), true
	}
}

func (l *leaders) top() []entry {
	slices.SortFunc(l.entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.key, a.key), cmp.Compare(a.row, b.row))
	})
	return l.entries[:min(max(l.k, 0), len(l.entries))]
}
