package drift

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

// Regions are where tonight has many rows and the baseline none, in a space of up to 512
// dimensions, into which wider rows are folded. They are up to 256 balls, and wherever a
// weighted sum of kernel values with some supports is over Least.
type Regions struct {
	Dims    int       // of the rows
	Origin  []float32 // folded, and subtracted from the centres and the supports
	Centres gram.Matrix
	Radii2  []float32 // squared

	Kernel   gram.Kernel
	Supports gram.Matrix
	Weights  []float64
	Least    float64
}

const mostBalls = 256

// Mark sets inside[i] to whether row i lies in a region. Centre is what was
// subtracted from the rows, and may be nil. It is safe for concurrent use.
func (r *Regions) Mark(ctx context.Context, rows gram.Matrix, centre []float32, inside []bool) error {
	if clear(inside); len(r.Radii2) == 0 || rows.Len() == 0 {
		return nil
	}
	if rows.Dims != r.Dims || len(inside) != rows.Len() || centre != nil && len(centre) != r.Dims {
		return fmt.Errorf("drift: %d marks for %d rows of %d dimensions, and regions of %d", len(inside), rows.Len(), rows.Dims, r.Dims)
	}
	const atOnce = 1024
	f := newFold(r.Dims, r.Centres.Dims)
	folded, shift := gram.Matrix{Data: make([]float32, min(rows.Len(), atOnce)*f.width), Dims: f.width}, make([]float32, f.width)
	f.apply(shift, centre)
	for d, v := range r.Origin {
		shift[d] = v - shift[d]
	}
	for lo := 0; lo < len(inside); lo += atOnce {
		some := folded.Slice(0, min(atOnce, len(inside)-lo))
		for i := range some.Len() {
			f.apply(some.Row(i), rows.Row(lo+i))
			subtract(some.Row(i), shift)
		}
		if err := r.markFolded(ctx, some, inside[lo:][:some.Len()]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Regions) markFolded(ctx context.Context, rows gram.Matrix, inside []bool) (err error) {
	sums, dist2 := make([]float64, rows.Len()), make([]float32, len(r.Radii2))
	if r.Weights != nil {
		err = r.Kernel.WeightedSums(ctx, r.Supports, r.Weights, rows, sums)
	}
	for i := range inside {
		inside[i] = sums[i] > r.Least || r.holds(rows.Row(i), dist2)
	}
	return cmp.Or(err, ctx.Err())
}

func (r *Regions) holds(folded, dist2 []float32) bool {
	dist2 = dist2[:len(r.Radii2)]
	gram.Distances(folded, r.Centres, dist2)
	for i, d := range dist2 {
		if d <= r.Radii2[i] {
			return true
		}
	}
	return false
}

func (r *Regions) add(centre []float32, radius2 float32) {
	r.Centres.Data, r.Radii2 = append(r.Centres.Data, centre...), append(r.Radii2, radius2)
}

// A ball holds so many points that only tonight has, beside its centre, and none of the baseline's.
type ball struct {
	centre, points int
	radius2        float32
}

// addNewKinds adds balls around points that only tonight has, beginning with any of likelyNew.
func (p *pool) addNewKinds(ctx context.Context, r *Regions, likelyNew []int) error {
	const (
		mostCentres = 2048
		falseBall   = 0.01 // the chance that one is kept where nothing is new
	)
	all, tried := count(p.points.Len()), map[int]bool{}
	var centres []int
	for _, i := range slices.Concat(likelyNew, all) {
		if !tried[i] && p.onlyTonight(i) {
			centres, tried[i] = append(centres, i), true
		}
	}
	// However many rows the nights share, they may share fewer where rows are rare.
	chance := max(float64(len(centres))/float64(len(all)), 0.25)
	centres = centres[:min(len(centres), mostCentres)]

	var balls []ball
	for c, dist2 := range search.Distances(ctx, p.points.Take(centres), p.points) {
		if b, ok := p.ballAround(centres[c], dist2, chance, falseBall/float64(len(centres))); ok {
			balls = append(balls, b)
		}
	}
	slices.SortStableFunc(balls, func(a, b ball) int { return cmp.Compare(b.points, a.points) })
	// If there are too many, those that reach new ground come first.
	dist2, piles := make([]float32, mostBalls), len(r.Radii2)
	for i, b := range balls {
		x, room := p.points.Row(b.centre), mostBalls-len(r.Radii2)
		if room > 0 && (len(balls)-i <= room || !r.holds(x, dist2)) {
			r.add(x, b.radius2+p.near)
		}
	}
	kinds := Regions{Centres: r.Centres.Slice(piles, len(r.Radii2)), Radii2: r.Radii2[piles:]}
	return cmp.Or(ctx.Err(), p.grow(ctx, r, slices.DeleteFunc(all, func(i int) bool { return !p.onlyTonight(i) || !kinds.holds(p.points.Row(i), dist2) })))
}

func (p *pool) onlyTonight(point int) bool { return p.groups[point].sampled[baseline] == 0 }

// ballAround takes a centre's squared distances to all points, each of which is only
// tonight's with that chance. It tells whether more of those come before the nearest
// of the baseline's than is likely at that level.
func (p *pool) ballAround(centre int, dist2 []float32, chance, level float64) (b ball, ok bool) {
	const (
		fringe       = 6 // points, when the nights are equally large
		surroundings = 128
	)
	bar := float32(math.Inf(1))
	for i, d := range dist2 {
		if d < bar && !p.onlyTonight(i) {
			bar = d
		}
	}
	var inside []float32
	for _, d := range dist2 {
		if d < bar {
			inside = append(inside, d)
		}
	}
	b = ball{centre: centre, points: len(inside) - 1}
	if math.Pow(chance, float64(b.points)) > level {
		return b, false
	}
	// Where a known kind has only grown, tonight's points abound beyond the ball too.
	if b.points < surroundings {
		beyond := search.Indices(search.Least(dist2, len(inside)+surroundings)[len(inside):])
		others := slices.DeleteFunc(beyond, p.onlyTonight)
		if local := 1 - float64(len(others))/float64(len(beyond)); math.Pow(local, float64(b.points)) > level {
			return b, false
		}
	}
	// The last few points are as likely old as new, and so are any that lie far beyond the rest.
	slices.Sort(inside)
	last := max(b.points-int(math.Round(fringe*chance/(1-chance))), b.points/2)
	b.radius2 = min(inside[last], 2*inside[b.points/2])
	return b, true
}
