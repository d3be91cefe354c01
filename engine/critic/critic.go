package critic

import (
	"iter"
	"slices"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
)

// A Regularizer keeps criticisms apart from each other.
type Regularizer int

const (
	// LogDet adds to a row's score a multiple of the log of its remainder
	// 1 - k_Cjᵀ·K_CC⁻¹·k_Cj, the part of it that the criticisms C do not span.
	// Rows with no remainder, such as copies of a criticism, come last.
	LogDet Regularizer = iota
	// None ranks rows by the witness alone.
	None
	// Iterative counts each criticism as a prototype when picking the next.
	Iterative
)

// Settings say what to pick.
type Settings struct {
	Kernel       gram.Kernel
	Prototypes   int // the picks after this many are criticisms
	Regularizer  Regularizer
	LogDetWeight float64 // the multiple in LogDet, not negative; the paper's is 1
	UnderOnly    bool    // score the witness itself, not its magnitude
	Given        Given   // rows that count as prototypes already; each [Shard] must be told by [Shard.Give]
}

// Rows are some or all of the data.
type Rows struct {
	Vectors gram.Matrix
	Numbers []int64 // each row's number in the whole data set; nil means 0, 1, 2, ...
	First   int64   // the position of the first of them, when all rows are laid end to end
	Runs    []Run   // the rows' groups, in order; nil puts all in group 0
	// Compact, unless it is nil, stands in for Vectors in a [Shard]. The picks are then
	// those of the rounded rows, and have their rounded vectors.
	Compact *compact.Rows
}

// A Run is consecutive rows of one group.
type Run struct {
	Group, Len int
}

// A Pick is a chosen row, or a candidate.
type Pick struct {
	Row      int64 // its number
	Position int64 // see [Rows.First]
	Group    int
	Vector   []float32
	Mean     float64 // the kernel mean
	Sum      float64 // the sum of kernel values with the given rows, and the prototypes picked before
	Score    float64 // what the round maximised; always finite
}

// Beats reports whether p is the better candidate: it has the higher score, or
// the same score and the lower row.
func (p Pick) Beats(q Pick) bool {
	return p.Score > q.Score || p.Score == q.Score && p.Row < q.Row
}

// RandomMMD2 returns the expected MMD² between n rows and m of them drawn
// without replacement, given the mean of the rows' kernel means.
func RandomMMD2(meanOfMeans float64, n int64, m int) float64 {
	if int64(m) >= n {
		return 0
	}
	return max(0, (1-meanOfMeans)*float64(n-int64(m))/(float64(m)*float64(n-1)))
}

func (r Rows) len() int {
	if r.Compact != nil {
		return r.Compact.Len()
	}
	return r.Vectors.Len()
}

// vector returns a copy of row j.
func (r Rows) vector(j int) []float32 {
	if r.Compact != nil {
		return r.Compact.Slice(j, j+1).Vectors().Data
	}
	return slices.Clone(r.Vectors.Row(j))
}

func (r Rows) number(j int) int64 {
	if r.Numbers == nil {
		return int64(j)
	}
	return r.Numbers[j]
}

// A span is the rows from lo up to hi, all of one group.
type span struct{ group, lo, hi int }

// spans yields all the rows, at most size at a time.
func (r Rows) spans(size int) iter.Seq[span] {
	return func(yield func(span) bool) {
		runs := r.Runs
		if runs == nil {
			runs = []Run{{Len: r.len()}}
		}
		start := 0
		for _, run := range runs {
			end := start + run.Len
			for lo := start; lo < end; lo += size {
				if !yield(span{run.Group, lo, min(lo+size, end)}) {
					return
				}
			}
			start = end
		}
	}
}
