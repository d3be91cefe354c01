package drift

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

const (
	listed = 12 // of each entry's neighbours
	// A burst is at least burstRows, all much nearer to one of them than rows usually are to their neighbours.
	burstRows    = 10
	burstRadius2 = 0.36
	// With fewer of the baseline's clumps than this, nothing could be detected.
	fewestClumps = 40
)

// clumpRadii are those that are tried, as shares of the median distance between the baseline's entries.
var clumpRadii = []float32{0.12, 0.2, 0.26, 0.32, 0.38, 0.44, 0.5, 0.56}

// A clumper divides the pool's entries, which are in random order, without a look at their nights.
type clumper struct {
	points  gram.Matrix
	set     *search.Set
	rounded bool
	lists   [][]search.Neighbour
}

// clump returns the leader of each entry: the first of its copies, of its burst, or of its clump.
//
// Threads and clips are too loose to be bursts. They show in the baseline, whose entries are then
// nearest to others of its own at some distance. Nothing that is only new tonight does that. So the
// radius widens until it holds them.
func (p *pool) clump(ctx context.Context, entries []entry) ([]search.Neighbour, error) {
	c, err := newClumper(ctx, p.points, p.rounded)
	if err != nil {
		return nil, err
	}
	bursts := slices.Repeat([]search.Neighbour{{Index: -1}}, len(entries))
	c.lead(bursts, burstRadius2*c.spacing(p.near), burstRows)
	leaders := c.lead(slices.Clone(bursts), p.near, 1)

	old := slices.DeleteFunc(count(len(entries)), func(i int) bool { return entries[i].night == tonight })
	gamma, ok := gram.MedianGamma(p.points.Take(old[:min(len(old), 256)]))
	radii2 := make([]float32, len(clumpRadii))
	for k, share := range clumpRadii {
		radii2[k] = share * share / float32(gamma)
	}
	for step := -1; ok && step < len(radii2)-1; {
		band, err := c.ownBand(ctx, entries, leaders, radii2)
		if band < 0 || err != nil {
			return leaders, err
		}
		step = min(max(step, band)+1, len(radii2)-1) // a clump is wider than its nearest pairs
		wider := c.lead(slices.Clone(bursts), max(radii2[step], p.near), 1)
		if len(slices.DeleteFunc(slices.Clone(old), func(i int) bool { return int(wider[i].Index) != i })) < fewestClumps {
			break
		}
		leaders = wider
	}
	return leaders, nil
}

func newClumper(ctx context.Context, points gram.Matrix, rounded bool) (*clumper, error) {
	c := &clumper{points, search.SetOf(points, rounded), rounded, make([][]search.Neighbour, points.Len())}
	c.set.Lists = search.NewLists(points.Len(), listed)
	err := c.set.MeetEachOther(ctx, search.All(points.Len()))
	for i := range c.lists {
		for _, found := range c.set.Lists.Nearest(int32(i)) { // whose distances are too rough to tell copies
			c.lists[i] = append(c.lists[i], search.Neighbour{Index: int32(found.ID()), Dist2: gram.Dist2(points.Row(i), points.Row(int(found.ID())))})
		}
		slices.SortStableFunc(c.lists[i], func(a, b search.Neighbour) int { return cmp.Compare(a.Dist2, b.Dist2) })
	}
	c.set.Lists = nil
	return c, err
}

// spacing returns the median squared distance to the fourth neighbour, where that is no copy.
func (c *clumper) spacing(near float32) float32 {
	all := []float32{0}
	for _, list := range c.lists {
		if len(list) == listed && list[3].Dist2 > near {
			all = append(all, list[3].Dist2)
		}
	}
	slices.Sort(all)
	// Where many entries are in bursts, theirs lie far below the rest, and would pull the median down.
	if crowded, _ := slices.BinarySearch(all, all[len(all)*17/20]/3); 4*crowded > len(all) {
		all = all[crowded:]
	}
	return all[len(all)/2]
}

// lead makes each entry that has no leader yet that of the others like it within the radius, if those are enough.
func (c *clumper) lead(leaders []search.Neighbour, radius2 float32, least int) []search.Neighbour {
	for i, list := range c.lists {
		if leaders[i].Index >= 0 || least > 1 && (len(list) < least || list[least-2].Dist2 > radius2) {
			continue
		}
		if leaders[i].Index = int32(i); len(list) == listed && list[listed-1].Dist2 <= radius2 {
			list = search.Within(c.points.Row(i), c.points, radius2)
		}
		for _, near := range list {
			if near.Dist2 <= radius2 && leaders[near.Index].Index < 0 {
				leaders[near.Index] = search.Neighbour{Index: int32(i), Dist2: near.Dist2}
			}
		}
	}
	return leaders
}

// ownBand takes the baseline's leaders by how far their nearest leader is. It returns the
// widest band of distances in which that is the baseline's far more often than by chance, or -1.
func (c *clumper) ownBand(ctx context.Context, entries []entry, leaders []search.Neighbour, radii2 []float32) (int, error) {
	const mostAsked = 2048
	// A leader with entries of both nights is no sign of a clump, and would hide those that are.
	mixed := make([]bool, len(entries))
	for i, leader := range leaders {
		mixed[leader.Index] = mixed[leader.Index] || entries[i].night != entries[leader.Index].night
	}
	var all []int32
	var own float64
	asked := search.NewSet(c.points.Dims, c.rounded, 0)
	for i, leader := range leaders {
		if int(leader.Index) != i || mixed[i] {
			continue
		}
		if all = append(all, int32(i)); entries[i].night == tonight {
			continue
		}
		if own++; asked.Len() < mostAsked {
			asked.Add(c.points.Slice(i, i+1))
			asked.IDs = append(asked.IDs, uint32(i))
		}
	}
	if asked.Len() == 0 || int(own) == len(all) {
		return -1, nil
	}
	asked.Lists = search.NewLists(asked.Len(), 2)
	err := search.Meet(ctx, asked, search.All(asked.Len()), c.set, all)
	inBand, ownInBand := make([]float64, len(radii2)+1), make([]float64, len(radii2)+1)
	for k, id := range asked.IDs {
		list := asked.Lists.Nearest(int32(k))
		if at := slices.IndexFunc(list, func(f search.Found) bool { return f.ID() != id }); at >= 0 {
			band, _ := slices.BinarySearch(radii2, list[at].Dist2())
			inBand[band]++
			ownInBand[band] += float64(entries[list[at].ID()].night)
		}
	}
	chance := own / float64(len(all))
	for band := range slices.Backward(radii2) {
		n := inBand[band]
		if ownInBand[band]-chance*n > max(0.4*(1-chance)*n, 3.5*math.Sqrt(n*chance*(1-chance)), 3) {
			return band, err
		}
	}
	return -1, err
}
