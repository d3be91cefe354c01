package critic

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// Each sweep tries the most promising third of the rows that the one before it tried.
const sweeps, narrowing = 5, 3

// A polisher swaps a few prototypes among the rows of a sample. Its search is that of FasterPAM (Schubert and Rousseeuw, 2021):
// one reading of the rows tells which prototype a candidate would best replace. All others count as given.
type polisher struct {
	points      *simd.Points
	rows, among simd.Sieve // all rows, whose bars are the distances to their second nearest; and the picks
	decay       simd.Decay

	means, given []float64 // by row
	ceiling      []float32 // by row: the distance to the given rows, which stand as one more pick
	nearest      []nearestTwo

	picks []int32
	sums  []float64 // by pick: of its kernel values with the other prototypes
	loss  []float64 // by pick: how much farther the rows would lie without it

	prototypes float64 // in all groups, and the given rows
	price      float64 // of the MMD², in summed squared distances

	change []float64
	k      []float32
	masks  []simd.Masks
}

// nearestTwo has the indices of a row's nearest picks, and its squared distance to the first.
type nearestTwo struct {
	first, second int32
	dist2         float32
}

func newPolisher(s Settings, sample Sample, picks []int32) *polisher {
	n, m := sample.len(), len(picks)
	p := &polisher{
		points: simd.NewPoints(sample.Vectors.Dims, sample.Rounded, n), means: sample.Means, given: sample.Sums, ceiling: sample.Dist2, nearest: make([]nearestTwo, n),
		picks: picks, sums: make([]float64, m), loss: make([]float64, m+1), change: make([]float64, m+1), k: make([]float32, m),
		prototypes: float64(s.Given.Rows + s.Prototypes),
	}
	p.decay.Reset(s.Kernel.Gamma)
	p.points.Add(sample.Vectors.Data)
	all := make([]int32, n)
	for j := range all {
		all[j] = int32(j)
	}
	p.rows.Pack(p.points, all)
	p.rows.Measure(p.points, picks[:1])
	farthest := 4 * slices.Max(p.rows.Row(0)[:n]) // that two rows can be apart
	for j, dist2 := range p.ceiling {
		p.ceiling[j] = min(dist2, farthest)
	}
	p.among.Pack(p.points, picks)
	p.place(all)
	for i, row := range picks {
		p.sums[i] = p.given[row] + p.kernelWith(row) - float64(p.k[i])
	}
	return p
}

// cover returns the sum of the rows' squared distances to their nearest picks.
func (p *polisher) cover() (sum float64) {
	for _, near := range p.nearest {
		sum += float64(near.dist2)
	}
	return sum
}

// place finds the nearest two picks of some rows, and then each pick's loss.
func (p *polisher) place(rows []int32) {
	m := int32(len(p.picks))
	_, height := p.points.Shape()
	for strip := range slices.Chunk(rows, height) {
		p.among.Measure(p.points, strip)
		for r, j := range strip {
			p.nearest[j], p.rows.Bars[j] = nearestTwo{m, m, p.ceiling[j]}, p.ceiling[j]
			for i, dist2 := range p.among.Row(r)[:m] {
				p.meet(int(j), int32(i), dist2)
			}
		}
	}
	clear(p.loss)
	for j, near := range p.nearest {
		p.loss[near.first] += float64(p.rows.Bars[j] - near.dist2)
	}
}

// meet tells row j of a pick that is new to it.
func (p *polisher) meet(j int, pick int32, dist2 float32) {
	switch near := &p.nearest[j]; {
	case dist2 >= p.rows.Bars[j]:
	case dist2 < near.dist2:
		*near, p.rows.Bars[j] = nearestTwo{pick, near.first, dist2}, near.dist2
	default:
		near.second, p.rows.Bars[j] = pick, dist2
	}
}

// kernelWith sets k to a row's kernel values with the picks, and returns their sum.
func (p *polisher) kernelWith(row int32) float64 {
	p.among.Measure(p.points, []int32{row})
	copy(p.k, p.among.Row(0))
	return p.toKernel()
}

func (p *polisher) toKernel() (sum float64) {
	p.decay.Apply(p.k)
	for _, k := range p.k {
		sum += float64(k)
	}
	return sum
}

func (p *polisher) search(ctx context.Context) error {
	var candidates []int32
	for _, j := range rand.New(rand.NewPCG(1, 2)).Perm(len(p.nearest)) { // the rows may be sorted
		if !math.IsNaN(p.given[j]) {
			candidates = append(candidates, int32(j))
		}
	}
	// A swap must gain more than rounding could.
	least, changes := 1e-6*p.cover()/float64(len(p.picks)), make([]float64, len(p.nearest))
	_, height := p.points.Shape()
	for range sweeps {
		for strip := range slices.Chunk(candidates, height) {
			if err := ctx.Err(); err != nil {
				return err
			}
			p.rows.Measure(p.points, strip)
			for r, row := range strip {
				var pick int
				if pick, changes[row] = p.bestSwap(r, row); changes[row] < -least && !slices.Contains(p.picks, row) {
					p.swap(pick, r, row)
				}
			}
		}
		slices.SortStableFunc(candidates, func(a, b int32) int { return cmp.Compare(changes[a], changes[b]) })
		candidates = candidates[:min(len(candidates), max(len(candidates)/narrowing, 8*len(p.picks)))]
	}
	return nil
}

// bestSwap returns the pick that the strip's row r would best replace, and the change in the objective.
func (p *polisher) bestSwap(r int, row int32) (pick int, change float64) {
	var gained float64 // whichever pick goes
	copy(p.change, p.loss)
	dist2 := p.rows.Row(r)[:len(p.nearest)]
	for j := range simd.Within(dist2, p.rows.Bars, &p.masks) {
		near := p.nearest[j]
		farther := max(dist2[j], near.dist2)
		gained += float64(farther - dist2[j])
		p.change[near.first] += float64(farther - p.rows.Bars[j])
	}
	for i, j := range p.picks {
		p.k[i] = dist2[j]
	}
	sum := p.given[row] + p.toKernel()
	change = math.Inf(1)
	for i, j := range p.picks {
		mmd2 := 2 * ((sum-float64(p.k[i])-p.sums[i])/p.prototypes - (p.means[row] - p.means[j])) / p.prototypes
		if c := p.change[i] - gained + p.price*mmd2; c < change {
			pick, change = i, c
		}
	}
	return pick, change
}

// swap puts the strip's row r in the place of a pick.
func (p *polisher) swap(pick, r int, row int32) {
	p.kernelWith(p.picks[pick])
	for i, k := range p.k {
		p.sums[i] -= float64(k)
	}
	p.picks[pick] = row
	p.among.Pack(p.points, p.picks)
	sum := p.kernelWith(row)
	for i, k := range p.k {
		p.sums[i] += float64(k)
	}
	p.sums[pick] = p.given[row] + sum - float64(p.k[pick])

	var orphans []int32
	for j, dist2 := range p.rows.Row(r)[:len(p.nearest)] {
		if near := p.nearest[j]; near.first == int32(pick) || near.second == int32(pick) {
			orphans = append(orphans, int32(j))
		} else {
			p.meet(j, int32(pick), dist2)
		}
	}
	p.place(orphans)
}
