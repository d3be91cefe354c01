package doubt

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/embaudit/embaudit/engine/search"
)

const (
	// Two labels are compared on at least and at most so many rows of each.
	leastCompared, mostCompared = 12, 1000
	// strayVotes is the share of a row's votes that two labels must hold for it to lie among them.
	strayVotes = 0.65
)

// A Stray is a label that many rows have in the midst of another's, though it has rows of its own elsewhere.
type Stray struct {
	Home, Written int32
	Rows          float64 // of the table
	// A row with that label is one of them if it has less than this share of the two labels' votes.
	// It is 0 if the label's own rows are too mixed to tell.
	Bound float64
}

// A rivalry is a label, and one that its rows' neighbours often have.
type rivalry struct {
	a, b     int32
	ofA, ofB []int // rows of the sample
}

// rivalries returns up to three for each label. It also returns the mean share of the votes between labels.
func (m *Model) rivalries(s Sample) (all []rivalry, votes []map[int32]float64) {
	rows, votes := make([][]int, len(s.LabelRows)), make([]map[int32]float64, len(s.LabelRows))
	for i, label := range s.Labels {
		if label != None && len(rows[label]) < mostCompared {
			rows[label] = append(rows[label], i)
		}
	}
	for a, own := range rows {
		votes[a] = map[int32]float64{}
		for _, i := range own {
			for b, share := range shares(s.Votes[i], m.voteScale) {
				votes[a][b] += share / float64(len(own))
			}
		}
		rivals := slices.DeleteFunc(slices.Sorted(maps.Keys(votes[a])), func(b int32) bool {
			return b == int32(a) || votes[a][b] < 0.1 || min(len(own), len(rows[b])) < leastCompared
		})
		slices.SortStableFunc(rivals, func(x, y int32) int { return cmp.Compare(votes[a][y], votes[a][x]) })
		for _, b := range rivals[:min(len(rivals), 3)] {
			all = append(all, rivalry{int32(a), b, own, rows[b]})
		}
	}
	return all, votes
}

// tellsApart reports whether the vectors say which of the rows have which label.
func (m *Model) tellsApart(s Sample, r rivalry) bool {
	var scores [2][2][]float64 // by kind of evidence, and by label
	for side, rows := range [][]int{r.ofA, r.ofB} {
		for _, i := range rows {
			votes, linear := m.between(s, i, r.a, r.b)
			scores[0][side], scores[1][side] = append(scores[0][side], votes), append(scores[1][side], linear)
		}
	}
	// Chance orders half the pairs rightly, give or take its standard error.
	deviation := math.Sqrt((1/float64(len(r.ofA)) + 1/float64(len(r.ofB))) / 12)
	return max(ordered(scores[0]), ordered(scores[1])) > min(0.58+2*deviation, 0.68)
}

// ordered returns the share of pairs, of one score from each side, in which the second is higher. That is the area under the ROC curve.
func ordered(scores [2][]float64) (share float64) {
	slices.Sort(scores[0])
	for _, b := range scores[1] {
		below, _ := slices.BinarySearch(scores[0], b)
		upTo, _ := slices.BinarySearch(scores[0], math.Nextafter(b, math.Inf(1)))
		share += float64(below+upTo) / 2
	}
	return share / float64(len(scores[0])*len(scores[1]))
}

// groups returns, for each label, the first of those that cannot be told from it.
func (m *Model) groups(s Sample) []int32 {
	groups := search.All(len(s.LabelRows))
	rivalries, votes := m.rivalries(s)
	for _, r := range rivalries {
		if from, to := max(groups[r.a], groups[r.b]), min(groups[r.a], groups[r.b]); from != to && !m.tellsApart(s, r) {
			for label := range groups {
				if groups[label] == from {
					groups[label] = to
				}
			}
		}
	}
	// Where many labels are wrong, no two can be told apart. So a group must stand apart from the rest.
	var all float64
	rows, within := make([]float64, len(groups)), make([]float64, len(groups))
	for a, group := range groups {
		own := float64(s.LabelRows[a])
		all, rows[group] = all+own, rows[group]+own
		for _, b := range slices.Sorted(maps.Keys(votes[a])) {
			if groups[b] == group {
				within[group] += own * votes[a][b]
			}
		}
	}
	for label, group := range groups {
		if chance := rows[group] / all; chance == 1 || within[group]/rows[group]-chance < 0.4*(1-chance) {
			groups[label] = int32(label)
		}
	}
	return groups
}

// strays finds the labels that a good share of another's rows carry.
func (m *Model) strays(s Sample) (strays []Stray) {
	const leastShare = 0.15
	rivalries, _ := m.rivalries(s)
	for _, r := range rivalries {
		mixOfA := m.mixes(s, r)
		if 4*len(mixOfA) < len(r.ofA) {
			continue
		}
		usual := stat.Quantile(0.5, stat.Empirical, mixOfA, nil)
		bound := (1 + usual) / 2
		outside := func(i int) bool {
			mix, held := m.mix(s.Votes[i], r.a, r.b)
			return held <= strayVotes || mix >= bound
		}
		home := rivalry{r.a, r.b, slices.DeleteFunc(slices.Clone(r.ofA), outside), slices.DeleteFunc(slices.Clone(r.ofB), outside)}
		if usual < leastShare || usual > 0.5 || min(len(home.ofA), len(home.ofB)) < leastCompared || m.tellsApart(s, home) {
			continue
		}
		stray := Stray{r.a, r.b, float64(s.LabelRows[r.b]) * float64(len(home.ofB)) / float64(len(r.ofB)), bound}
		// Its own rows must lie well apart. Labels that merely shade into each other have many in between.
		var apart, between int
		for _, i := range r.ofB {
			if mix, _ := m.mix(s.Votes[i], r.a, r.b); mix >= 0.97 {
				apart++
			} else if mix >= bound {
				between++
			}
		}
		if 5*apart < len(r.ofB) || 2*between > apart {
			if stray.Bound = 0; len(s.LabelRows) < 5 { // of so few labels, any wrong ones look like this
				continue
			}
		}
		strays = append(strays, stray)
	}
	return strays
}

// mixes returns the [Model.mix] of the first label's rows that lie among the two, ascending.
func (m *Model) mixes(s Sample, r rivalry) (all []float64) {
	for _, i := range r.ofA {
		if mix, held := m.mix(s.Votes[i], r.a, r.b); held > strayVotes {
			all = append(all, mix)
		}
	}
	slices.Sort(all)
	return all
}
