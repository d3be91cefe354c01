package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

// A night is one audit's side of the drift test.
type night struct {
	drift.Night
	sample, piles *shard.Rows
	// sizes has the rows of each group in the whole sample and the sketches, and leaders its first in the sample.
	sizes   map[uint32]int
	leaders map[uint32]int
	weight  float64 // the rows that each of those stands for
}

// nightOf takes nil for the sketches of an audit that has none. Of each group it keeps one row, and counts that once in a pile.
func nightOf(rows int64, sample *shard.Rows, s *audit.DriftSketches) night {
	n := night{Night: drift.Night{Rows: rows, Distinct: ingest.Distinct(sample, rows), Sample: dataset.Vectors(sample)}, sample: sample}
	if s == nil {
		n.UnlistedPile = float64(rows-n.Distinct) / float64(rows)
		return n
	}
	n.Further, n.Repeated, n.Copies, n.piles = s.Sketches, dataset.Vectors(&s.Piles), s.Copies, &s.Piles
	size := drift.SketchBytes(sample.Dims)
	if len(s.Groups) != sample.Len()+len(s.Sketches)/size || len(s.PileGroups) != len(s.Copies) {
		return n
	}
	n.sample, n.Further, n.sizes, n.leaders = new(shard.Rows), nil, map[uint32]int{}, map[uint32]int{}
	for i, group := range s.Groups {
		if n.sizes[group]++; group != 0 && n.sizes[group] > 1 {
			continue
		}
		if i >= sample.Len() {
			n.Further = append(n.Further, s.Sketches[(i-sample.Len())*size:][:size]...)
			continue
		}
		n.leaders[group] = n.sample.Len()
		n.sample.Append(sample, i, i+1)
	}
	delete(n.sizes, 0)
	kept := int64(n.sample.Len() + len(n.Further)/size)
	n.weight = max(float64(n.Distinct)/float64(len(s.Groups)), 1)
	// Where groups recur in the sample, it has most of them.
	n.Sample, n.Copies, n.Distinct = dataset.Vectors(n.sample), s.PileGroups, max(kept, int64(n.weight*float64(kept*kept)/float64(len(s.Groups))))
	n.Rows = n.Distinct
	for _, groups := range n.Copies {
		n.Rows += groups - 1
	}
	return n
}

// rowOf returns where a pile's row is.
func (n night) rowOf(pile drift.GrownPile) (*shard.Rows, int) {
	if pile.Exact {
		return n.piles, pile.Index
	}
	return n.sample, pile.Index
}

// bursts returns the groups that are much larger than nearly all of the baseline's, or else the clumps
// that the test found, or nil. The table has so many rows.
func (n night) bursts(before night, clumps []drift.GrownPile, rows int64) *result.Bursts {
	const fewestRows, growth = 10, 4
	b := &result.Bursts{Groups: true}
	add := func(from *shard.Rows, i int, size float64) {
		b.Count, b.Rows = b.Count+1, b.Rows+int64(size+0.5)
		b.Largest = append(b.Largest, result.Pile{Row: from.Numbers[i], ID: from.ID(i), Label: from.Label(i), Rows: int64(size + 0.5), Share: size / float64(rows)})
	}
	if before.sizes != nil {
		usual := slices.Sorted(maps.Values(before.sizes))
		usual = append([]int{1}, usual...)
		for group, i := range n.leaders {
			size := n.weight * float64(n.sizes[group])
			if n.sizes[group] >= fewestRows && size >= growth*before.weight*float64(max(usual[len(usual)*99/100], before.sizes[group])) {
				add(n.sample, i, size)
			}
		}
	}
	if b.Groups = b.Count > 0; !b.Groups {
		for _, clump := range clumps {
			from, i := n.rowOf(clump)
			add(from, i, clump.Share*float64(n.Rows))
		}
	}
	if b.Count == 0 {
		return nil
	}
	slices.SortFunc(b.Largest, func(x, y result.Pile) int { return cmp.Or(cmp.Compare(y.Rows, x.Rows), cmp.Compare(x.Row, y.Row)) })
	b.Largest = b.Largest[:min(b.Count, driftRows)]
	return b
}
