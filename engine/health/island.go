package health

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

const (
	// An island has at least so many rows of the sample, in vectors of at least so many dimensions.
	islandRows, islandDims = 10, 16
	// An island lies so much farther from the rest than kinds of row do from each other. If only
	// its labels give it away, it must lie farther still, since labels may cut across kinds.
	islandGap, wideGap = 1.15, 1.7
	// Two sets of steps share no directions if they are aligned less than unrelated times as much as
	// chance makes them. They clearly do from related times as much.
	unrelated, related = 1.5, 2.0
)

// An edge joins a row to the nearest of those that were in the spanning tree before it.
type edge struct {
	row, to int
	dist2   float32
}

// spanningTree returns the shortest, by Prim's algorithm.
func spanningTree(sample gram.Matrix) (tree []edge) {
	rest := gram.Matrix{Data: slices.Clone(sample.Data[sample.Dims:]), Dims: sample.Dims}
	open, dist2 := make([]edge, rest.Len()), make([]float32, rest.Len())
	for i := range open {
		open[i] = edge{i + 1, 0, float32(math.Inf(1))}
	}
	for last := 0; len(open) > 0; last = tree[len(tree)-1].row {
		gram.Distances(sample.Row(last), rest, dist2[:len(open)])
		best, end := 0, len(open)-1
		for i := range open {
			if dist2[i] < open[i].dist2 {
				open[i].to, open[i].dist2 = last, dist2[i]
			}
			if open[i].dist2 < open[best].dist2 {
				best = i
			}
		}
		copy(rest.Row(best), rest.Row(end))
		tree, open[best] = append(tree, open[best]), open[end]
		open, rest = open[:end], rest.Slice(0, end)
	}
	return tree
}

// A part is rows that shorter edges hold together.
type part struct {
	rows  []int
	edges []edge // ascending
}

// A bridge is the edge that joins two sizeable parts.
type bridge struct {
	dist2        float32
	small, large part
}

// bridges returns them in the order of their lengths.
func bridges(tree []edge) (all []bridge) {
	slices.SortStableFunc(tree, func(a, b edge) int { return cmp.Compare(a.dist2, b.dist2) })
	parts, partOf := make([]part, len(tree)+1), search.All(len(tree)+1)
	for i := range parts {
		parts[i].rows = []int{i}
	}
	for _, e := range tree {
		small, large := partOf[e.row], partOf[e.to]
		if len(parts[small].rows) > len(parts[large].rows) {
			small, large = large, small
		}
		if len(parts[small].rows) >= islandRows {
			all = append(all, bridge{e.dist2, parts[small], parts[large]})
		}
		for _, row := range parts[small].rows {
			partOf[row] = large
		}
		parts[large] = part{append(parts[large].rows, parts[small].rows...), append(append(parts[large].edges, parts[small].edges...), e)}
	}
	return all
}

// island returns the rows beyond the longest bridge, if they are no mere kind of row. Kinds have labels
// of their own, and vary in directions that others vary in too, since one encoder made them all.
func island(sample gram.Matrix, labels []string) []int {
	if sample.Dims < islandDims {
		return nil
	}
	tree := spanningTree(sample)
	all := bridges(tree)
	if len(all) == 0 {
		return nil
	}
	last := all[len(all)-1]
	// One and other are two parts of the rest: the last to be bridged, or else any two that share no row.
	var one, other part
	for i, rows := 0, slices.Sorted(slices.Values(last.large.rows)); i+4 <= len(rows); i += 4 {
		one.edges, other.edges = append(one.edges, edge{row: rows[i], to: rows[i+1]}), append(other.edges, edge{row: rows[i+2], to: rows[i+3]})
	}
	usual := quantile(tree, 0.5).dist2
	for _, b := range all[:len(all)-1] {
		if slices.Contains(last.large.rows, b.small.rows[0]) {
			usual, one, other = max(usual, b.dist2), b.small, b.large
		}
	}
	if last.dist2 < islandGap*islandGap*usual {
		return nil
	}
	own, rest := countLabels(labels, last.small.rows), countLabels(labels, last.large.rows)
	shared, hasDirections := sharedLabels(own, rest), alignment(sample, one, other) >= related
	foreign := hasDirections && alignment(sample, last.small, last.large) < unrelated && (len(own) != 1 || len(rest) != 1 || shared > 0)
	if foreign || last.dist2 > wideGap*wideGap*usual && (shared >= 4 || shared >= 2 && hasDirections) {
		return slices.Sorted(slices.Values(last.small.rows))
	}
	return nil
}

// alignment returns the median squared cosine between the edges of two parts, over that of random directions.
func alignment(sample gram.Matrix, a, b part) float64 {
	steps := func(edges []edge) (all [][]float32) {
		for some := range slices.Chunk(edges, len(edges)/rankRows+1) {
			all = append(all, direction(sample.Row(some[0].row), sample.Row(some[0].to)))
		}
		return all
	}
	products := cosines(steps(a.edges), steps(b.edges))
	floats.Mul(products, products)
	slices.Sort(products)
	const ofNormal = 0.455 // the median square of a standard normal value
	return quantile(products, 0.5) * float64(sample.Dims) / ofNormal
}

func countLabels(labels []string, rows []int) map[string]int {
	counts := map[string]int{}
	for _, row := range rows {
		counts[labels[row]]++
	}
	delete(counts, "")
	return counts
}

// sharedLabels counts the labels of some rows that the rest have at least half as often. It is 0 unless most of the rows have those.
// It is at most 1 if one label has nearly all, as when the others are mistakes.
func sharedLabels(own, rest map[string]int) (shared int) {
	var rows, sharedRows, largest int
	for label, count := range own {
		if rows, largest = rows+count, max(largest, count); 2*rest[label] >= count {
			shared, sharedRows = shared+1, sharedRows+count
		}
	}
	switch {
	case 2*sharedRows < rows:
		return 0
	case 4*largest > 3*rows:
		return min(shared, 1)
	}
	return shared
}
