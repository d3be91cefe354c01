package search

import (
	"context"
	"iter"

	"github.com/embaudit/embaudit/engine/gram"
)

// A Neighbour is a row at a squared distance.
type Neighbour struct {
	Index int32
	Dist2 float32
}

// Indices returns those of the neighbours.
func Indices(neighbours []Neighbour) []int {
	indices := make([]int, len(neighbours))
	for i, n := range neighbours {
		indices[i] = int(n.Index)
	}
	return indices
}

// Nearest returns each query's k nearest rows, or all if there are fewer, nearest first.
// k must be positive.
func Nearest(ctx context.Context, queries, rows gram.Matrix, k int) ([][]Neighbour, error) {
	nearest := make([][]Neighbour, queries.Len())
	for i, dist2 := range Distances(ctx, queries, rows) {
		nearest[i] = Least(dist2, k)
	}
	return nearest, ctx.Err()
}

// Within returns the rows whose squared distance from x is at most radius2, in their own order.
func Within(x []float32, rows gram.Matrix, radius2 float32) (within []Neighbour) {
	dist2 := make([]float32, rows.Len())
	gram.Distances(x, rows, dist2)
	for i, d := range dist2 {
		if d <= radius2 {
			within = append(within, Neighbour{int32(i), d})
		}
	}
	return within
}

// Distances yields each query's index with its squared distances to all rows, until
// ctx ends. The slice is valid until the next is yielded.
func Distances(ctx context.Context, queries, rows gram.Matrix) iter.Seq2[int, []float32] {
	// Several queries meet a stretch of the rows while it is in the CPU's cache.
	const heldDistances, cachedValues = 1 << 17, 8 << 10
	return func(yield func(int, []float32) bool) {
		n := rows.Len()
		together, stretch := max(heldDistances/max(n, 1), 16), max(cachedValues/max(rows.Dims, 1), 16)
		dist2 := make([]float32, min(together, queries.Len())*n)
		for first := 0; first < queries.Len() && ctx.Err() == nil; first += together {
			count := min(together, queries.Len()-first)
			for lo := 0; lo < n; lo += stretch {
				hi := min(lo+stretch, n)
				for q := range count {
					gram.Distances(queries.Row(first+q), rows.Slice(lo, hi), dist2[q*n:][lo:hi])
				}
			}
			for q := range count {
				if !yield(first+q, dist2[q*n:][:n]) {
					return
				}
			}
		}
	}
}

// Least returns the k nearest among one query's [Distances], nearest first. k must be positive.
func Least(dist2 []float32, k int) []Neighbour {
	best := make(shortlist, 0, min(k, len(dist2)))
	for i, d := range dist2 {
		if best.admits(d) {
			best.insert(Neighbour{int32(i), d})
		}
	}
	return best
}

// nearestOthers returns each row's k nearest among the other rows. It measures each pair once.
func nearestOthers(rows gram.Matrix, k int) [][]Neighbour {
	const stretch = 32 // rows that stay in the cache while all later ones meet them
	nearest := make([][]Neighbour, rows.Len())
	for i := range nearest {
		nearest[i] = make([]Neighbour, 0, k)
	}
	var dist2 [stretch]float32
	for lo := 0; lo < len(nearest); lo += stretch {
		for i := lo + 1; i < len(nearest); i++ {
			some := dist2[:min(stretch, i-lo)]
			gram.Distances(rows.Row(i), rows.Slice(lo, lo+len(some)), some)
			for j, d := range some {
				if best := (*shortlist)(&nearest[i]); best.admits(d) {
					best.insert(Neighbour{int32(lo + j), d})
				}
				if best := (*shortlist)(&nearest[lo+j]); best.admits(d) {
					best.insert(Neighbour{int32(i), d})
				}
			}
		}
	}
	return nearest
}

// A shortlist is the nearest rows so far, nearest first, and as many as its capacity.
// In a tie, the row that came first stays ahead.
type shortlist []Neighbour

func (s shortlist) admits(dist2 float32) bool { return len(s) < cap(s) || dist2 < s[len(s)-1].Dist2 }

func (s *shortlist) insert(n Neighbour) {
	list := (*s)[:min(len(*s)+1, cap(*s))]
	at := len(list) - 1
	for ; at > 0 && list[at-1].Dist2 > n.Dist2; at-- {
		list[at] = list[at-1]
	}
	list[at], *s = n, list
}
