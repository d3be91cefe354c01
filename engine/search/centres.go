package search

import (
	"context"
	"math"

	"github.com/embaudit/embaudit/engine/gram"
)

const (
	// CellRows is how many rows a cell should usually have.
	CellRows = 128
	// CellSample is how many of them place its centre.
	CellSample  = 16
	trainRounds = 3
	// UsualProbes is the most cells that a row seeks in its 5 nearest regions. For more, it takes more regions.
	UsualProbes = 10
)

// Centres divide space into cells. A row's home is the cell with the nearest centre, and its
// neighbours are nearly all at home in one of the next few, or have its home among theirs.
//
// The centres lie in regions, and a row looks at those of its nearest regions alone.
type Centres struct {
	Regions, Cells gram.Matrix
	Starts         []int32 // of each region's cells, and then the end
	Rows           []int32 // of the sample, by cell
}

// Regions returns the centres of the regions for so many cells, given a sample.
// Those that follow one another are near each other.
func (s *Set) Regions(ctx context.Context, sample []int32, cells int) (gram.Matrix, error) {
	all := s.take(spread(sample, max(1, int(2*math.Sqrt(float64(cells))))))
	if _, err := s.lloyd(ctx, all, sample, trainRounds); err != nil {
		return all, err
	}
	tour, dist2 := []int32{0}, make([]float32, all.Len())
	for len(tour) < all.Len() {
		gram.Distances(all.Row(int(tour[len(tour)-1])), all, dist2)
		for _, i := range tour {
			dist2[i] = float32(math.Inf(1))
		}
		tour = append(tour, Least(dist2, 1)[0].Index)
	}
	return SetOf(all, false).take(tour), nil
}

// AddRegion adds a region with a cell for every [CellSample] of its sampled rows. One without any is left out.
func (c *Centres) AddRegion(ctx context.Context, region []float32, s *Set, sample []int32) error {
	if len(sample) == 0 {
		return nil
	}
	cells := s.take(spread(sample, max(1, (len(sample)+CellSample/2)/CellSample)))
	rows, err := s.subset(sample).lloyd(ctx, cells, All(len(sample)), trainRounds)
	c.Join(Centres{gram.Matrix{Data: region, Dims: len(region)}, cells, []int32{0, int32(cells.Len())}, rows})
	return err
}

// Join adds further regions.
func (c *Centres) Join(more Centres) {
	if len(more.Starts) == 0 {
		return
	}
	if len(c.Starts) == 0 {
		c.Regions.Dims, c.Cells.Dims, c.Starts = more.Cells.Dims, more.Cells.Dims, []int32{0}
	}
	for _, end := range more.Starts[1:] {
		c.Starts = append(c.Starts, int32(c.Cells.Len())+end)
	}
	c.Regions.Data, c.Cells.Data = append(c.Regions.Data, more.Regions.Data...), append(c.Cells.Data, more.Cells.Data...)
	c.Rows = append(c.Rows, more.Rows...)
}

// spread returns up to n of the rows, at even steps.
func spread(rows []int32, n int) []int32 {
	some := make([]int32, min(n, len(rows)))
	for i := range some {
		some[i] = rows[i*len(rows)/len(some)]
	}
	return some
}

// A Locator finds rows' cells. It is safe for concurrent use.
type Locator struct {
	regions, cells *Set
	starts         []int32
}

// NewLocator returns one with no cells yet, for rounded rows or for whole ones.
func NewLocator(dims int, rounded bool, room int) *Locator {
	return &Locator{NewSet(dims, rounded, 0), NewSet(dims, rounded, room), []int32{0}}
}

// Add adds regions, whose cells are numbered on from those before.
func (l *Locator) Add(c Centres) {
	for region := range c.Regions.Len() {
		l.starts = append(l.starts, int32(l.cells.Len())+c.Starts[region+1])
	}
	l.regions.Add(c.Regions)
	l.cells.Add(c.Cells)
}

// Locate returns lists with the nearest cells of some of the rows, up to so many.
func (l *Locator) Locate(ctx context.Context, s *Set, rows []int32, probes int) (*Lists, error) {
	members, err := s.Divide(ctx, l.regions, rows, (max(UsualProbes, probes)+1)/2)
	queries, cells := s.asQueries(probes), All(l.cells.Len())
	for region := 0; region < len(members) && err == nil; region++ {
		err = Meet(ctx, queries, members[region], l.cells, cells[l.starts[region]:l.starts[region+1]])
	}
	return queries.Lists, err
}
