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

// Regions are where tonight has many rows and the baseline none: up to 256 balls
// in a space of up to 512 dimensions, into which wider rows are folded.
type Regions struct {
	Dims    int         // of the rows
	Centres gram.Matrix // folded
	Radii2  []float32   // squared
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
	f := newFold(r.Dims, r.Centres.Dims)
	x, shift, dist2 := make([]float32, f.width), make([]float32, f.width), make([]float32, len(r.Radii2))
	f.apply(shift, centre)
	for i := range inside {
		if i%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		f.apply(x, rows.Row(i))
		for d, v := range shift {
			x[d] += v
		}
		inside[i] = r.holds(x, dist2)
	}
	return nil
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
	dist2 := make([]float32, mostBalls)
	for i, b := range balls {
		x, room := p.points.Row(b.centre), mostBalls-len(r.Radii2)
		if room > 0 && (len(balls)-i <= room || !r.holds(x, dist2)) {
			r.add(x, b.radius2+p.near)
		}
	}
	return ctx.Err()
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
